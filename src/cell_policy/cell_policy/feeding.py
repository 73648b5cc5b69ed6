"""Streams a way that is known beforehand, a piece at a time."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from cell_core.arrays import Floats
from cell_core.streams import Headway, Segment, Source

LEAD = 1.0
"""Seconds of motion in a segment, and before braking when the next is sent."""


def feed(tools: Floats, points: Floats, speed: float) -> Source:
    """`tools` are the poses for all of the way's points but the first."""
    pieces = np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)) // (speed * LEAD)
    waiting = deque(
        Segment(number, tools[pieces == piece], last=bool(piece == pieces[-1]))
        for number, piece in enumerate(np.unique(pieces).tolist())
    )

    def source(headway: Headway) -> Sequence[Segment]:
        due = waiting and headway.segments == waiting[0].number and headway.seconds_left < LEAD
        return [waiting.popleft()] if due else []

    return source
