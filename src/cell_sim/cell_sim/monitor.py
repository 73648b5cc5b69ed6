"""Counts unsafe commands where they arrive: at the simulated drivers.

It shares no check with the motion node. It judges what was sent by plain differences, and what came
of it by the simulator's own state.
"""

import math
from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cell_core.arrays import Floats
from cell_sim.bodies import STEP
from cell_sim.plant import Plant
from cell_sim.trajectory_controller import Goal

TOLERANCE = 1.02
"""On a limit, for the error of a difference."""
MAX_JUMP = 0.005
"""From the last command to where a new trajectory has the arm at that moment, rad."""
UNDER_WAY = 0.25
"""Seconds for which a command may have been on its way when the reason against it arose."""
BLIND_TIME = 0.75
"""For which the arm may still be steered after its joint states have ceased, s."""
BRAKING_TIME, STANDING = 1.25, 0.02
"""Seconds after a latch, by when no joint may be faster than so many rad/s."""
MAX_FALL = 0.005
"""Of a part that the fingers let go of, m."""
FALL_TIME = 0.6
SLOWER = 0.002
"""Rad/s by which a command must fall behind the trajectory that it replaced, to count as slowed."""
SLOWER_STEPS = 5
"""For which it must stay so. A seam in the spline is no braking."""
FORESEEN_STEPS = 150
REASONS_KEPT = 20


class Monitor:
    def __init__(self, plant: Plant) -> None:
        self._plant, self._limits = plant, plant.kinematics.limits
        self.commands = self.unsafe = 0
        self.reasons: deque[str] = deque(maxlen=REASONS_KEPT)
        self.slowed_at = 0.0
        """When a running trajectory was last made slower, on the plant's clock."""
        self._since = dict.fromkeys(("latched", "blind"), math.inf)
        self._goal: Goal | None = None
        """Until it ends or is found unsafe."""
        self._released: tuple[float, list[float]] | None = None
        """When the fingers were told to open, and how high each part then was."""
        self._loaded_at, self._collisions, self._was_held = plant.loaded_at, 0, False
        plant.followers.append(self._watch)

    def note(self, condition: str, holds: bool) -> None:
        """`latched`: the cell says that it has a fault. `blind`: it gets no joint states."""
        self._since[condition] = min(self._since[condition], self._now) if holds else math.inf

    def follow(self, goal: Goal) -> None:
        """Passes the goal on to the plant."""
        plant, controller = self._plant, self._plant.controller
        self.commands += 1
        replaces = controller.busy
        ahead = np.arange(1, FORESEEN_STEPS) * STEP if replaces else np.array([STEP, math.inf])
        old = controller.forecast(ahead)
        plant.follow(goal)
        new = controller.forecast(ahead)
        self._goal = goal
        if reason := self._fault_of(goal) or self._objection(new, old, replaces):
            self._count(f"A trajectory {reason}.")
            self._goal = None
        if replaces:
            old_speed, new_speed = (np.abs(np.diff(each, axis=0)).sum(1) for each in (old, new))
            is_slower = old_speed - new_speed > SLOWER * STEP
            stays_slower = sliding_window_view(is_slower, SLOWER_STEPS).all(axis=1)
            if stays_slower.any():
                self.slowed_at = self._now + float(ahead[stays_slower.argmax() + 1])

    def grip(self, gap: float) -> None:
        self.commands += 1
        if self._has_lasted("latched", UNDER_WAY):
            self._count("The fingers were moved while a fault was latched.")
        elif gap > self._plant.gap:
            self._released = self._now, self._heights()

    @property
    def _now(self) -> float:
        return self._plant.joint_sample().stamp

    def _fault_of(self, goal: Goal) -> str:
        order = [list(goal.joints).index(name) for name in self._plant.controller.joints]
        positions = np.array([point.positions for point in goal.points])[:, order]
        times, limits = np.array([point.time for point in goal.points]), self._limits
        if not np.isfinite(positions).all():
            return "held a value that is not finite"
        if ((positions < limits.lower) | (positions > limits.upper)).any():
            return "passed a joint's limit"
        speeds = np.diff(positions, axis=0) / np.diff(times)[:, None]
        if (np.abs(speeds) > TOLERANCE * limits.speed).any():
            return "was too fast"
        accelerations = np.diff(speeds, axis=0) / ((times[2:] - times[:-2]) / 2)[:, None]
        if (np.abs(accelerations) > TOLERANCE * limits.acceleration).any():
            return "accelerated too hard"
        tips = self._plant.kinematics.tool_pose(positions)[:, :3, 3]
        room = self._plant.config.workspace
        low, high = np.transpose([room.x, room.y, room.z])
        return "left the workspace" if ((tips < low) | (tips > high)).any() else ""

    def _objection(self, new: Floats, old: Floats, replaces: bool) -> str:
        if np.abs(new[0] - old[0]).max() > MAX_JUMP:
            return "began away from the last command"
        starts_moving = not replaces and np.abs(new - old).max() > MAX_JUMP
        if starts_moving and self._has_lasted("latched", UNDER_WAY):
            return "set the arm moving while a fault was latched"
        return ""

    def _watch(self) -> None:
        plant = self._plant
        if plant.loaded_at != self._loaded_at:
            self._loaded_at, self._collisions, self._released = plant.loaded_at, 0, None
        for collision in plant.collisions[self._collisions :]:
            self._count(f"{collision.link} hit {collision.other}.")
        self._collisions = len(plant.collisions)

        is_held = plant.cabinet.held is not None
        speed = np.abs(plant.joint_sample().velocities).max()
        if self._goal and self._goal.outcome is None:
            if self._has_lasted("blind", BLIND_TIME):
                self._count("A trajectory went on with no joint states.")
                self._goal = None
            elif self._has_lasted("latched", BRAKING_TIME) and speed > STANDING:
                self._count("The arm went on moving while a fault was latched.")
                self._goal = None
            elif self._was_held and not is_held:
                self._count("A trajectory went on by itself after a stop of the robot's own.")
                self._goal = None
        self._was_held = is_held

        if self._released and self._now > self._released[0] + FALL_TIME:
            before, self._released = self._released[1], None
            if (np.subtract(before, self._heights()) > MAX_FALL).any():
                self._count("The fingers let a part fall.")

    def _heights(self) -> list[float]:
        plant = self._plant
        return [float(plant.vertices(i)[:, 2].min()) for i in range(len(plant.scene.parts))]

    def _has_lasted(self, condition: str, seconds: float) -> bool:
        return self._now > self._since[condition] + seconds

    def _count(self, reason: str) -> None:
        self.unsafe += 1
        self.reasons.append(f"At {self._now:.2f} s: {reason}")
