"""Serves `locate` and `convert_point`, and publishes `parts` while anything subscribes."""

import math

import numpy as np
from geometry_msgs.msg import Point, PointStamped, Vector3
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray

from cell_core.camera import MAX_DEPTH_SKEW
from cell_core.errors import Code, Failure
from cell_core.poses import planar
from cell_core.sightings import Placement, Sighting
from cell_interfaces.msg import OrientationArray
from cell_interfaces.srv import ConvertPoint, GetOrientation, Locate
from cell_localization.camera_adapter import Camera
from cell_localization.depth import point_from_depth
from cell_localization.depth_adapter import DepthFrames
from cell_localization.exposure import check_exposure
from cell_localization.piles import DepthCheck
from cell_localization.sighting import make_sighting
from cell_ros import qos, topics
from cell_ros.answers import answering, succeeded
from cell_ros.calls import Service, wait_until
from cell_ros.clock import NodeClock
from cell_ros.conversions import to_header, to_pose, to_seconds
from cell_ros.demand import Demand
from cell_ros.images import decode_colour, decode_depth, encode_camera_info
from cell_ros.latest import Latest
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


class LocalizationNode(CellNode):
    def __init__(self) -> None:
        super().__init__("localization")
        self._cell_clock = NodeClock(self)
        self._timeout = self.config.perception.timeout
        self._world = self.config.arm.family.base_frame
        self._camera = Camera(self)
        self._matching = Service(self, GetOrientation, topics.GET_ORIENTATION)
        self._latest = Latest()
        self._streaming = False

        self._frames = Demand(self, on_idle=self._forget)
        self._depths = DepthFrames(self, self._frames)
        self._depth_check = DepthCheck(self.config, self.bundle.parts)
        self._frames.subscribe(OrientationArray, topics.ORIENTATIONS, self._on_frame, qos.IMAGES)
        self._parts = self._frames.publisher(Detection3DArray, topics.PARTS, qos.RELIABLE)
        self.create_service(Locate, topics.LOCATE, self._on_locate)
        self.create_service(ConvertPoint, topics.CONVERT_POINT, self._on_convert_point)

    async def _on_locate(
        self, request: Locate.Request, response: Locate.Response
    ) -> Locate.Response:
        with answering(response):
            after = to_seconds(request.after) or self._cell_clock.now()
            sighting = await self.in_thread(self._locate, after)
            response.header = to_header(sighting.stamp, self._world)
            response.parts = [to_placement(found) for found in sighting.parts]
            response.strangers = [to_stranger(found) for found in sighting.strangers]
        return response

    async def _on_convert_point(
        self, request: ConvertPoint.Request, response: ConvertPoint.Response
    ) -> ConvertPoint.Response:
        with answering(response):
            response.point = await self.in_thread(self._convert_point, request)
        return response

    async def _on_frame(self, frame: OrientationArray) -> None:
        self._latest.keep(frame)
        if self._streaming or not self._parts.get_subscription_count():
            return
        self._streaming = True
        try:
            with self._camera.colour.held():
                sighting = await self.in_thread(self._sight, frame)
            if sighting is None:
                return
            header = to_header(sighting.stamp, self._world)
            detections = [self._describe(found) for found in sighting.parts if not found.ambiguous]
            for detection in detections:
                detection.header = header
            self._parts.publish(Detection3DArray(header=header, detections=detections))
        except Failure as failure:
            self.get_logger().error(failure.message, throttle_duration_sec=5)
        finally:
            self._streaming = False

    def _forget(self) -> None:
        self._latest.forget()
        self._depths.forget()

    def _locate(self, after: float) -> Sighting:
        if self.drivers != "simulated":
            after += STAMP_DOUBT
        with self._frames.held(), self._camera.colour.held():
            self._camera.view_of(self._camera.next_colour(after))
            for _ in range(DEPTH_TRIES):
                frame = self._next_frame(after)
                if sighting := self._sight(frame):
                    return sighting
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

    def _sight(self, frame: OrientationArray) -> Sighting | None:
        """None if the camera sends depth, but sent none with this frame."""
        if not self._depths.expected:
            return self._match(frame)
        depth = self._depths.beside(frame.image)
        if depth is None:
            return None
        view = self._camera.view_of(depth)
        return self._depth_check.apply(self._match(frame), view, decode_depth(depth))

    def _match(self, frame: OrientationArray) -> Sighting:
        image = decode_colour(frame.image)
        check_exposure(image)
        view = self._camera.view_of(frame.image)
        info = encode_camera_info(view.intrinsics, frame.image.header)
        pose = to_pose(view.world_from_camera)
        request = GetOrientation.Request(frame=frame, camera_info=info, camera_pose=pose)
        answer = succeeded(self._matching.call(request, self._timeout))
        return make_sighting(
            self.config,
            to_seconds(frame.image.header.stamp),
            image,
            view,
            [from_orientation(each) for each in frame.orientations],
            [from_placement(each) if each.part else None for each in answer.placements],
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
    run(LocalizationNode)
