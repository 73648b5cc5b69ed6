"""Which way a mesh's faces look, and moving them inwards."""

import numpy as np

from cell_core.arrays import Floats
from cell_core.parts import Mesh

SAME_PLANE = 0.05
"""Of singular values: normals that differ by less than some degrees count as one."""


def normals_of(triangles: Floats) -> Floats:
    """Unit vectors, or zero for a triangle with no area."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    unit: Floats = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    return unit


def shrunk(mesh: Mesh, depth: float) -> Mesh:
    """Each vertex goes `depth` behind each of its faces, which must be wound outwards."""
    normals = normals_of(mesh.vertices[mesh.faces])
    spread, total = np.zeros((len(mesh.vertices), 3, 3)), np.zeros((len(mesh.vertices), 3))
    np.add.at(spread, mesh.faces, (normals[:, :, None] * normals[:, None])[:, None])
    np.add.at(total, mesh.faces, normals[:, None])
    outwards = (np.linalg.pinv(spread, SAME_PLANE**2) @ total[..., None])[..., 0]
    return Mesh(mesh.vertices - depth * outwards, mesh.faces)
