"""The camera as a stream of frames, of which only the wanted ones are rendered."""

import time
from collections import deque
from collections.abc import Iterator

from cell_sim.camera import Frame
from cell_sim.drivers import next_frame
from cell_sim.plant import Imager, Plant

REST_PER_RENDER = 2.0
"""While images stay wanted, frames are skipped for this many times the last one's drawing time.
Simulated time stands still during a render, so this keeps it at two thirds of its pace."""
MAX_REST = 0.5
"""Wall seconds. On a starved computer, a longer rest would look like a camera that has failed."""


class Stream:
    def __init__(self, world: Plant, camera: Imager) -> None:
        self._world, self._camera = world, camera
        self._in_flight: deque[tuple[float, Frame | None]] = deque()
        self._rested_at = 0.0

    def advance(self, seconds: float, wanted: bool) -> None:
        """Advance the world, and take the frames that fall in that time."""
        world = self._world
        end = world.time + seconds
        if not wanted:
            self._rested_at = 0.0
        while (upcoming := next_frame(world, world.time))[1] <= end:
            number, stamp = upcoming
            world.advance(stamp - world.time)
            frame, began = None, time.monotonic()
            if wanted and began >= self._rested_at:
                frame = self._camera.shoot(world.state(), number, depth=True)
                drawn = time.monotonic()
                self._rested_at = drawn + min(REST_PER_RENDER * (drawn - began), MAX_REST)
            self._in_flight.append((stamp, frame))
        world.advance(end - world.time)

    def arrivals(self) -> Iterator[tuple[float, Frame | None]]:
        """The stamps whose latency has passed, each with its frame unless that was skipped."""
        latest = self._world.time - self._world.config.simulation.camera_latency
        while self._in_flight and self._in_flight[0][0] <= latest:
            yield self._in_flight.popleft()
