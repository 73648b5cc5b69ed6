"""The edges of a mesh that a camera can see: its outline, its steps and its creases."""

import math
from dataclasses import dataclass

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from cell_core.arrays import Floats, Mask
from cell_core.parts import Mesh

CREASE_ANGLE = math.radians(35)
FLAT_ANGLE = math.radians(0.5)
# Shares of the mesh's diagonal.
SAMPLE_SPACING = 1 / 90
RAY_OFFSET = 1 / 500
EXTREME_DIRECTIONS = 300


@dataclass(frozen=True, eq=False)
class EdgePoints:
    points: Floats
    tangents: Floats
    outline: Mask
    """True where the background lies on one side of the edge."""
    rounded: Mask
    """True where the surface curves out of sight, with no crease."""


class EdgeModel:
    """Points spread evenly along a mesh's edges, in the mesh's frame."""

    def __init__(self, mesh: Mesh) -> None:
        corners = mesh.vertices[mesh.faces]
        normals = _unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        diagonal = float(np.linalg.norm(np.ptp(mesh.vertices, axis=0)))

        # An edge's first and last face. On the rim of an open mesh they are the same one.
        sides = np.sort(mesh.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), 1).astype(np.int64)
        keys = sides[:, 0] * len(mesh.vertices) + sides[:, 1]
        first = np.unique(keys, return_index=True)[1]
        last = len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]
        left, right = normals[first // 3], normals[last // 3]
        cosines = (left * right).sum(1)
        start, end = mesh.vertices[sides[first]].transpose(1, 0, 2)

        lengths = np.linalg.norm(end - start, axis=1) * (cosines < math.cos(FLAT_ANGLE))
        reach = np.cumsum(lengths)
        stations = np.arange(0.5, reach[-1] / diagonal / SAMPLE_SPACING) * diagonal * SAMPLE_SPACING
        edge = np.searchsorted(reach, stations)
        self._tangents = _unit((end - start)[edge])
        self._points = end[edge] - self._tangents * (reach[edge] - stations)[:, None]
        self._left, self._right = left[edge], right[edge]
        self._crease = cosines[edge] < math.cos(CREASE_ANGLE)
        # Rays start just outside the surface, or they would hit the edge's own faces.
        self._outside = self._points + _unit(self._left + self._right) * diagonal * RAY_OFFSET

        self._scene = EmbreeScene()
        TriangleMesh(self._scene, mesh.vertices.astype(np.float32), mesh.faces.astype(np.int32))

    def seen_from(self, eye: Floats) -> EdgePoints:
        to_eye = eye - self._points
        left = np.einsum("ij,ij->i", self._left, to_eye) > 0
        right = np.einsum("ij,ij->i", self._right, to_eye) > 0
        contour = left != right
        index = np.flatnonzero(contour | (self._crease & left))
        index = index[self._clear(self._outside[index], to_eye[index])]
        outline = contour[index]
        outline[outline] = self._clear(self._outside[index[outline]], -to_eye[index[outline]])
        return EdgePoints(self._points[index], self._tangents[index], outline, ~self._crease[index])

    def _clear(self, origins: Floats, directions: Floats) -> Mask:
        hits = self._scene.run(origins.astype(np.float32), directions.astype(np.float32))
        return np.asarray(hits < 0)


def extreme_points(mesh: Mesh) -> Floats:
    """A few vertices that have the mesh's bounding box from any side, to a fraction of a pixel."""
    directions = np.random.default_rng(0).normal(size=(3, EXTREME_DIRECTIONS))
    return np.asarray(mesh.vertices[np.unique((mesh.vertices @ directions).argmax(0))])


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30))
