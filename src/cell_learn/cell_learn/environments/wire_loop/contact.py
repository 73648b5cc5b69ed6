"""Whether the loop touches the wire anywhere along a motion.

The loop stands across the wire's plane, and meets it in two round prongs.
"""

import numpy as np

from cell_core.arrays import Floats
from cell_geometry.steering import OPENING
from cell_geometry.wires import LENGTH, THICKNESS, Wire

PRONG_RADIUS = 0.002
PRONG_OFFSET = OPENING / 2 + PRONG_RADIUS
"""From the loop's centre to each prong's."""
TOLERANCE = 1e-5
"""Metres. A miss narrower than this may count as a contact; no contact counts as a miss."""
_SPLIT = np.linspace(0, 1, 9)


def clearances(wire: Wire, poses: Floats) -> Floats:
    """The gap between wire and loop at each pose, which is negative where they overlap."""
    centres = poses[:, 0] + 1j * poses[:, 1]
    across = 1j * PRONG_OFFSET * np.exp(1j * poses[:, 2])
    distances, _ = wire.nearest(np.concatenate([centres + across, centres - across]))
    gaps: Floats = distances.reshape(2, -1).min(0) - (THICKNESS / 2 + PRONG_RADIUS)
    return gaps


def neck_places(wire: Wire) -> Floats:
    """Where a centred loop would touch: on the way into the bottleneck, and on the way out."""
    places = np.arange(0, LENGTH, 0.005)
    return places[clearances(wire, wire.poses(places)) < 0]


def first_contact(wire: Wire, poses: Floats) -> float | None:
    """Where a motion first touches, as a row of `poses` plus a share of the way to the next.

    Position and heading change evenly between rows.
    """
    gaps = clearances(wire, poses)
    moves = poses[1:] - poses[:-1]
    travels = np.hypot(moves[:, 0], moves[:, 1]) + PRONG_OFFSET * np.abs(moves[:, 2])
    # A gap shrinks no faster than a prong travels. So a move is clear if the gaps at its two ends
    # outlast it, and any other move is looked at more closely.
    for row in np.flatnonzero(gaps[:-1] + gaps[1:] <= travels).tolist():
        if travels[row] <= TOLERANCE:
            return float(row)
        inner = first_contact(wire, poses[row] + _SPLIT[:, None] * moves[row])
        if inner is not None:
            return float(row + inner / (len(_SPLIT) - 1))
    return None
