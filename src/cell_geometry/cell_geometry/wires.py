"""Random wires in a plane, as chains of circular arcs. A point is x + iy, in metres."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats

Points = NDArray[np.complexfloating[Any, Any]]
Arc = tuple[float, float]
"""A length, and a curvature that is positive to the left."""

LENGTH = 1.5
"""From start to goal."""
THICKNESS = 0.010
LEAD = 0.1
"""The wire runs on this far before the start and beyond the goal, to its mounts."""
SPAN = 0.8
"""No two points lie further apart, so that an arm can reach them all."""
BENDS = (3, 6)
BEND_ANGLE = (math.radians(95), math.radians(150))
BEND_RADIUS = (0.025, 0.040)
BULB_RADIUS = (0.034, 0.040)
NECK = (0.022, 0.026)
"""Between the centre lines at the bottleneck. A centred loop needs 29 mm, and any loop 14 mm."""
ROOM = 0.045
"""Between the centre lines everywhere else."""
SHORTEST_RUN = 0.03
RUN_CURVATURE = (0.1, 6.0)


class Wire:
    """A place is a distance along the wire from the start, which is at the origin and faces +x."""

    def __init__(self, arcs: Sequence[Arc]) -> None:
        lead = (LEAD, RUN_CURVATURE[0])
        lengths, self._curvatures = np.array([lead, *arcs, lead]).T
        turns = lengths * self._curvatures
        self._ends = np.cumsum(lengths) - LEAD
        self.length = float(self._ends[-2])
        self._middles = self._ends - lengths / 2
        self._headings = np.cumsum(turns) - turns / 2 - turns[0]
        self._half_turns = np.abs(turns) / 2
        chords = 2 * np.sin(turns / 2) / self._curvatures * np.exp(1j * self._headings)
        self._spokes = -1j * np.exp(1j * self._headings) / self._curvatures
        """From each arc's centre to its middle."""
        self._centres = np.cumsum(chords) - chords[0] - self._spokes * np.exp(0.5j * turns)

    def at(self, places: Floats) -> tuple[Points, Floats]:
        """The centre line's points and headings."""
        arcs = np.searchsorted(self._ends[:-1], places)
        turns = (places - self._middles[arcs]) * self._curvatures[arcs]
        points = self._centres[arcs] + self._spokes[arcs] * np.exp(1j * turns)
        return points, self._headings[arcs] + turns

    def poses(self, places: Floats) -> Floats:
        points, headings = self.at(places)
        return np.stack([points.real, points.imag, headings], -1)

    def nearest(self, points: Points) -> tuple[Floats, Floats]:
        """For each of a row of points, the distance to the centre line and the place there."""
        # An arc lies within half its length of its middle, which rules most of them out.
        middles = np.abs(self._centres + self._spokes - points[0])
        spread = 2 * np.abs(points - points[0]).max()
        (arcs,) = np.nonzero(middles - (self._ends - self._middles) <= middles.min() + spread)
        local = (points[:, None] - self._centres[arcs]) / self._spokes[arcs]
        limits, curvatures = self._half_turns[arcs], self._curvatures[arcs]
        turns = np.minimum(np.maximum(np.angle(local), -limits), limits)
        distances = np.abs((local - np.exp(1j * turns)) / curvatures)
        best = np.arange(len(points)), distances.argmin(1)
        return distances[best], (self._middles[arcs] + turns / curvatures)[best]


def random_wire(rng: np.random.Generator) -> Wire:
    while True:
        arcs, neck = random_draft(rng)
        if has_room(wire := Wire(arcs), *neck):
            return wire


def random_draft(rng: np.random.Generator) -> tuple[list[Arc], tuple[float, float]]:
    """Sharp bends and one bottleneck in any order, with gentle runs between them.

    Also gives the places at which the bottleneck begins and ends. The wire may cross itself.
    """
    bottleneck = _bottleneck(rng)
    features = [[_bend(rng)] for _ in range(rng.integers(*BENDS, endpoint=True))]
    features.insert(rng.integers(len(features) + 1), bottleneck)
    spare = LENGTH - sum(length for feature in features for length, _ in feature)
    count = len(features) + 1
    runs = SHORTEST_RUN + (spare - count * SHORTEST_RUN) * rng.dirichlet(np.full(count, 2.0))
    arcs: list[Arc] = []
    for run, feature in zip(runs, [*features, []], strict=True):
        arcs += [(run, _side(rng) * rng.uniform(*RUN_CURVATURE)), *feature]
    first = arcs.index(bottleneck[0])
    begin, end = (sum(length for length, _ in arcs[:stop]) for stop in (first, first + 3))
    return arcs, (begin, end)


def _side(rng: np.random.Generator) -> int:
    return 1 if rng.random() < 0.5 else -1


def _bend(rng: np.random.Generator) -> Arc:
    radius = rng.uniform(*BEND_RADIUS)
    return radius * rng.uniform(*BEND_ANGLE), _side(rng) / radius


def _bottleneck(rng: np.random.Generator) -> list[Arc]:
    """An Ω: two shoulders that nearly meet, and a bulb whose circle touches both of theirs."""
    shoulder, bulb, neck = (rng.uniform(*each) for each in (BEND_RADIUS, BULB_RADIUS, NECK))
    flare = math.acos((shoulder + neck / 2) / (shoulder + bulb))
    side = _side(rng)
    outer = shoulder * (math.pi / 2 + flare), side / shoulder
    return [outer, (bulb * (math.pi + 2 * flare), -side / bulb), outer]


def has_room(wire: Wire, bottleneck_begins: float, bottleneck_ends: float) -> bool:
    step = 0.01
    places = np.arange(-LEAD, wire.length + LEAD + step / 2, step)
    points, _ = wire.at(places)
    gaps = np.abs(points[:, None] - points)
    if gaps.max() > SPAN - step:
        return False
    # Over twice ROOM of its length, even the tightest bend opens wider than ROOM.
    first, second = (places[each] for each in np.nonzero(gaps < ROOM + step / 2))
    apart = second - first > 2 * ROOM
    return bool(((first >= bottleneck_begins) & (second <= bottleneck_ends))[apart].all())
