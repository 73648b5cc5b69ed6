"""Turning a file's triangles into a tidy, light solid about its centre of mass. Metres."""

from dataclasses import dataclass

import fast_simplification
import numpy as np
import trimesh

from cell_core.arrays import Floats, Ints
from cell_core.errors import UserError
from cell_geometry.cad.surface import escapes, sample, strays

FACE_BUDGET = 6000
SHAPE_TOLERANCE = 1e-4
MIN_THICKNESS = 2e-5
MERGE_DIGITS = 7
"""Vertices that agree to this many decimals of a metre are one."""


@dataclass(frozen=True)
class Solid:
    mesh: trimesh.Trimesh
    volume: float
    notes: tuple[str, ...]
    """What a user should know about the file's faults."""


def make_solid(name: str, raw: trimesh.Trimesh, metres_per_unit: float) -> Solid:
    mesh = _welded((raw.vertices - raw.bounds.mean(axis=0)) * metres_per_unit, raw.faces)
    if len(mesh.faces) < 4 or _thickness(mesh.vertices) < MIN_THICKNESS:
        raise UserError(f"{name} is flat, with no volume. Export the part as a solid.")
    mesh = _simplified(mesh)
    _wind_outwards(mesh)

    notes = []
    if mesh.body_count > 1:
        notes.append(
            f"Its {mesh.body_count} shells (bodies or cavities) are taken as one rigid part."
        )
    if not mesh.is_watertight:
        notes.append("The surface is not closed, so the centre of mass is an estimate.")
    volume, centre = _mass_properties(mesh)
    return Solid(
        trimesh.Trimesh(mesh.vertices - centre, mesh.faces, process=False), volume, tuple(notes)
    )


def _welded(vertices: Floats, faces: Ints) -> trimesh.Trimesh:
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    mesh.merge_vertices(digits_vertex=MERGE_DIGITS)
    three_corners = (mesh.faces != np.roll(mesh.faces, 1, axis=1)).all(axis=1)
    mesh.update_faces(three_corners & mesh.unique_faces())
    mesh.remove_unreferenced_vertices()
    return mesh


def _thickness(vertices: Floats) -> float:
    _, axes = np.linalg.eigh(np.cov(vertices.T))
    return float(np.ptp(vertices @ axes[:, 0]))


def _simplified(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """The lightest of a doubling series of meshes that keeps the shape."""
    budget = FACE_BUDGET
    while budget < len(mesh.faces):
        # The library's error thresholds are absolute, and suit millimetres.
        vertices, faces = fast_simplification.simplify(
            mesh.vertices * 1000, mesh.faces, target_count=budget
        )
        light = _welded(vertices / 1000, faces)
        if _lies_on(light, mesh) and _lies_on(mesh, light):
            return light
        budget *= 2
    return mesh


def _lies_on(mesh: trimesh.Trimesh, other: trimesh.Trimesh) -> bool:
    return bool(strays(other, *sample(mesh, 20_000), SHAPE_TOLERANCE).mean() < 1e-3)


def _wind_outwards(mesh: trimesh.Trimesh) -> None:
    """Turn each shell so that its front is the side seen from outside.

    The sign of a shell's volume would mislead on open patches and on sealed cavities. A cavity is
    seen from nowhere, and turns with the majority.
    """
    trimesh.repair.fix_winding(mesh)
    shells = trimesh.graph.connected_component_labels(mesh.face_adjacency, len(mesh.faces))
    front = escapes(mesh, mesh.triangles_center, mesh.face_normals)
    back = escapes(mesh, mesh.triangles_center, -mesh.face_normals)
    votes = np.bincount(shells, mesh.area_faces * (front.astype(float) - back))
    inverted = np.where(votes == 0, votes.sum(), votes)[shells] < 0
    mesh.faces = np.where(inverted[:, None], mesh.faces[:, ::-1], mesh.faces)


def _mass_properties(mesh: trimesh.Trimesh) -> tuple[float, Floats]:
    """Volume and centroid, as a sum of tetrahedra from a point in the middle of the part."""
    apex = mesh.convex_hull.center_mass
    corners = mesh.triangles - apex
    volumes = np.linalg.det(corners) / 6
    if volumes.sum() < 1e-3 * mesh.convex_hull.volume:  # A bare sheet encloses nothing.
        return float(mesh.area * MIN_THICKNESS), mesh.centroid
    return float(volumes.sum()), apex + volumes @ corners.sum(axis=1) / 4 / volumes.sum()
