"""Publishes a USB camera or a recording as realsense2_camera would, while anything subscribes."""

import threading
import time

from cell_camera.opening import open_source
from cell_core.errors import Code, Failure
from cell_ros.camera_outlet import CameraOutlet
from cell_ros.clock import NodeClock
from cell_ros.runtime import CellNode, run

# Seconds.
IDLE_POLL = 0.02
CLOSE_TIMEOUT = 12.0
"""OpenCV waits 10 s for a device that hangs."""


class CameraNode(CellNode):
    def __init__(self) -> None:
        super().__init__("camera")
        self._source = open_source(self.parameter("source", ""), self.config.camera, self._report)
        self._outlet = CameraOutlet(self, self._source.has_depth)
        self._cell_clock = NodeClock(self)
        self._exiting, self._closed = threading.Event(), threading.Event()

    def before_ready(self) -> None:
        self.executor.create_task(self._start)

    def before_exit(self) -> None:
        self._exiting.set()
        self._closed.wait(CLOSE_TIMEOUT)

    async def _start(self) -> None:
        await self.in_thread(self._play)

    def _play(self) -> None:
        outlet = self._outlet
        try:
            while not self._exiting.is_set():
                if not (outlet.wants_images or outlet.wants_info):
                    self._exiting.wait(IDLE_POLL)
                elif shot := self._source.read():
                    # In this order, a delay between the two readings makes the stamp earlier.
                    stamp = self._cell_clock.now() - (time.monotonic() - shot.taken)
                    outlet.publish(max(stamp, 0.0), shot.intrinsics, shot.image, shot.depth)
        finally:
            self._source.close()
            self._closed.set()

    def _report(self, fault: str) -> None:
        self.complain(Failure(Code.STALE_CAMERA, fault))


def main() -> None:
    run(CameraNode)
