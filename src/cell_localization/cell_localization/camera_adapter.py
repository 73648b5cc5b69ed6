"""The camera as localization needs it: checked frames, and its pose at their stamps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import CameraInfo, Image, JointState
from tf2_msgs.msg import TFMessage

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics, View
from cell_core.errors import Code, Failure
from cell_core.poses import invert
from cell_geometry.kinematics import Kinematics
from cell_localization.frames import StaticFrames
from cell_localization.history import JointHistory
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.clock import NodeClock
from cell_ros.conversions import from_transform, to_header, to_seconds, to_transform
from cell_ros.demand import Demand
from cell_ros.images import OPTICAL_FRAME, decode_camera_info, decode_colour
from cell_ros.latest import Latest
from cell_ros.runtime import CellNode

# A stamp further ahead than this comes from another clock, and says nothing of a frame's age. s.
MAX_LEAD = 0.5


class Camera:
    """Its waits block, so they are for worker threads."""

    def __init__(self, node: CellNode) -> None:
        self._node, self._clock = node, NodeClock(node)
        self._timeout = node.config.perception.timeout
        self._on_wrist = node.config.camera.mount == "wrist"
        self._kinematics = Kinematics(node.config)
        self._world = node.config.arm.family.base_frame
        self._viewing_joints = np.array(node.config.arm.viewing_joints)
        self._history = JointHistory(node.config.arm.joints)
        self._static = StaticFrames()
        self._info, self._colour, self._depth = Latest(), Latest(), Latest()

        self.colour = Demand(node, on_idle=self._colour.forget)
        self.colour.subscribe(Image, topics.COLOUR_IMAGE, self._colour.keep, qos.IMAGES)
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

    def next_depth(self, after: float) -> Image:
        return self._next(self._depth, after, topics.DEPTH_IMAGE)

    def view_of(self, image: Image) -> View:
        intrinsics = self._intrinsics(image)
        joints: Floats = self._viewing_joints
        if self._on_wrist:
            stamp = to_seconds(image.header.stamp)
            self._wait(
                lambda: self._history.reaches(stamp), f"{self._node.joint_states} fell silent"
            )
            joints = self._history.at(stamp)
        return View(intrinsics, self._kinematics.camera_pose(joints))

    def _intrinsics(self, image: Image) -> Intrinsics:
        if lens := self._node.config.camera.lens:
            lens.intrinsics.check_fits(image.width, image.height, "calibrated lens")
            return lens.intrinsics
        self._wait(lambda: self._info.message, f"{topics.CAMERA_INFO} sent nothing")
        intrinsics = decode_camera_info(self._info.message)
        intrinsics.check_fits(image.width, image.height)
        return intrinsics

    def _next(self, latest: Latest, after: float, topic: str) -> Image:
        self._wait(
            lambda: latest.message and to_seconds(latest.message.header.stamp) >= after,
            f"{topic} sent no new frame",
        )
        image = latest.message
        if (lead := to_seconds(image.header.stamp) - self._clock.now()) > MAX_LEAD:
            raise Failure(
                Code.STALE_CAMERA,
                f"{topic} is stamped {lead:.1f} s ahead of the cell's clock, so its age is "
                "unknown. Put the camera and the cell on one clock.",
            )
        return image

    def _wait(self, condition: Callable[[], Any], what: str) -> None:
        try:
            wait_until(condition, self._timeout, f"{what} within {self._timeout:g} s.")
        except Failure as failure:
            raise Failure(Code.STALE_CAMERA, f"{failure} Check its driver and cable.") from None

    def _on_static(self, message: TFMessage) -> None:
        for link in message.transforms:
            if link.header.frame_id != self._world:
                pose = from_transform(link.transform)
                self._static.add(link.header.frame_id, link.child_frame_id, pose)
                if not self._on_wrist:
                    self._publish_frame(0.0, self._viewing_joints)

    def _on_joints(self, message: JointState) -> None:
        stamp = to_seconds(message.header.stamp)
        self._history.add(stamp, message.name, message.position)
        if self._frames.get_subscription_count() and self._history.reaches(stamp):
            self._publish_frame(stamp, self._history.at(stamp))

    def _publish_frame(self, stamp: float, joints: Floats) -> None:
        root, root_from_optical = self._static.root_of(OPTICAL_FRAME)
        if root != OPTICAL_FRAME:
            pose = self._kinematics.camera_pose(joints) @ invert(root_from_optical)
            link = TransformStamped(
                header=to_header(stamp, self._world),
                child_frame_id=root,
                transform=to_transform(pose),
            )
            self._frames.publish(TFMessage(transforms=[link]))
