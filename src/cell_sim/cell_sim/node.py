"""The simulator as the drivers of the arm, the gripper and the camera."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rosgraph_msgs.msg import Clock as ClockMessage

from cell_core.errors import Code, Failure, UserError
from cell_interfaces.srv import LoadScene
from cell_ros import qos, topics
from cell_ros.answers import answering
from cell_ros.calls import wait_until
from cell_ros.camera_outlet import CameraOutlet
from cell_ros.conversions import to_stamp
from cell_ros.runtime import EXIT_DEADLINE, CellNode, run
from cell_ros.timers import every
from cell_sim.engines import make_plant
from cell_sim.faults import Faults
from cell_sim.film import Film
from cell_sim.orders import scene_orders
from cell_sim.scenes import make_scene
from cell_sim.serving import serve
from cell_sim.stream import Stream
from cell_sim.truth import write_truth
from cell_sim.umpire import Umpire

# Wall seconds.
TICK = 0.01
MAX_TICK = 0.04
"""A starved simulator slows down, where a jump would make its readings look stale."""
BRAKING_TIMEOUT = 4.0
LINGER = 0.3
"""After the arm stops, for the motion node to see that it has."""
FILM_BUDGET = EXIT_DEADLINE * 0.6


class SimulatorNode(CellNode):
    def __init__(self) -> None:
        super().__init__("simulator")
        seed, gui = self.parameter("seed", 0), self.parameter("gui", False)
        film, truth = self.parameter("film", ""), self.parameter("truth", "")
        self._world = make_plant(
            self.parameter("sim", "pybullet"), self.config, self.bundle.parts, gui
        )
        self._camera = self._world.make_camera()
        self._stream = Stream(self._world, self._camera)
        self._truth = Path(truth) if truth else None
        self._umpire = Umpire(self._world) if self.config.wire_loop else None
        self._load(seed, ())
        self._film = Film(self._world, Path(film)) if film else None

        self._time = self.create_publisher(ClockMessage, "/clock", qos.RELIABLE)
        has_camera = self.parameter("camera", True)
        self._outlet = CameraOutlet(self, has_depth=True) if has_camera else None
        self.create_service(LoadScene, topics.LOAD_SCENE, self._load_scene)
        self._faults = Faults(self._world)
        self._drivers = serve(self, self._world, self._faults)

        self._ticking = threading.Lock()
        self._ticked_at = self._busy_at = time.monotonic()
        self._timer = every(self, TICK, self._tick)

    def before_exit(self) -> None:
        # The motion node has had the same signal, and needs its driver to brake the arm.
        self._busy_at = time.monotonic()
        with suppress(Failure):
            wait_until(lambda: self._ticked_at - self._busy_at > LINGER, BRAKING_TIMEOUT, "")
        self._timer.cancel()
        with self._ticking:
            self._write_truth()
            if self._film:
                self._film.write(FILM_BUDGET)

    def _tick(self) -> None:
        if not self._ticking.acquire(blocking=False):
            return
        try:
            now, world = time.monotonic(), self._world
            elapsed, self._ticked_at = min(now - self._ticked_at, MAX_TICK), now
            self._stream.advance(elapsed, bool(self._outlet and self._outlet.wants_images))
            if world.controller.busy and world.cabinet.scaling:
                self._busy_at = now
            self._time.publish(ClockMessage(clock=to_stamp(world.stamped(world.time))))
            for driver in self._drivers:
                driver.publish()
            self._publish_frames()
            if world.at_rest != self._written_at_rest:
                self._write_truth()
        finally:
            self._ticking.release()

    def _publish_frames(self) -> None:
        for stamp, frame in self._faults.spoil(self._stream.arrivals()):
            if self._outlet:
                image, depth = (frame.image, frame.depth) if frame else (None, None)
                stamp = max(self._world.stamped(stamp), 0.0)
                self._outlet.publish(stamp, self._camera.intrinsics, image, depth)

    def _load_scene(
        self, request: LoadScene.Request, response: LoadScene.Response
    ) -> LoadScene.Response:
        with answering(response):
            try:
                self._load(request.seed, request.parts)
            except UserError as error:
                raise Failure(Code.BAD_REQUEST, str(error)) from error
        return response

    def _load(self, seed: int, names: Sequence[str]) -> None:
        known = self.bundle.parts
        for name in names:
            if name not in known:
                message = f"There is no part '{name}'. Choose from {', '.join(known)}."
                raise Failure(Code.UNKNOWN_PART, message)
        names = names or [name for name, _ in next(scene_orders(self.config, known))]
        parts = [known[name] for name in names]
        self._world.load(make_scene(self.config, parts, seed))
        self._write_truth()

    def _write_truth(self) -> None:
        self._written_at_rest = self._world.at_rest
        if self._truth:
            write_truth(self._world, self._truth, self._umpire.tally() if self._umpire else None)


def main() -> None:
    run(SimulatorNode)
