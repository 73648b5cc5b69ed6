"""The limit on contact force.

A force sensor drifts by more than the limit is worth, so each move measures from the reading at
its start. What the tool's and the part's own mass can explain does not count.
"""

import math

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.moves import Block
from cell_core.protocols import Clock, Robot
from cell_motion.scene import Layout
from cell_motion.spline import PERIOD, Spline
from cell_motion.tracking import Tracker
from cell_motion.waiting import is_fresh

GRAVITY = 9.81
STEEL = 7850.0
"""kg/m^3. A part's mass is not known, but a solid steel box around it weighs more."""
READINGS = 5
"""The median of this many counts, so that a spike or two does not."""
RINGING = 0.15
"""For how long an acceleration of the command may still show in the reading, s."""
MARGIN = 0.25
"""The share of the limit by which a contact that stopped the last move may grow in this one."""


class ContactGuard:
    def __init__(self, layout: Layout, robot: Robot, clock: Clock) -> None:
        self._kinematics, self._robot, self._clock = layout.kinematics, robot, clock
        self._tool, self._limit = layout.config.tool, layout.config.arm.max_force
        self._zero: Floats = np.zeros(3)
        self._allowed, self._part_mass = self._limit, 0.0
        self._pressed, self._at_first = False, 0.0

    def begin(self, held: Block | None) -> None:
        """With the arm at rest."""
        reading = self._read()
        if reading is None:
            return
        liftable = 2 * self._tool.friction * self._tool.force / GRAVITY
        self._part_mass = min(STEEL * float(np.prod(held.size)), liftable) if held else 0.0
        # After a contact the old zero stays: the arm may back away, but not push as hard again.
        if not self._pressed:
            self._zero = reading
        self._at_first = float(np.linalg.norm(reading - self._zero))
        self._allowed = max(self._limit, self._contact(reading) + MARGIN * self._limit)

    def check(self, tracker: Tracker, stamp: float) -> None:
        reading = self._read()
        if reading is None:
            return
        force = self._contact(reading)
        if force < (1 - MARGIN) * self._limit:
            self._allowed = self._limit
        if force > self._allowed and force - self._inertia(tracker, stamp) > self._allowed:
            raise Failure(
                Code.CONTACT,
                f"The tool met a force of {force:.0f} N, over arm.max_force of {self._limit:g} N. "
                "Remove what is in its way, or add that to the cell file's obstacles.",
            )

    def feels(self, force: float) -> bool:
        """Whether the reading has grown by this much since `begin`. For slow moves only."""
        reading = self._read()
        return reading is not None and math.dist(reading, self._zero) > self._at_first + force

    def broke_off(self) -> None:
        """The robot may have noticed a contact first, so any fault can leave the tool pressed."""
        self._pressed = True

    def arrived(self) -> None:
        self._pressed = False

    def _read(self) -> Floats | None:
        before = self._clock.now()
        sample = self._robot.force()
        if sample is None:
            return None
        if not (
            is_fresh(sample.stamp, before, self._clock.now()) and np.isfinite(sample.forces).all()
        ):
            raise Failure(
                Code.ARM_FAULT,
                "The force sensor is silent, or its readings are not numbers, so a contact would "
                "go unnoticed. Check that its broadcaster is active.",
            )
        steady: Floats = np.median(sample.forces, axis=0)
        return steady

    def _contact(self, reading: Floats) -> float:
        force = reading - self._zero
        # A part is carried with the tool pointing down, so its weight pulls along +z.
        force[2] -= np.clip(force[2], 0, self._part_mass * GRAVITY)
        return float(np.linalg.norm(force))

    def _inertia(self, tracker: Tracker, stamp: float) -> float:
        """A bound, since robots differ in whether their reading has this taken out."""
        phases = np.array([tracker.phase(t) for t in np.arange(stamp - RINGING, stamp, PERIOD)])
        around = np.concatenate([phases - PERIOD, phases, phases + PERIOD])
        tools = self._kinematics.tool_pose(Spline(tracker.trajectory).at(around))[:, :3, 3]
        bends = np.diff(tools.reshape(3, -1, 3), 2, axis=0)
        acceleration = np.linalg.norm(bends, axis=-1).max() * (tracker.pace / PERIOD) ** 2
        return float((self._tool.mass + self._part_mass) * acceleration)
