"""Serves `locate` and `convert_point`, and publishes `parts` while anything subscribes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, PointStamped, Vector3
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray

from cell_core.camera import MAX_DEPTH_SKEW
from cell_core.errors import Code, Failure
from cell_core.exposure import check_exposure
from cell_core.poses import planar
from cell_core.sightings import Placement
from cell_geometry.kinematics import Kinematics
from cell_interfaces.msg import Look, OrientationArray
from cell_interfaces.srv import ConvertPoint, GetOrientation, Locate
from cell_localization.depth import point_from_depth
from cell_localization.depth_adapter import DepthFrames
from cell_localization.piles import DepthCheck
from cell_localization.sighting import make_sighting
from cell_ros import qos, topics
from cell_ros.answers import answering, succeeded
from cell_ros.calls import Service, wait_until
from cell_ros.camera_inlet import Camera
from cell_ros.changeover import FromBundle
from cell_ros.clock import NodeClock
from cell_ros.conversions import to_header, to_pose, to_seconds
from cell_ros.demand import Demand
from cell_ros.images import decode_colour, decode_depth, encode_camera_info
from cell_ros.latest import Latest
from cell_ros.looks import sighting_of
from cell_ros.runtime import CellNode, run
from cell_ros.sightings import (
    from_orientation,
    from_placement,
    to_hypothesis,
    to_placement,
    to_stranger,
)

STAMP_DOUBT = 0.1
"""Seconds. A RealSense without frame metadata stamps an image on arrival, well after exposure."""
DEPTH_TRIES = 5
"""Frames. The first may come before the subscription to depth has connected."""
MAX_WAITING = 32


class LocalizationNode(CellNode):
    def __init__(self) -> None:
        super().__init__("localization")
        self._cell_clock = NodeClock(self)
        self._timeout = self.config.perception.timeout
        self._world = self.config.arm.family.base_frame
        self._camera = Camera(self, Kinematics(self.config).camera_pose)
        self._matching = Service(self, GetOrientation, topics.GET_ORIENTATION)
        self._latest = Latest()
        self._streaming = False

        self._frames = Demand(self, on_idle=self._forget)
        self._depths = DepthFrames(self, self._frames)
        self._depth_check = FromBundle(
            self, lambda bundle: DepthCheck(self.config, bundle.parts), self._forget
        )
        self._frames.subscribe(OrientationArray, topics.ORIENTATIONS, self._on_frame, qos.IMAGES)
        self._parts = self._frames.publisher(Detection3DArray, topics.PARTS, qos.RELIABLE)
        self._looks = self.create_publisher(Look, topics.LOOKS, qos.IMAGES)
        self._waiting = 0
        self.create_service(Locate, topics.LOCATE, self._on_locate)
        self.create_service(ConvertPoint, topics.CONVERT_POINT, self._on_convert_point)

    async def _on_locate(
        self, request: Locate.Request, response: Locate.Response
    ) -> Locate.Response:
        with answering(response):
            after = to_seconds(request.after) or self._cell_clock.now()
            look = await self._in_turn(self._locate, after)
            response.header = Header(stamp=look.image.header.stamp, frame_id=self._world)
            response.parts, response.strangers = look.parts, look.strangers
            response.look = [look] if request.with_look else []
            if self._looks.get_subscription_count():
                self._looks.publish(look)
        return response

    async def _on_convert_point(
        self, request: ConvertPoint.Request, response: ConvertPoint.Response
    ) -> ConvertPoint.Response:
        with answering(response):
            response.point = await self._in_turn(self._convert_point, request)
        return response

    async def _in_turn[T](self, work: Callable[[Any], T], request: Any) -> T:
        if self._waiting >= MAX_WAITING:
            raise Failure(
                Code.TOO_MANY, f"{MAX_WAITING} requests already wait for a frame. Ask again later."
            )
        self._waiting += 1
        try:
            return await self.in_thread(work, request)
        except Failure as failure:
            if failure.code in (Code.STALE_CAMERA, Code.BAD_CAMERA, Code.TIMEOUT):
                self.diagnostics.warn(failure.message)
            raise
        finally:
            self._waiting -= 1

    async def _on_frame(self, frame: OrientationArray) -> None:
        self._latest.keep(frame)
        if self._streaming or not self._parts.get_subscription_count():
            return
        self._streaming = True
        try:
            with self._camera.colour.held():
                look = await self.in_thread(self._sight, frame)
            if look is None:
                return
            sighting = sighting_of(look)
            header = to_header(sighting.stamp, self._world)
            # A frame may have been under way through a changeover.
            sure = [f for f in sighting.parts if not f.ambiguous and f.part in self.bundle.parts]
            detections = [self._describe(found) for found in sure]
            for detection in detections:
                detection.header = header
            self._parts.publish(Detection3DArray(header=header, detections=detections))
        except Failure as failure:
            self.complain(failure)
        finally:
            self._streaming = False

    def _forget(self) -> None:
        self._latest.forget()
        self._depths.forget()

    def _locate(self, after: float) -> Look:
        if self.drivers != "simulated":
            after += STAMP_DOUBT
        with self._frames.held(), self._camera.colour.held():
            self._camera.view_of(self._camera.next_colour(after))
            for _ in range(DEPTH_TRIES):
                frame = self._next_frame(after)
                if look := self._sight(frame):
                    self._camera.check_alive(frame.image)
                    return look
                after = math.nextafter(to_seconds(frame.image.header.stamp), math.inf)
        raise Failure(
            Code.STALE_CAMERA,
            f"{topics.DEPTH_IMAGE} has no frame within {MAX_DEPTH_SKEW:g} s of the colour image. "
            "Have the driver take both together, or set camera.use_depth to false.",
        )

    def _next_frame(self, after: float) -> OrientationArray:
        latest = self._latest
        wait_until(
            lambda: latest.message and to_seconds(latest.message.image.header.stamp) >= after,
            self._timeout,
            f"The camera works, but no orientations came within {self._timeout:g} s. "
            "Are the detection and orientation nodes running?",
        )
        return latest.message

    def _sight(self, frame: OrientationArray) -> Look | None:
        """None if the camera sends depth, but sent none with this frame."""
        depth = None
        if self._depths.expected and (depth := self._depths.beside(frame.image)) is None:
            return None
        image = decode_colour(frame.image)
        check_exposure(image)
        view = self._camera.view_of(frame.image)
        info = encode_camera_info(view.intrinsics, frame.image.header)
        pose = to_pose(view.world_from_camera)
        request = GetOrientation.Request(frame=frame, camera_info=info, camera_pose=pose)
        answer = succeeded(self._matching.call(request, self._timeout))
        sighting = make_sighting(
            self.config,
            to_seconds(frame.image.header.stamp),
            image,
            view,
            [from_orientation(each) for each in frame.orientations],
            [from_placement(each) if each.part else None for each in answer.placements],
        )
        if depth is not None:
            view = self._camera.view_of(depth)
            sighting = self._depth_check.value.apply(sighting, view, decode_depth(depth))
        return Look(
            image=frame.image,
            depth=[] if depth is None else [depth],
            camera_info=info,
            camera_pose=pose,
            detections=[each.detection for each in frame.orientations],
            parts=[to_placement(found) for found in sighting.parts],
            strangers=[to_stranger(found) for found in sighting.strangers],
        )

    def _convert_point(self, request: ConvertPoint.Request) -> PointStamped:
        camera, now = self._camera, self._cell_clock.now()
        with camera.colour.held():
            if request.use_depth:
                with camera.depth.held():
                    image = camera.next_depth(now)
            else:
                image = camera.next_colour(now)
            view = camera.view_of(image)
        if not (0 <= request.u <= image.width - 1 and 0 <= request.v <= image.height - 1):
            raise Failure(
                Code.BAD_REQUEST,
                f"The pixel is outside the {image.width} x {image.height} image.",
            )
        pixel = np.array([request.u, request.v])
        x, y, z = (
            point_from_depth(view, decode_depth(image), pixel, request.radius)
            if request.use_depth
            else view.on_plane(pixel, self.config.table.height + request.height)
        ).tolist()
        header = to_header(to_seconds(image.header.stamp), self._world)
        return PointStamped(header=header, point=Point(x=x, y=y, z=z))

    def _describe(self, found: Placement) -> Detection3D:
        """The hypothesis holds the resting frame's pose; the box is upright in that frame."""
        pose = self.bundle.parts[found.part].resting_poses[found.resting_pose]
        low, high = pose.footprint.min(0), pose.footprint.max(0)
        (x, y), (length, width) = (low + high) / 2, (high - low).tolist()
        result = to_hypothesis(found.part, found.score)
        result.pose.pose = to_pose(found.world_from_rest)
        box = BoundingBox3D(
            center=to_pose(found.world_from_rest @ planar(x, y, pose.height / 2, 0)),
            size=Vector3(x=length, y=width, z=pose.height),
        )
        return Detection3D(results=[result], bbox=box)


def main() -> None:
    run(LocalizationNode, gives_way=True)
