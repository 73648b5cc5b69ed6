"""A tray as convex columns, since Bullet lets parts sink through a mesh of bare triangles."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import shapely

from cell_core.arrays import Floats, Ints
from cell_core.parts import Mesh

UPWARDS = 0.05
"""The least z of a face's normal for it to be seen from above. A tray may tilt by 0.035."""
LEVEL = 0.99
SAME_PLANE = 0.05
"""Of singular values: normals that differ by less than some degrees count as one."""


class Columns(NamedTuple):
    level: list[Floats]
    sloping: list[Floats]


def columns(mesh: Mesh, margin: float) -> Columns:
    """The corners of one under each face that looks up. Padded by `margin`, they are the solid.

    What lies under an overhang is filled.
    """
    corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    shrunk = mesh.vertices + _inwards(mesh, normals) * margin
    planes = defaultdict(list)
    for face, normal in zip(mesh.faces, normals, strict=True):
        if normal[2] > UPWARDS:
            plane = (*normal.round(3), round(normal @ mesh.vertices[face[0]], 5))
            planes[plane].append(face)
    found, bottom = Columns([], []), shrunk[:, 2].min() - margin
    for (_, _, upwards, _), faces in planes.items():
        for top in (shrunk[patch] for patch in _merged(mesh, np.array(faces))):
            column = np.vstack([top, np.c_[top[:, :2], np.full(len(top), bottom)]])
            (found.level if upwards > LEVEL else found.sloping).append(column)
    return found


def _inwards(mesh: Mesh, normals: Floats) -> Floats:
    """For each vertex, the step that takes it one unit behind each of its faces."""
    spread, total = np.zeros((len(mesh.vertices), 3, 3)), np.zeros((len(mesh.vertices), 3))
    np.add.at(spread, mesh.faces, (normals[:, :, None] * normals[:, None])[:, None])
    np.add.at(total, mesh.faces, normals[:, None])
    steps: Floats = -(np.linalg.pinv(spread, SAME_PLANE**2) @ total[..., None])[..., 0]
    return steps


def _merged(mesh: Mesh, faces: Ints) -> list[Ints]:
    """The vertices of each convex patch of these faces, and of the other faces one by one."""
    outlines = shapely.polygons(mesh.vertices[faces][..., :2])
    tops = []
    for patch in shapely.get_parts(shapely.union_all(outlines)):
        own = faces[shapely.intersects(patch, shapely.centroid(outlines))]
        tops += [np.unique(own)] if patch.area > 0.9999 * patch.convex_hull.area else list(own)
    return tops
