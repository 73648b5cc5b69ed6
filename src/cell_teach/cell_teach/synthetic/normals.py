"""Normals that round a mesh's facets off, and keep its edges sharp."""

import math

import numpy as np

from cell_core.arrays import Floats, Ints
from cell_core.parts import Mesh

# A cylinder of twelve facets is meant to be round, and a chamfer of 45 degrees to be an edge.
CREASE = math.radians(33)
# Of a vertex's faces, only so many of the largest are looked at. A fan may have thousands.
MAX_NEIGHBOURS = 24


def with_normals(mesh: Mesh) -> tuple[Floats, Ints]:
    """Rows of position and unit normal, and faces that index them.

    A corner's normal is the mean, by area, of the faces at its vertex that lie much as its own.
    """
    triangles = mesh.vertices[mesh.faces]
    weighted = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(weighted, axis=1)
    own = np.repeat(weighted / np.maximum(areas, 1e-30)[:, None], 3, 0)
    vertices, areas = mesh.faces.ravel(), np.repeat(areas, 3)

    by_vertex = np.lexsort([-areas, vertices])
    counts = np.bincount(vertices)
    first = (np.cumsum(counts) - counts)[vertices]
    sums = 1e-6 * areas[:, None] * own
    for rank in range(min(int(counts.max()), MAX_NEIGHBOURS)):
        corners = np.flatnonzero(counts[vertices] > rank)
        others = by_vertex[first[corners] + rank]
        alike = (own[corners] * own[others]).sum(1) > math.cos(CREASE)
        sums[corners] += (alike * areas[others])[:, None] * own[others]
    normals = sums / np.maximum(np.linalg.norm(sums, axis=1), 1e-30)[:, None]
    rows = np.hstack([triangles.reshape(-1, 3), normals.round(3)])
    distinct, indices = np.unique(rows, axis=0, return_inverse=True)
    return distinct, indices.reshape(-1, 3)
