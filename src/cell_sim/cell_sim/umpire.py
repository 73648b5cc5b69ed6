"""Judges a game of the wire loop by the simulator's own state. No node reads what it finds."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_core.poses import invert
from cell_geometry.rig import Rig
from cell_sim.bodies import STEP
from cell_sim.plant import Plant
from cell_sim.wire import STRAY

ON_PLANE = 0.002
RUN_UP = 0.01
"""Of wire at the start, over which the loop gets up to speed."""


@dataclass
class Tally:
    """Since the scene was loaded."""

    progress: float = 0.0
    """Along the wire, with the loop astride it all the way from the start."""
    arrived: bool = False
    seconds: float = 0.0
    least_speed: float | None = None
    """Of the loop. Like the seconds, between the run-up and the goal."""
    command_step: float = 0.0
    """Once astride: the most that a commanded speed changed in one cycle, over what is allowed."""


class Umpire:
    def __init__(self, plant: Plant) -> None:
        self._plant, self._rig = plant, Rig(plant.config, plant.kinematics)
        self._restart()
        plant.followers.append(self._note_command)
        plant.watchers.append(self._watch)

    def tally(self) -> Tally:
        if self._scene is not self._plant.scene:
            self._restart()
        return self._tally

    def _restart(self) -> None:
        self._scene, self._tally = self._plant.scene, Tally()
        self._commands: deque[Floats] = deque(maxlen=3)
        self._last: tuple[float, complex] | None = None

    def _note_command(self) -> None:
        tally, plant = self.tally(), self._plant
        self._commands.append(plant.controller.reference)
        if tally.progress and len(self._commands) == 3:
            first, second, third = self._commands
            shares = np.abs(first - 2 * second + third) / plant.kinematics.limits.acceleration
            tally.command_step = max(tally.command_step, float(shares.max()) / STEP**2)

    def _watch(self) -> None:
        tally, sample = self.tally(), self._plant.joint_sample()
        if not (laid := self._scene.wire):
            return
        x, y, z, _ = (invert(laid.world_from_wire) @ self._rig.loop_pose(sample.positions))[:, 3]
        (off,), (place,) = laid.wire.nearest(np.array([here := complex(x, y)]))
        # In the neck, a loop that is pushed aside may lie nearer to the other stretch of wire.
        if abs(z) < ON_PLANE and off < STRAY and place < tally.progress + 4 * STRAY:
            tally.progress = max(tally.progress, float(place), 1e-9)
        tally.arrived = tally.progress >= laid.wire.length
        if self._last and tally.progress > RUN_UP and not tally.arrived:
            then, there = self._last
            speed = abs(here - there) / (sample.stamp - then)
            tally.seconds += sample.stamp - then
            tally.least_speed = min(
                speed, math.inf if tally.least_speed is None else tally.least_speed
            )
        self._last = sample.stamp, here
