"""Which way a mesh's faces look, and moving them inwards."""

import numpy as np

from cell_core.arrays import Floats, Ints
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
    count = len(mesh.vertices)
    outwards, free = np.zeros((count, 3, 1)), np.broadcast_to(np.eye(3), (count, 3, 3))
    # Rims settle only the directions that the faces leave open.
    for corners, each in ((mesh.faces, normals), _rims(mesh, normals)):
        spread, total = np.zeros((count, 3, 3)), np.zeros((count, 3, 1))
        np.add.at(spread, corners, (each[:, :, None] * each[:, None])[:, None])
        np.add.at(total, corners, each[:, None, :, None])
        strengths, axes = np.linalg.eigh(free @ spread @ free)
        least = SAME_PLANE**2 * np.linalg.eigvalsh(spread)[:, -1].clip(1)
        axes *= (strengths > least[:, None])[:, None]
        along = axes.mT @ (total - spread @ outwards)
        outwards = outwards + axes @ (along / strengths.clip(SAME_PLANE**2)[..., None])
        free = free - axes @ axes.mT
    return Mesh(mesh.vertices - depth * outwards[..., 0], mesh.faces)


def _rims(mesh: Mesh, normals: Floats) -> tuple[Ints, Floats]:
    """The edges that have one face, and the way out across each, in that face's plane.

    CAD exports often leave patches unjoined. Each must also draw back from the patch round its
    corner, whose normal its vertices do not know.
    """
    edges = np.stack([mesh.faces, np.roll(mesh.faces, -1, axis=1)], axis=2).reshape(-1, 2)
    _, first, counts = np.unique(np.sort(edges), axis=0, return_index=True, return_counts=True)
    alone = first[counts == 1]
    start, end = mesh.vertices[edges[alone].T]
    across = np.cross(end - start, normals[alone // 3])
    return edges[alone], across / np.linalg.norm(across, axis=1, keepdims=True).clip(1e-30)
