"""Trajectories as the controller runs them: a quintic between each two samples."""

import math
from functools import cached_property

import numpy as np

from cell_core.arrays import Floats, Ints
from cell_core.moves import Trajectory

PERIOD = 0.01
"""Between the samples of every trajectory made here, s."""

POWERS = np.arange(6)


def _basis(shares: Floats, derivative: int) -> Floats:
    """That derivative of 1, u, ... u^5, for each share u of a segment."""
    factors = [math.perm(power, derivative) for power in range(len(POWERS))]
    basis: Floats = factors * shares[..., None] ** np.maximum(POWERS - derivative, 0)
    return basis


# Takes position, velocity and acceleration at both ends of a unit segment to its coefficients.
_FROM_ENDS = np.linalg.inv(np.concatenate([_basis(np.array([0.0, 1.0]), n) for n in range(3)]))


class Spline:
    """Only the segments that are asked for are worked out, so a stop never waits for the rest."""

    def __init__(self, trajectory: Trajectory) -> None:
        self._times = trajectory.times
        self._spans = np.diff(self._times)
        self._places = np.arange(len(self._times), dtype=float)
        self._states = (trajectory.positions, trajectory.velocities, trajectory.accelerations)

    def at(self, times: Floats, derivative: int = 0) -> Floats:
        """Values (n, joints) at these times, held before the first sample and after the last."""
        place = np.interp(times, self._times, self._places)
        segments = np.minimum(place.astype(int), len(self._spans) - 1)
        basis = _basis(place - segments, derivative) / self._spans[segments, None] ** derivative
        values: Floats = np.einsum("np,npj->nj", basis, self._coefficients(segments))
        return values

    def throughout(self, derivative: int, per_segment: int = 17) -> Floats:
        """Values (n, joints) at evenly spaced points of every segment, both ends included."""
        values = _basis(np.linspace(0, 1, per_segment), derivative) @ self._all
        return np.reshape(values / self._spans[:, None, None] ** derivative, (-1, values.shape[-1]))

    @cached_property
    def _all(self) -> Floats:
        return self._coefficients(np.arange(len(self._spans)))

    def _coefficients(self, segments: Ints) -> Floats:
        rows, spans = segments[:, None] + np.arange(2), self._spans[segments, None, None]
        ends = [values[rows] * spans**order for order, values in enumerate(self._states)]
        coefficients: Floats = _FROM_ENDS @ np.concatenate(ends, axis=1)
        return coefficients


def smooth(points: Floats, period: float = PERIOD) -> Trajectory:
    """The cubic B-spline of evenly timed points. It starts at the second and ends at rest.

    Its speed, acceleration and jerk never exceed the points' finite differences. A quintic
    through its samples reproduces it exactly, so the controller adds no ripple of its own.
    """
    points = np.concatenate([points, points[[-1, -1]]])
    bends = np.diff(points, 2, axis=0)
    return Trajectory(
        times=np.arange(len(bends)) * period,
        positions=points[1:-1] + bends / 6,
        velocities=(points[2:] - points[:-2]) / (2 * period),
        accelerations=bends / period**2,
    )
