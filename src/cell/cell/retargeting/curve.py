"""Joints as smooth functions of a recording's time, and the sets of times they are sampled at."""

import numpy as np
from scipy.interpolate import make_interp_spline

from cell_core.arrays import Floats

SAME_TIME = 1e-6
"""Seconds."""


class Curve:
    """The cubic spline through postures; of a lower degree, if there are fewer than four."""

    def __init__(self, knots: Floats, postures: Floats) -> None:
        self.knots, self.postures = knots, postures
        self._spline = make_interp_spline(
            knots, postures, min(3, len(knots) - 1), check_finite=False
        )

    def __call__(self, times: Floats, derivative: int = 0) -> Floats:
        values: Floats = self._spline(times, derivative)
        return values


def subdivided(times: Floats, pieces: int | Floats) -> Floats:
    """With each interval cut into equal pieces: the same number for all, or one for each."""
    places = np.concatenate([[0], np.cumsum(np.broadcast_to(pieces, len(times) - 1))])
    filled: Floats = np.interp(np.arange(places[-1] + 1), places, times)
    return filled


def merged(times: Floats, more: Floats) -> Floats:
    """Sorted `times`, with those of `more` that differ from them by more than rounding."""
    after = np.searchsorted(times[1:-1], more) + 1
    new = np.minimum(more - times[after - 1], times[after] - more) > SAME_TIME
    return np.sort(np.concatenate([times, more[new]]))
