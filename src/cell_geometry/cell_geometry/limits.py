"""What each joint may do: the lower of the model's own limits and the cell file's."""

import functools
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ArmConfig
from cell_geometry.descriptions import bare_arm

CREEP = 0.01
"""Allowed right up to a position limit, so that rounding never reads as speeding. Rad/s."""


@dataclass(frozen=True, eq=False)
class Limits:
    """One value for each joint."""

    lower: Floats
    upper: Floats
    top_speed: Floats
    """The model's own, whatever the cell file says."""
    speed: Floats
    acceleration: Floats
    jerk: Floats
    taper: tuple[tuple[float, float], ...]
    """As `Family.taper`."""

    @property
    def rates(self) -> Floats:
        """Speed, acceleration and jerk, (3, joints)."""
        return np.array([self.speed, self.acceleration, self.jerk])

    def speed_at(self, positions: Floats, velocities: Floats) -> Floats:
        """The highest speeds at these positions (..., joints), in the directions of travel."""
        if not self.taper:
            return self.speed
        deceleration, offset = np.transpose(self.taper)
        room = np.where(velocities > 0, self.upper - positions, positions - self.lower)
        tapered = np.sqrt(2 * deceleration * np.maximum(room, 0)) - offset
        highest: Floats = np.minimum(np.maximum(tapered, CREEP), self.speed)
        return highest


@functools.cache
def joint_limits(arm: ArmConfig) -> Limits:
    robot, family = bare_arm(arm.model), arm.family
    stated = [robot.findall(f"joint[@name='{name}']/limit")[0].attrib for name in arm.joints]
    lower, upper, speed = (
        np.array([float(limit[key]) for limit in stated]) for key in ("lower", "upper", "velocity")
    )
    return Limits(
        lower,
        upper,
        top_speed=speed,
        speed=np.minimum(speed, arm.max_speed),
        acceleration=np.full(len(speed), min(family.max_acceleration, arm.max_acceleration)),
        jerk=np.full(len(speed), min(family.max_jerk, arm.max_jerk)),
        taper=family.taper,
    )
