"""Sliding and turning a model on the table until its edges lie on the image's."""

import itertools
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_core.camera import View
from cell_core.poses import invert, planar, transform
from cell_geometry.edges import EdgeModel
from cell_matching.estimate import STEP
from cell_matching.evidence import Crossings, Gradients


def _grid(shift: float, turn: float, step: float) -> Floats:
    shifts, turns = (np.arange(-limit, limit + step / 2, step) for limit in (shift, turn))
    return np.array(list(itertools.product(shifts, shifts, turns)), np.float32)


# Searches about an estimate, in pixels of shift and of turn at the part's rim.
NEAR = _grid(shift=3, turn=4.5, step=1.5)
WIDE = _grid(shift=10.5, turn=4.5, step=1.5)
FINE = _grid(shift=3, turn=4, step=1)
# How far an image edge may lie from the model's and still be taken for it, in pixels.
SEARCH_TOLERANCE = 1.2
FIT_TOLERANCES = (1.0, 0.7, 0.6)
SCORE_TOLERANCE = 0.8
FOUND_WITHIN = 1.5
# Shading moves the edge that a rounded rim shows inwards.
ROUNDED_FOUND_WITHIN = 3.0
# An edge inside the outline can vanish under even light, so its absence proves less.
INNER_WEIGHT = 0.5
# What a point scores by chance, on a background with no part in it.
CHANCE_SUPPORT = 0.3


@dataclass(frozen=True, eq=False)
class Fit:
    pose: Floats
    """x, y and yaw in the world."""
    score: float
    """The share found of the outline or of all edges, whichever is greater."""
    evidence: float
    """Pixels of edge found beyond chance. Of two readings of one object, the truer has more."""


class EdgeFitter:
    """One resting pose's edges, as they are seen from near a first estimate."""

    def __init__(
        self, model: EdgeModel, rest_from_mesh: Floats, view: View, table: float, pose: Floats
    ) -> None:
        self._view, self._table = view, table
        world_from_mesh = self._world_from_rest(pose) @ rest_from_mesh
        edges = model.seen_from(transform(invert(world_from_mesh), view.position))
        points = transform(rest_from_mesh, edges.points)
        tangents = edges.tangents @ rest_from_mesh[:3, :3].T

        # Edges that run towards the camera have no direction in the image. Of the others keep one
        # point in each 2 x 2 pixel cell, the outline's first, so that each stands for equal length.
        in_world = transform(world_from_mesh, edges.points)
        sight = invert(self._world_from_rest(pose))[:3, :3] @ (in_world[0] - view.position)
        order = np.argsort(~edges.outline, kind="stable")
        order = order[np.abs(tangents[order] @ sight) < 0.85 * np.linalg.norm(sight)]
        cells = (view.project(in_world[order]) // 2).astype(np.int64) @ [1, 1 << 20]
        kept = order[np.unique(cells, return_index=True)[1]]

        points, self._outline = points[kept], edges.outline[kept]
        self._weights = np.where(self._outline, 1.0, INNER_WEIGHT)
        self._slack = np.where(edges.rounded[kept], ROUNDED_FOUND_WITHIN, FOUND_WITHIN)[:, None]
        self._radius = float(np.hypot(points[:, 0], points[:, 1]).max())
        # Each point, then where it goes along its edge and under a small shift or turn of the part.
        swing = points[:, [1, 0, 2]] * [-1, 1, 0] / self._radius
        moves = np.broadcast_arrays(np.zeros(3), tangents[kept], np.eye(3)[0], np.eye(3)[1], swing)
        self._probes = points + STEP * np.stack(moves)

    def search(self, gradients: Gradients, pose: Floats, grid: Floats) -> Floats:
        """The best pose on a grid about this one."""
        reach = int(grid[-1].sum()) - 2
        crossings, slopes, unit = self._measure(gradients, pose, reach)
        stations = np.arange(-reach, reach + 1, dtype=np.float32)
        table = crossings.strengths @ _bell(stations[:, None] - stations, SEARCH_TOLERANCE)
        table = np.minimum(table, 1) * self._weights[:, None].astype(np.float32)
        columns = np.clip(slopes.astype(np.float32) @ grid.T + (reach + 0.5), 0, 2 * reach)
        rows = np.arange(len(table))[:, None] * table.shape[1]
        totals = table.take(rows + columns.astype(np.intp)).sum(0)
        # Where the image cannot tell, as with the turn of a round part, stay put.
        totals -= 0.02 * np.square(grid).sum(1)
        return np.asarray(pose + grid[totals.argmax()] * unit)

    def refine(self, gradients: Gradients, pose: Floats) -> Fit:
        """Gauss-Newton from a pose that is within a pixel or two."""
        crossings, slopes, unit = self._measure(gradients, pose, 3)
        step = np.zeros(3)
        for tolerance in FIT_TOLERANCES:
            gaps = crossings.offsets - (slopes @ step)[:, None]
            pulls = crossings.strengths * _bell(gaps, tolerance) * self._weights[:, None]
            stiffness = (slopes.T * pulls.sum(1)) @ slopes + 0.1 * np.eye(3)
            step += np.linalg.solve(stiffness, slopes.T @ (pulls * gaps).sum(1))
        gaps = crossings.offsets - (slopes @ step)[:, None]
        support = (crossings.strengths * _bell(gaps, SCORE_TOLERANCE)).max(1)
        found = (crossings.strengths * (np.abs(gaps) < self._slack)).max(1) > CHANCE_SUPPORT
        return Fit(
            pose + step * unit,
            score=float(max(found[self._outline].mean(), found.mean())),
            evidence=2 * float(self._weights @ (support - CHANCE_SUPPORT)),
        )

    def _measure(
        self, gradients: Gradients, pose: Floats, reach: int
    ) -> tuple[Crossings, Floats, Floats]:
        """The image's edges, and how the model's move across them with each unit of x, y and yaw.

        A unit moves the part's rim by about one pixel; its size is the third result.
        """
        world_from_rest = self._world_from_rest(pose)
        projected = self._view.project(transform(world_from_rest, self._probes))
        changes = projected[1:] - projected[0]
        normals = changes[0, :, ::-1] * [1, -1] / np.hypot(*changes[0].T)[:, None]
        pixels_per_step = float(np.hypot(*changes[1, 0]))
        slopes = np.einsum("kij,ij->ik", changes[1:], normals) / pixels_per_step
        # The probes moved along the part's own axes; the pose is in the world's.
        slopes[:, :2] = slopes[:, :2] @ world_from_rest[:2, :2].T
        unit = STEP / pixels_per_step * np.array([1, 1, 1 / self._radius])
        return gradients.crossings(projected[0], normals, reach), slopes, unit

    def _world_from_rest(self, pose: Floats) -> Floats:
        return planar(pose[0], pose[1], self._table, pose[2])


def _bell(gaps: Floats, width: float) -> Floats:
    return np.asarray(np.exp(np.square(gaps) / (-2 * width**2)))
