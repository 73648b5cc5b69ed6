"""Lighter meshes of the same shape, for rendering and matching on a processor. Metres."""

from collections.abc import Iterator

import fast_simplification
import manifold3d
import numpy as np
import trimesh

from cell_core.arrays import Floats, Ints
from cell_geometry.cad.surface import sample, strays

FACE_BUDGET = 6000
SHAPE_TOLERANCE = 1e-4
MERGE_DIGITS = 7
"""Vertices that agree to this many decimals of a metre are one."""


def welded(vertices: Floats, faces: Ints) -> trimesh.Trimesh:
    """With shared corners merged, and collapsed or repeated faces removed."""
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    mesh.merge_vertices(digits_vertex=MERGE_DIGITS)
    three_corners = (mesh.faces != np.roll(mesh.faces, 1, axis=1)).all(axis=1)
    mesh.update_faces(three_corners & mesh.unique_faces())
    mesh.remove_unreferenced_vertices()
    return mesh


def simplified(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """Within the face budget if the shape allows, and otherwise as light as it does allow."""
    if len(mesh.faces) <= FACE_BUDGET:
        return mesh
    best = mesh
    for light in _candidates(mesh):
        if (
            0 < len(light.faces) < len(best.faces)
            and _lies_on(light, mesh)
            and _lies_on(mesh, light)
        ):
            best = light
            if len(best.faces) <= FACE_BUDGET:
                break
    return best


def _candidates(mesh: trimesh.Trimesh) -> Iterator[trimesh.Trimesh]:
    """Manifold bounds its error and keeps edges sharp, but only takes closed surfaces."""
    if mesh.is_watertight and mesh.is_winding_consistent:
        solid = manifold3d.Manifold(
            manifold3d.Mesh64(np.array(mesh.vertices), np.array(mesh.faces, np.uint64))
        )
        for share in (0.2, 0.5, 0.8):
            light = solid.simplify(share * SHAPE_TOLERANCE).to_mesh64()
            yield welded(np.array(light.vert_properties), np.array(light.tri_verts, int))
    # These error thresholds are absolute and suit millimetres. The library's default
    # aggressiveness of 7 tears machined parts apart when it cannot reach its target.
    for aggressiveness in (2, 3, 4):
        vertices, faces = fast_simplification.simplify(
            mesh.vertices * 1000, mesh.faces, target_count=FACE_BUDGET, agg=aggressiveness
        )
        yield welded(vertices / 1000, faces)


def _lies_on(mesh: trimesh.Trimesh, other: trimesh.Trimesh) -> bool:
    return bool(strays(other, *sample(mesh, 20_000), SHAPE_TOLERANCE).mean() < 1e-3)
