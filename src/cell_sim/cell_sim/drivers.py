"""The simulated drivers for a cell that runs in one process, without ROS."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from cell_core.errors import Code, Failure
from cell_core.moves import JointSample, Trajectory
from cell_core.protocols import Fingers, Progress
from cell_motion.adapters.digital import DigitalGripper
from cell_motion.adapters.franka_hand import FrankaHand
from cell_motion.adapters.joint_gripper import JointGripper
from cell_sim.bodies import STEP
from cell_sim.camera import Frame
from cell_sim.plant import Imager, Plant
from cell_sim.tools import HandDriver, JointDriver, Valve
from cell_sim.trajectory_controller import Goal, Outcome, Point, Rejected


class SimClock:
    """Simulated time, which also passes while the caller computes, unless `charge` is off."""

    def __init__(self, world: Plant, charge: bool = True) -> None:
        self._world, self._charge = world, charge
        self._left = time.perf_counter()

    @contextmanager
    def inside(self) -> Iterator[Plant]:
        """Charges the time since the last such block. The time spent in one is free."""
        try:
            if self._charge:
                self._world.advance(time.perf_counter() - self._left)
            yield self._world
        finally:
            self._left = time.perf_counter()

    def now(self) -> float:
        with self.inside() as world:
            return world.time

    def sleep(self, seconds: float) -> None:
        with self.inside() as world:
            world.advance(seconds)


class SimController:
    def __init__(self, clock: SimClock) -> None:
        self._clock = clock
        self._goal: Goal | None = None

    def sample(self) -> JointSample:
        with self._clock.inside() as world:
            return world.cabinet.joint_sample()

    def follow(self, trajectory: Trajectory, start: float = 0.0) -> None:
        columns = (
            trajectory.times,
            trajectory.positions,
            trajectory.velocities,
            trajectory.accelerations,
        )
        with self._clock.inside() as world:
            rows = zip(*(column.tolist() for column in columns), strict=True)
            goal = Goal(world.config.arm.joints, [Point(*row) for row in rows], start)
            try:
                world.follow(goal)
            except Rejected as reason:
                message = f"The arm's controller rejected the trajectory. {reason}"
                raise Failure(Code.ARM_FAULT, message) from reason
            self._goal = goal

    def progress(self) -> Progress:
        with self._clock.inside():
            outcome = self._goal.outcome if self._goal else Outcome.SUCCEEDED
        if outcome is None:
            return Progress.RUNNING
        return Progress.SUCCEEDED if outcome is Outcome.SUCCEEDED else Progress.FAILED

    def report(self) -> tuple[float, float] | None:
        return self._goal.report if self._goal else None

    def cancel(self) -> None:
        with self._clock.inside() as world:
            world.cancel()


class SimCamera:
    def __init__(self, clock: SimClock, world: Plant) -> None:
        self._clock, self._world = clock, world

    @cached_property
    def _camera(self) -> Imager:
        return self._world.make_camera()

    def capture(self, after: float, depth: bool = False) -> Frame:
        """Wait for the first frame taken after both that time and now, and for it to arrive."""
        with self._clock.inside() as world:
            number, stamp = next_frame(world, max(after, world.time))
            world.advance(stamp - world.time)
            frame = self._camera.shoot(world.state(), number, depth)
            world.advance(world.config.simulation.camera_latency)
            return frame

    def close(self) -> None:
        if "_camera" in vars(self):
            self._camera.close()


class Drivers:
    """With `charge` off, the same calls give exactly the same results every time."""

    def __init__(self, world: Plant, charge: bool = True) -> None:
        self.clock = SimClock(world, charge)
        self.controller = SimController(self.clock)
        self.robot = world.cabinet.adapter(self.clock)
        self.fingers, self.tool = _gripper(world, self.clock)
        self.camera = SimCamera(self.clock, world)


def _gripper(world: Plant, clock: SimClock) -> tuple[Fingers, JointDriver | HandDriver | Valve]:
    """The adapter, and the simulated driver that is its port."""
    tool = world.config.tool
    if tool.wiring:
        valve = Valve(world, tool.wiring)
        return DigitalGripper(tool, tool.wiring, valve, clock), valve
    if tool.driver == "franka_hand":
        hand = HandDriver(world)
        return FrankaHand(world.config, hand), hand
    joint = JointDriver(world)
    return JointGripper(tool, joint), joint


def next_frame(world: Plant, after: float) -> tuple[int, float]:
    """The number in its scene and the stamp of the first frame after a time.

    Frames are taken at whole steps of the physics, so their joints are exact.
    """
    rate = world.config.simulation.camera_rate
    number = math.floor((after - world.loaded_at + STEP) * rate + 1e-6) + 1
    return number, world.loaded_at + math.floor(number / rate / STEP + 1e-6) * STEP
