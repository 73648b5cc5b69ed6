"""Insertions to clone: a way out, run backwards."""

import math
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_geometry.assembly.task import MAX_STEPS, STEP, Task

SLOWEST, FASTEST = 0.001, 0.002
"""Metres a step along the way: the slowest where it is narrow."""
FUNNEL = 0.5
"""How much further off the way the part may be, for each unit before a narrow place."""
FULLEST = 0.8
"""Of an action's range. Nearer its end, the actor's tanh would need a huge input."""
KICKED = 0.35
"""The share of steps after which the part is knocked aside, so that the way back is shown too."""


@dataclass(frozen=True, eq=False)
class Demonstration:
    offsets: Floats
    actions: Floats
    """One for each offset."""
    episodes: int
    """That it took to get this one and all before it."""


def reverse(way_out: Floats, start: Floats, episodes: int) -> Demonstration:
    """Straight from a start to where a disassembly ended, then back along that.

    Offsets add, so each action there is the negative of the move that it undoes.
    """
    steps = math.ceil(math.dist(start, way_out[-1]) / FASTEST)
    offsets = np.vstack([np.linspace(start, way_out[-1], steps, endpoint=False), way_out[::-1]])
    return Demonstration(offsets[:-1], np.diff(offsets, axis=0) / STEP, episodes)


class Guide:
    """Leads a part in from anywhere near a way out: onto it first, wherever that narrows."""

    def __init__(self, task: Task, way_out: Floats) -> None:
        self._task = task
        self._way = way_out[::-1]
        self._edges = np.diff(self._way, axis=0)
        self._lengths = np.linalg.norm(self._edges, axis=1)
        self._stations = np.concatenate([[0], self._lengths.cumsum()])
        clearances = np.array([task.pair.clearance(offset) for offset in self._way])
        apart = np.abs(self._stations - self._stations[:, None])
        self._widths = (clearances + FUNNEL * apart).min(axis=1)

    def __call__(self, offset: Floats) -> Floats:
        station, width = self._locate(offset)
        aside = offset - self._at(station)
        astray = float(np.linalg.norm(aside))
        pace = min(np.clip(width, SLOWEST, FASTEST), (self._stations[-1] - station) / 2)
        onwards = pace * np.clip(1.5 - astray / width, 0, 1)
        back = aside * min(1, FASTEST / max(astray, 1e-12))
        change = self._at(station + onwards) - self._at(station) - back
        return np.asarray(change / max(STEP, float(np.abs(change).max()) / FULLEST))

    def demonstrate(self, rng: np.random.Generator, number: int) -> Demonstration:
        """From a random start. A kick may be into a wall: the way back from there does no harm."""
        offsets, actions = [self._task.random_start(rng)], []
        for _ in range(MAX_STEPS):
            actions.append(self(offsets[-1]))
            offset = offsets[-1] + STEP * actions[-1]
            if np.linalg.norm(offsets[-1] - self._task.seat) < SLOWEST / 4:
                break
            if rng.random() < KICKED:
                width = min(self._locate(offset)[1], FASTEST)
                offset = offset + rng.normal(0, rng.random() * width / 2, 6)
            offsets.append(offset)
        return Demonstration(np.array(offsets[: len(actions)]), np.array(actions), number + 1)

    def _locate(self, offset: Floats) -> tuple[float, float]:
        """The nearest station of the way, and the width there."""
        spans = offset - self._way[:-1]
        shares = np.clip(np.einsum("ij,ij->i", spans, self._edges) / self._lengths**2, 0, 1)
        misses = spans - shares[:, None] * self._edges
        edge = np.einsum("ij,ij->i", misses, misses).argmin()
        station = float(self._stations[edge] + shares[edge] * self._lengths[edge])
        return station, float(np.interp(station, self._stations, self._widths))

    def _at(self, station: float) -> Floats:
        edge = min(int(np.searchsorted(self._stations, station, "right")), len(self._edges)) - 1
        share = (station - self._stations[edge]) / self._lengths[edge]
        return np.asarray(self._way[edge] + share * self._edges[edge])
