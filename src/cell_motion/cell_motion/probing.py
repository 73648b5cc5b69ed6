"""The slow end of an approach, along which the arm feels for a contact."""

import math

import numpy as np

from cell_core.moves import Trajectory
from cell_motion.route import Line
from cell_motion.spline import PERIOD, smooth

SPEED = 0.015
"""m/s. The arm runs on for about 0.3 mm before it has noticed a contact and stopped."""
RAMP = 0.08
"""Seconds to reach that speed."""


def creeping(line: Line) -> Trajectory:
    """From the line's outer end to its inner one, at an even speed."""
    ramp = np.hanning(round(RAMP / PERIOD) + 2)
    steps = np.convolve(np.ones(math.ceil(line.length / (SPEED * PERIOD))), ramp)
    covered = np.cumsum(np.concatenate([[0, 0], steps])) / steps.sum()
    return smooth(line.at(line.length * (1 - covered)))
