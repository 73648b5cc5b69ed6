"""A mesh as a stack of boxes that contain it. Each box is its lower and its upper corner."""

import itertools
import math

import numpy as np

from cell_core.arrays import Floats
from cell_core.parts import Mesh
from cell_geometry.cad.strips import Triangles

SLICE = 0.001
INSET = 1e-6
"""Keeps a step that lies between two slices out of the thinner one, m."""


def slices(mesh: Mesh, axis: int) -> Floats:
    """(n, 2, 3), from the upper end of the axis downwards. Those that hold nothing are left out."""
    order = np.roll(np.arange(3), 1 - axis)
    triangles = Triangles(mesh.vertices[mesh.faces][..., order])
    low, high = triangles.span
    cuts = np.linspace(high, low, math.ceil((high - low - INSET) / SLICE) + 1)
    boxes = []
    for upper, lower in itertools.pairwise(cuts):
        points = triangles.clip((upper + lower) / 2, (upper - lower) / 2 - INSET).reshape(-1, 3)
        if len(points):
            boxes.append([np.nanmin(points, axis=0), np.nanmax(points, axis=0)])
            boxes[-1][0][1], boxes[-1][1][1] = lower, upper
    return np.array(boxes)[..., np.argsort(order)]


def merged(boxes: Floats, axis: int, count: int, weights: Floats | float = 1.0) -> Floats:
    """At most `count`, each round a run of neighbours, that add the least weighted volume."""
    depths = (boxes[:, 1, axis] - boxes[:, 0, axis]) * weights
    # The best cost and cuts for each number of leading slices, with one more box in every round.
    best: dict[int, tuple[float, tuple[int, ...]]] = {0: (0.0, (0,))}
    for _ in range(count):
        for start, (cost, cuts) in list(best.items()):
            run = boxes[start:]
            grown = np.maximum.accumulate(run[:, 1]) - np.minimum.accumulate(run[:, 0])
            costs = cost + np.delete(grown, axis, 1).prod(axis=1) * np.cumsum(depths[start:])
            for end, value in enumerate(costs.tolist(), start + 1):
                if end not in best or value < best[end][0] * (1 - 1e-4):
                    best[end] = value, (*cuts, end)
    runs = (boxes[start:end] for start, end in itertools.pairwise(best[len(boxes)][1]))
    return np.array([[run[:, 0].min(axis=0), run[:, 1].max(axis=0)] for run in runs])
