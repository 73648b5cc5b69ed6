"""New times for a joint path: never faster than recorded, and slower only where a limit asks.

With s for the recording's time and x = (ds/dt)^2, a joint's speed is q' sqrt(x), and its
acceleration q'' x + q' x' / 2. The first term gets a fixed share of the limit at most, and the
second the rest. That bounds x and its slope separately, so no step waits for the one before.
"""

import numpy as np

from cell.retargeting.curve import Curve, subdivided
from cell_core.arrays import Floats
from cell_geometry.limits import Limits
from cell_motion.timing import USED

BENDING = 0.8
"""The share of the acceleration limit that the first term may take."""
PIECES = 4
"""Between two of the path's knots. In each, x is linear in s."""


def retime(path: Curve, limits: Limits, moments: Floats) -> Floats:
    """When the arm passes these moments of the recording, s. It starts and ends at rest."""
    grid = subdivided(path.knots, PIECES)
    spans = np.diff(grid)
    slopes, bends = path(grid, 1), path(grid, 2)
    # In a piece q'' is linear and q' a parabola, so these bounds hold all through it.
    bend = _larger_end(np.abs(bends)) + 1e-9
    slope = _larger_end(np.abs(slopes)) + np.abs(np.diff(bends, axis=0)) * spans[:, None] / 8 + 1e-9
    speed = -USED * _larger_end(-np.broadcast_to(limits.speed_at(path(grid), slopes), slopes.shape))
    acceleration = USED * limits.acceleration

    ceilings = np.minimum(np.square(speed / slope), BENDING * acceleration / bend).min(axis=1)
    ceilings = np.minimum(ceilings, 1.0)
    changes = 2 * spans * ((acceleration - bend * ceilings[:, None]) / slope).min(axis=1)
    # No piece needs to change x by more than 1, and huge terms would drown the others in the sum.
    climb = np.concatenate([[0.0], np.cumsum(np.minimum(changes, 1.0))])
    squares = np.concatenate([[0.0], np.minimum(ceilings[:-1], ceilings[1:]), [0.0]])
    speeding_up = np.minimum.accumulate(squares - climb) + climb
    slowing_down = np.minimum.accumulate((squares + climb)[::-1])[::-1] - climb
    squares = np.maximum(np.minimum(speeding_up, slowing_down), 0)

    paces = np.sqrt(squares)
    starts = np.concatenate([[0.0], np.cumsum(2 * spans / (paces[:-1] + paces[1:]))])
    piece = np.searchsorted(grid[1:-1], moments, side="right")
    pace = np.sqrt(np.maximum(np.interp(moments, grid, squares), 0))
    times: Floats = starts[piece] + 2 * (moments - grid[piece]) / np.maximum(
        paces[piece] + pace, 1e-12
    )
    return times


def _larger_end(values: Floats) -> Floats:
    larger: Floats = np.maximum(values[:-1], values[1:])
    return larger
