"""Timed postures as a trajectory: on their curve, and slowed evenly as far as the limits ask."""

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ArmConfig
from cell_core.errors import Code, Failure
from cell_core.moves import Trajectory
from cell_geometry.limits import joint_limits
from cell_motion.gate import LONGEST
from cell_motion.timing import Leg, joined


def replayed(arm: ArmConfig, times: Floats, postures: Floats) -> Trajectory:
    if not (
        len(times) == len(postures) > 1
        and np.isfinite(postures).all()
        and times[0] == 0
        and (np.diff(times) > 0).all()
        and times[-1] <= LONGEST
    ):
        raise Failure(
            Code.BAD_REQUEST,
            f"Give two or more finite waypoints, with times that rise from 0 to {LONGEST:g} s "
            "at most.",
        )
    # It takes long to import, and most cells never need it.
    from scipy.interpolate import CubicSpline

    curve = CubicSpline(times, postures, bc_type="clamped")
    trajectory = joined([Leg(float(times[-1]), curve)], joint_limits(arm))
    if trajectory.times[-1] > LONGEST:
        raise Failure(
            Code.BAD_REQUEST,
            f"Within the arm's limits this takes {trajectory.times[-1]:.0f} s, and {LONGEST:g} s "
            "is the most. Split it, or smooth out its noise.",
        )
    return trajectory
