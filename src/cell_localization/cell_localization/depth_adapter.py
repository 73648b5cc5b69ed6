"""The depth image that goes with a colour image, if the camera sends depth at all."""

from collections import deque

from sensor_msgs.msg import Image

from cell_core.camera import MAX_DEPTH_SKEW
from cell_core.errors import Code, Failure
from cell_ros import qos, topics
from cell_ros.camera_inlet import wait_for_camera
from cell_ros.conversions import to_seconds
from cell_ros.demand import Demand
from cell_ros.runtime import CellNode

KEPT = 30
"""A second's worth, since a colour image comes back only after detection has had it."""


class DepthFrames:
    def __init__(self, node: CellNode, demand: Demand) -> None:
        """Frames are received while the demand lasts."""
        self._node, self._wanted = node, node.config.camera.use_depth
        self._topic = node.resolve_topic_name(topics.DEPTH_IMAGE)
        self._frames: deque[Image] = deque(maxlen=KEPT)
        self._has_existed = False
        if self._wanted:
            demand.subscribe(Image, topics.DEPTH_IMAGE, self._keep, qos.RELIABLE)

    @property
    def expected(self) -> bool:
        """A stream that has gone away is a fault, and does not turn the checks off."""
        self._has_existed = self._has_existed or bool(self._node.count_publishers(self._topic))
        return self._wanted and self._has_existed

    def forget(self) -> None:
        self._frames.clear()

    def beside(self, colour: Image) -> Image | None:
        """Waits for the stream to reach the colour image's stamp. None if it skipped that."""
        stamp = to_seconds(colour.header.stamp)

        def lead(frame: Image) -> float:
            return to_seconds(frame.header.stamp) - stamp

        def nearest() -> Image | None:
            frames = list(self._frames)
            reached = frames and lead(frames[-1]) >= 0
            return min(frames, key=lambda frame: abs(lead(frame))) if reached else None

        wait_for_camera(self._node, nearest, topics.DEPTH_IMAGE, "sent no new frame")
        depth = nearest()
        if depth is None or abs(lead(depth)) > MAX_DEPTH_SKEW:
            return None
        if _layout(depth) != _layout(colour):
            raise Failure(
                Code.BAD_CAMERA,
                f"Depth is {_layout(depth)}, but colour is {_layout(colour)}. "
                f"Have the driver align {topics.DEPTH_IMAGE} to the colour image.",
            )
        return depth

    def _keep(self, frame: Image) -> None:
        self._frames.append(frame)


def _layout(image: Image) -> str:
    return f"{image.width} x {image.height} in the frame '{image.header.frame_id}'"
