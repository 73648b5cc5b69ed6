"""Triangles with a normal at each corner, which is what TinyRenderer draws."""

import math
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats, Ints
from cell_core.parts import Mesh
from cell_sim.bullet import Client, visual_mesh
from cell_sim.surfaces import Colour

CREASE = math.radians(28)
"""Faces that meet at a sharper angle keep their own normals."""
MAX_FACES = 43_000
"""PyBullet takes 131,072 vertices in one shape."""
FINEST_CELL = 0.0001


@dataclass(frozen=True, eq=False)
class Skin:
    corners: Floats
    """Faces x 3 x 3."""
    normals: Floats

    def upload(self, client: Client, colour: Colour) -> int:
        """A visual shape."""
        skin, cell = self, FINEST_CELL
        while len(skin.corners) > MAX_FACES:
            corners, kept = cluster(self.corners, cell)
            skin, cell = Skin(corners[kept], self.normals[kept]), cell * 1.5
        return visual_mesh(client, skin.corners.reshape(-1, 3), skin.normals.reshape(-1, 3), colour)


def skin_of(mesh: Mesh) -> Skin:
    return skin_over(mesh.vertices[mesh.faces])


def skin_over(corners: Floats) -> Skin:
    """Flat faces shade flat and curved ones smoothly."""
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    real = np.linalg.norm(areas, axis=1) > 1e-14
    corners, areas = corners[real], areas[real]
    units = areas / np.linalg.norm(areas, axis=1, keepdims=True)

    # Pair every corner with each corner at the same point.
    point = _cells(corners, 1e-7)
    order, counts = np.argsort(point, kind="stable"), np.bincount(point)
    mine = np.repeat(np.arange(len(point)), counts[point])
    rank = np.arange(len(mine)) - np.repeat(np.cumsum(counts[point]) - counts[point], counts[point])
    theirs = order[(np.cumsum(counts) - counts)[point[mine]] + rank]
    smooth = np.einsum("ij,ij->i", units[mine // 3], units[theirs // 3]) > math.cos(CREASE)
    # Weighting by area keeps a large flat face flat where it runs into a fillet.
    normals = _sums(mine[smooth], areas[theirs[smooth] // 3])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return Skin(corners, normals.reshape(-1, 3, 3))


def box_skin(size: Floats) -> Skin:
    """Centred on the origin."""
    signs = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    quads = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    faces = np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return skin_of(Mesh(signs * size / 2, faces))


def cluster(corners: Floats, cell: float) -> tuple[Floats, Ints]:
    """Merge the corners in each cell of a grid. Gives them, and the faces that keep an area."""
    groups = _cells(corners, cell)
    means = _sums(groups, corners.reshape(-1, 3)) / np.bincount(groups)[:, None]
    faces = groups.reshape(-1, 3)
    return means[faces], np.flatnonzero((faces != np.roll(faces, 1, axis=1)).all(1))


def _cells(corners: Floats, cell: float) -> Ints:
    """For each corner, the number of its cell among the occupied ones."""
    grid = np.round(corners.reshape(-1, 3) / cell).astype(np.int64)
    order = np.lexsort(grid.T)
    numbers = np.empty(len(grid), np.int64)
    numbers[order] = np.append(0, np.cumsum(np.diff(grid[order], axis=0).any(1)))
    return numbers


def _sums(groups: Ints, vectors: Floats) -> Floats:
    return np.column_stack([np.bincount(groups, vectors[:, axis]) for axis in range(3)])
