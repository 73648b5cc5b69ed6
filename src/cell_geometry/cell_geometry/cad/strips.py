"""The part of a surface that lies in a strip. Triangles are (n, 3, 3), in (u, v, z)."""

import numpy as np

from cell_core.arrays import Floats
from cell_geometry.cad.surface import beyond

Span = tuple[float, float]

UP = np.array([0, 0, 1.0])


class Layers:
    """Keeps each cut, since every closing direction asks for the same ones."""

    def __init__(self, triangles: Floats) -> None:
        self._triangles = triangles
        self._cuts: dict[float, Floats] = {}

    def above(self, z: float) -> Floats:
        if z not in self._cuts:
            self._cuts[z] = beyond(self._triangles, UP, z)
        return self._cuts[z]


class Triangles:
    def __init__(self, corners: Floats) -> None:
        self._corners = corners
        self._low, self._high = corners[:, :, 1].min(axis=1), corners[:, :, 1].max(axis=1)
        self.span = np.array([self._low.min(initial=np.inf), self._high.max(initial=-np.inf)])

    def clip(self, v: float, half_width: float) -> Floats:
        """Each triangle's corners within a strip of v: (n, 6, 3), NaN where an edge misses it."""
        low, high = v - half_width, v + half_width
        corners = self._corners[(self._high > low) & (self._low < high)]
        start = np.concatenate([corners, corners], axis=1)
        end = corners[:, [1, 2, 0, 2, 0, 1]]
        to_go = np.clip(start[..., 1], low, high) - start[..., 1]
        run = end[..., 1] - start[..., 1]
        meets = (to_go == 0) | ((to_go * run > 0) & (np.abs(to_go) <= np.abs(run)))
        share = np.where(meets, to_go / np.where(run == 0, 1, run), np.nan)
        clipped: Floats = start + share[..., None] * (end - start)
        return clipped

    def meet(self, u: Span, v: Span) -> bool:
        """Whether any passes through this rectangle, seen along z."""
        if self.span[0] > v[1] or self.span[1] < v[0]:
            return False
        reach = self.clip((v[0] + v[1]) / 2, (v[1] - v[0]) / 2)[:, :, 0]
        return bool(((reach > u[0]).any(axis=1) & (reach < u[1]).any(axis=1)).any())


def runs_of(u: Floats, room: float) -> list[Span]:
    """The stretches that rows of u cover, joined across gaps smaller than ``room``."""
    if len(u) == 0:
        return []
    starts, ends = np.nanmin(u, axis=1), np.nanmax(u, axis=1)
    order = np.argsort(starts)
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    gap = starts[1:] - ends[:-1] >= room
    return list(zip(starts[np.append(True, gap)], ends[np.append(gap, True)], strict=True))
