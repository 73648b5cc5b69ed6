"""The camera as a node that looks needs it: checked frames, and its pose at their stamps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import CameraInfo, Image, JointState
from tf2_msgs.msg import TFMessage

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics, Shot, View
from cell_core.errors import Code, Failure
from cell_core.poses import invert
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.camera_outlet import is_best_effort
from cell_ros.clock import NodeClock
from cell_ros.conversions import from_transform, to_header, to_seconds, to_transform
from cell_ros.demand import Demand
from cell_ros.images import OPTICAL_FRAME, decode_camera_info, decode_colour
from cell_ros.joint_history import JointHistory
from cell_ros.latest import Latest
from cell_ros.runtime import CellNode
from cell_ros.static_frames import StaticFrames

# A stamp further ahead than this comes from another clock, and says nothing of a frame's age. s.
MAX_LEAD = 0.5
LEAST_FRAME_PERIOD = 0.001
FRAME_PREFIX = "camera"


def wait_for_camera(node: CellNode, condition: Callable[[], Any], topic: str, fault: str) -> None:
    """Blocks until the condition holds, or fails with what the topic did not do."""
    timeout = node.config.perception.timeout
    try:
        wait_until(condition, timeout, f"{topic} {fault} within {timeout:g} s.")
    except Failure as failure:
        is_image = topic in (topics.COLOUR_IMAGE, topics.DEPTH_IMAGE)
        fix = (
            "It is published as best effort, which loses images. Make it reliable."
            if is_image and is_best_effort(node, topic)
            else "Check its driver and cable."
        )
        raise Failure(Code.STALE_CAMERA, f"{failure} {fix}") from None


class Camera:
    """Its waits block, so they are for worker threads."""

    def __init__(self, node: CellNode, camera_pose: Callable[[Floats], Floats]) -> None:
        """`camera_pose` gives the optical frame's for the arm's joints."""
        self._node, self._clock = node, NodeClock(node)
        self._on_wrist = node.config.camera.mount == "wrist"
        self._replayed = node.parameter("replayed", False)
        self._camera_pose = camera_pose
        self._world = node.config.arm.family.base_frame
        self._viewing_joints = np.array(node.config.arm.viewing_joints)
        self._history = JointHistory(node.config.arm.joints)
        self._static = StaticFrames()
        self._attached: list[TransformStamped] = []
        self._info, self._colour, self._depth = Latest(), Latest(), Latest()

        self._previous: Image | None = None

        self.colour = Demand(node, on_idle=self._colour.forget)
        self.colour.subscribe(Image, topics.COLOUR_IMAGE, self._on_colour, qos.IMAGES)
        self.colour.subscribe(CameraInfo, topics.CAMERA_INFO, self._info.keep, qos.SAMPLES)
        self.depth = Demand(node, on_idle=self._depth.forget)
        self.depth.subscribe(Image, topics.DEPTH_IMAGE, self._depth.keep, qos.IMAGES)

        node.create_subscription(TFMessage, "/tf_static", self._on_static, qos.LATCHED_BY_MANY)
        if self._on_wrist:
            node.create_subscription(JointState, node.joint_states, self._on_joints, qos.SAMPLES)
            self._frames = node.create_publisher(TFMessage, "/tf", qos.RELIABLE)
        else:
            self._frames = node.create_publisher(TFMessage, "/tf_static", qos.LATCHED)

    def next_colour(self, after: float) -> Image:
        image = self._next(self._colour, after, topics.COLOUR_IMAGE)
        decode_colour(image)  # Detection can only log a bad encoding; here it reaches the caller.
        return image

    def newest(self) -> Shot | None:
        """Of a wrist camera. It does not block once `view_of` has answered. Hold `colour`."""
        image = self._colour.message
        if image is None or not self._history.reaches(stamp := to_seconds(image.header.stamp)):
            return None
        self._refuse_repeat(self._previous, image)
        return Shot(stamp, decode_colour(image), self.view_of(image))

    def check_alive(self, image: Image) -> None:
        """A driver that has lost its sensor may repeat its last picture under new stamps.

        No two exposures have the same noise.
        """
        if not self._replayed:
            later = self.next_colour(to_seconds(image.header.stamp) + LEAST_FRAME_PERIOD)
            self._refuse_repeat(image, later)

    def next_depth(self, after: float) -> Image:
        return self._next(self._depth, after, topics.DEPTH_IMAGE)

    def view_of(self, image: Image) -> View:
        intrinsics = self._intrinsics(image)
        joints: Floats = self._viewing_joints
        if self._on_wrist:
            stamp = to_seconds(image.header.stamp)
            self._wait(lambda: self._history.reaches(stamp), self._node.joint_states, "fell silent")
            joints = self._history.at(stamp)
        return View(intrinsics, self._camera_pose(joints))

    def _on_colour(self, image: Image) -> None:
        self._previous = self._colour.message
        self._colour.keep(image)

    def _refuse_repeat(self, earlier: Image | None, later: Image) -> None:
        if earlier and earlier.header.stamp != later.header.stamp and earlier.data == later.data:
            raise Failure(
                Code.STALE_CAMERA,
                f"{topics.COLOUR_IMAGE} is frozen: it repeats one picture. Restart the camera.",
            )

    def _intrinsics(self, image: Image) -> Intrinsics:
        if lens := self._node.config.camera.lens:
            lens.intrinsics.check_fits(image.width, image.height, "calibrated lens")
            return lens.intrinsics
        self._wait(lambda: self._info.message, topics.CAMERA_INFO, "sent nothing")
        intrinsics = decode_camera_info(self._info.message)
        intrinsics.check_fits(image.width, image.height)
        return intrinsics

    def _next(self, latest: Latest, after: float, topic: str) -> Image:
        self._wait(
            lambda: latest.message and to_seconds(latest.message.header.stamp) >= after,
            topic,
            "sent no new frame",
        )
        image = latest.message
        if (lead := to_seconds(image.header.stamp) - self._clock.now()) > MAX_LEAD:
            raise Failure(
                Code.STALE_CAMERA,
                f"{topic} is stamped {lead:.1f} s ahead of the cell's clock, so its age is "
                "unknown. Put the camera and the cell on one clock.",
            )
        return image

    def _wait(self, condition: Callable[[], Any], topic: str, fault: str) -> None:
        wait_for_camera(self._node, condition, topic, fault)

    def _on_static(self, message: TFMessage) -> None:
        # A whole message at once: part way through, the root may be a frame that has a parent.
        links = [link for link in message.transforms if link not in self._attached]
        for link in links:
            pose = from_transform(link.transform)
            self._static.add(link.header.frame_id, link.child_frame_id, pose)
        if links and not self._on_wrist:
            self._publish_frame(0.0, self._viewing_joints)

    def _on_joints(self, message: JointState) -> None:
        stamp = to_seconds(message.header.stamp)
        self._history.add(stamp, message.name, message.position)
        if self._frames.get_subscription_count() and self._history.reaches(stamp):
            self._publish_frame(stamp, self._history.at(stamp))

    def _publish_frame(self, stamp: float, joints: Floats) -> None:
        root, root_from_optical = self._static.root_of(OPTICAL_FRAME)
        # Any other root means that a robot description has mounted the camera already.
        if root != OPTICAL_FRAME and root.startswith(FRAME_PREFIX):
            pose = self._camera_pose(joints) @ invert(root_from_optical)
            link = TransformStamped(
                header=to_header(stamp, self._world),
                child_frame_id=root,
                transform=to_transform(pose),
            )
            if not self._on_wrist and link not in self._attached:
                self._attached.append(link)
            self._frames.publish(TFMessage(transforms=[link]))
