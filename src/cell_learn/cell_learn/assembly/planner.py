"""A way out by sampling: a tree that grows from the seat, and slides along what it meets."""

import math
from itertools import pairwise

import numpy as np

from cell_core.arrays import Floats
from cell_geometry.assembly.pair import Pair, travel
from cell_geometry.assembly.task import SEATED_SHIFT, SEATED_TURN, Task
from cell_learn.assembly.sliding import KEPT, STRIDE, nearest_change, slide

MARGINS = (0.6, 0.25)
"""Shares of the seat's clearance, tried in turn. The way may be narrower than the seat."""
BRANCHES = 400
"""For each margin."""
BRANCH_STRIDES = 24
FROM_SEAT = 0.2
FURTHER_AXES = 0.12
"""The chance that a branch also moves along each of the other axes."""
OUTWARDS = 0.7
"""The share of branches that also pull towards the start."""
NEIGHBOURHOOD = 0.002
SEAT_SHARE = 0.6
"""Of the tolerance, by which the seat may differ from the assembled pose."""
SPACING = 0.001
WIDE = 0.004
"""More clearance than this is not sought, m."""
NUDGE = 0.0004
"""The most that one round of centring moves a waypoint, m."""
ROUNDS = 16


class Unfit(Exception):
    """Why a part cannot be learned, with the offsets at which a picture should show it."""

    def __init__(self, reason: str, pair: Pair, *offsets: Floats) -> None:
        super().__init__(reason)
        self.pair, self.offsets = pair, [*offsets, np.zeros(6)]


def find_seat(pair: Pair) -> Floats:
    """The assembled part rests on its fixture, where any error would be a collision."""
    wanted = SEAT_SHARE * SEATED_SHIFT
    limits = SEAT_SHARE * np.array([[SEATED_SHIFT], [SEATED_TURN * pair.radius]])
    seat, clearance = np.zeros(6), pair.clearance(np.zeros(6))
    for _ in range(ROUNDS):
        gaps, rates = pair.contacts(seat, clearance + wanted)
        step = nearest_change(-seat, rates, min(wanted, clearance + NUDGE / 2) - gaps)
        halves = (seat + step).reshape(2, 3)
        lengths = np.linalg.norm(halves, axis=1, keepdims=True)
        better = (halves * limits / np.maximum(lengths, limits)).ravel()
        if (wider := pair.clearance(better)) <= clearance:
            break
        seat, clearance = better, wider
    return seat


def way_out(task: Task, rng: np.random.Generator) -> Floats:
    """Offsets from the seat to the nominal start, down the middle of the way. Raises `Unfit`."""
    pair, furthest = task.pair, task.seat
    for share in MARGINS:
        margin = share * min(pair.clearance(task.seat), SEATED_SHIFT)
        nodes, parents = _grow(task, margin, rng)
        if nodes[-1] is task.start:
            path, index = [], len(nodes) - 1
            while index >= 0:
                path.append(nodes[index])
                index = parents[index]
            return _centred(pair, _shortened(pair, path[::-1], KEPT * margin))
        furthest = max([furthest, *nodes], key=lambda node: np.linalg.norm(node[:3]))
    raise Unfit(
        f"No way out was found: the part moves by {np.linalg.norm(furthest[:3]) * 1000:.1f} mm at "
        "most. It must come out unbent, towards --start. If it is a close fit, state --fit.",
        pair,
        furthest,
    )


def _grow(task: Task, margin: float, rng: np.random.Generator) -> tuple[list[Floats], list[int]]:
    """The tree's nodes, and the index of each one's parent. The last is the start, if reached."""
    pair, nodes, parents = task.pair, [task.seat], [-1]
    if pair.passes(task.seat, task.start, KEPT * margin):
        return [*nodes, task.start], [*parents, 0]
    for _ in range(BRANCHES):
        # Made parts mostly come out by a few moves along or about an axis, starting at the seat.
        index = 0 if rng.random() < FROM_SEAT else _lonely(np.array(nodes), rng)
        heading = rng.normal(size=6) * (rng.random(6) < FURTHER_AXES)
        heading[rng.integers(6)] = rng.choice([-2, 2])
        if rng.random() < OUTWARDS:
            heading += (task.start - nodes[index]) / travel(task.start - nodes[index])
        for _ in range(BRANCH_STRIDES):
            here = nodes[index]
            there = slide(pair, here, heading * STRIDE / travel(heading), margin)
            stalled = travel(there - here) < min(margin, STRIDE / 10)
            if stalled or not (task.is_near(there) and pair.passes(here, there, KEPT * margin)):
                break
            nodes.append(there)
            parents.append(index)
            index = len(nodes) - 1
            if pair.passes(there, task.start, KEPT * margin):
                return [*nodes, task.start], [*parents, index]
    return nodes, parents


def _lonely(nodes: Floats, rng: np.random.Generator) -> int:
    """Every cell that the tree has reached is as likely, however often it has been there."""
    cells = np.unique(np.floor(nodes / NEIGHBOURHOOD), axis=0, return_inverse=True)[1].ravel()
    return int(rng.choice(np.flatnonzero(cells == rng.integers(cells.max() + 1))))


def _shortened(pair: Pair, path: list[Floats], margin: float) -> Floats:
    kept = [0]
    while (here := kept[-1]) < len(path) - 1:
        later = range(len(path) - 1, here + 1, -1)
        kept.append(next((n for n in later if pair.passes(path[here], path[n], margin)), here + 1))
    return np.array(path)[kept]


def _centred(pair: Pair, path: Floats) -> Floats:
    """An elastic band: each waypoint is drawn between its neighbours, and pushed off the walls."""
    for _ in range(ROUNDS):
        band = _evenly(path)
        for index in range(1, len(band) - 1):
            before, here, after = band[index - 1 : index + 2]
            along = (after - before) / np.linalg.norm(after - before)
            across = np.eye(6) - np.outer(along, along)
            clearance = pair.clearance(here)
            wanted = min(WIDE, clearance + NUDGE / 2)
            gaps, rates = pair.contacts(here, wanted + NUDGE)
            pull = across @ ((before + after) / 2 - here)
            change = nearest_change(pull, rates @ across, wanted - gaps)
            moved = here + change * min(1, NUDGE / max(travel(change), 1e-12))
            if pair.is_clear(moved, 0.95 * min(clearance, WIDE)):
                band[index] = moved
        if not all(pair.passes(*ends) for ends in pairwise(band)):
            break
        path = band
    return _evenly(path)


def _evenly(path: Floats) -> Floats:
    covered = np.concatenate([[0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])
    stations = np.linspace(0, covered[-1], math.ceil(covered[-1] / SPACING) + 1)
    return np.column_stack([np.interp(stations, covered, column) for column in path.T])
