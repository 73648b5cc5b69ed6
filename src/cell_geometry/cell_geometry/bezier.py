"""Waypoints along a Bézier curve in a plane (Bitter's thesis of 2025, Algorithm 5.1).

A point is the complex number x + iy, in metres. A waypoint is x, y and the heading of the curve.
"""

import cmath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cell_core.arrays import Floats

COINCIDENT = 1e-12
"""Control points nearer than this give no direction."""
MAX_HALVINGS = 12
"""At a cusp the heading jumps, and no number of halvings would make that turn small."""


@dataclass(frozen=True)
class Spacing:
    """The most that a curve may run (metres) and turn (radians) from one waypoint to the next."""

    length: float = 0.005
    turn: float = 0.25

    def __post_init__(self) -> None:
        if not (self.length > 0 and self.turn > 0):
            raise ValueError(f"A spacing needs a length and a turn above 0, unlike {self}.")

    def allows(self, controls: Sequence[complex]) -> bool:
        # A curve is no longer than its control polygon, and turns no more. Comparing its two ends
        # alone would let an S or a closed loop through.
        sides = _sides(controls)
        return (
            sum(map(abs, sides)) <= self.length
            and sum(abs(cmath.phase(b / a)) for a, b in pairwise(sides)) <= self.turn
        )


def halves(controls: Sequence[complex]) -> tuple[list[complex], list[complex]]:
    """The control points of the curve before and after t = 1/2, by de Casteljau's method."""
    before, after = [], []
    while controls:
        before.append(controls[0])
        after.append(controls[-1])
        controls = [(a + b) / 2 for a, b in pairwise(controls)]
    return before, after[::-1]


def waypoints(controls: Sequence[complex], spacing: Spacing) -> Floats:
    """Rows of x, y and heading, both ends included. Headings are not wrapped."""
    if not (all(map(cmath.isfinite, controls)) and (sides := _sides(controls))):
        raise ValueError(f"A curve needs finite control points that differ, unlike {controls}.")
    direction = sides[0]
    heading = cmath.phase(direction)
    rows = [(controls[0].real, controls[0].imag, heading)]
    for piece in _refined(controls, spacing, MAX_HALVINGS):
        for side in _sides(piece)[-1:]:
            heading += cmath.phase(side / direction)
            direction = side
        rows.append((piece[-1].real, piece[-1].imag, heading))
    return np.array(rows)


def _refined(
    controls: Sequence[complex], spacing: Spacing, halvings: int
) -> Iterator[Sequence[complex]]:
    if not halvings or spacing.allows(controls):
        yield controls
    else:
        for half in halves(controls):
            yield from _refined(half, spacing, halvings - 1)


def _sides(controls: Sequence[complex]) -> list[complex]:
    return [b - a for a, b in pairwise(controls) if abs(b - a) > COINCIDENT]
