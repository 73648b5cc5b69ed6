"""Turning a file's triangles into a tidy, light solid about its centre of mass. Metres."""

from dataclasses import dataclass

import numpy as np
import trimesh

from cell_core.arrays import Floats
from cell_core.errors import UserError
from cell_core.limits import MAX_PART_FACES
from cell_geometry.cad.simplify import simplified, welded
from cell_geometry.cad.surface import escapes

MIN_THICKNESS = 2e-5


@dataclass(frozen=True)
class Solid:
    mesh: trimesh.Trimesh
    volume: float
    centre: Floats
    """Of mass, in the file's frame."""
    notes: tuple[str, ...]
    """What a user should know about the file's faults."""


def make_solid(name: str, raw: trimesh.Trimesh, metres_per_unit: float) -> Solid:
    middle = raw.bounds.mean(axis=0)
    mesh = welded((raw.vertices - middle) * metres_per_unit, raw.faces)
    if len(mesh.faces) < 4 or _thickness(mesh.vertices) < MIN_THICKNESS:
        raise UserError(f"{name} is flat, with no volume. Export the part as a solid.")
    wind_outwards(mesh)
    mesh = simplified(mesh)
    if len(mesh.faces) > MAX_PART_FACES:
        raise UserError(
            f"{name} needs {len(mesh.faces):,} faces to keep its shape, and the limit is "
            f"{MAX_PART_FACES:,}. Smooth it, or export it as a closed solid with less detail."
        )

    notes = []
    if mesh.body_count > 1:
        notes.append(
            f"Its {mesh.body_count} shells (bodies or cavities) are taken as one rigid part."
        )
    if not mesh.is_watertight:
        notes.append("The surface is not closed, so the centre of mass is an estimate.")
    volume, centre = mass_properties(mesh)
    centred = trimesh.Trimesh(mesh.vertices - centre, mesh.faces, process=False)
    return Solid(centred, volume, middle * metres_per_unit + centre, tuple(notes))


def _thickness(vertices: Floats) -> float:
    _, axes = np.linalg.eigh(np.cov(vertices.T))
    return float(np.ptp(vertices @ axes[:, 0]))


def wind_outwards(mesh: trimesh.Trimesh) -> None:
    """Turn each shell so that its front is the side seen from outside.

    The sign of a shell's volume would mislead on open patches and on sealed cavities. A cavity is
    seen from nowhere, and turns with the majority.
    """
    trimesh.repair.fix_winding(mesh)  # type: ignore[no-untyped-call]
    shells = trimesh.graph.connected_component_labels(mesh.face_adjacency, len(mesh.faces))  # type: ignore[no-untyped-call]
    front = escapes(mesh, mesh.triangles_center, mesh.face_normals)
    back = escapes(mesh, mesh.triangles_center, -mesh.face_normals)
    votes = np.bincount(shells, mesh.area_faces * (front.astype(float) - back))
    inverted = np.where(votes == 0, votes.sum(), votes)[shells] < 0
    mesh.faces = np.where(inverted[:, None], mesh.faces[:, ::-1], mesh.faces)


def mass_properties(mesh: trimesh.Trimesh) -> tuple[float, Floats]:
    """Volume and centroid, as a sum of tetrahedra from a point in the middle of the part."""
    apex = mesh.convex_hull.center_mass
    corners = mesh.triangles - apex
    volumes = np.linalg.det(corners) / 6
    if volumes.sum() < 1e-3 * mesh.convex_hull.volume:  # A bare sheet encloses nothing.
        return float(mesh.area * MIN_THICKNESS), mesh.centroid
    return float(volumes.sum()), apex + volumes @ corners.sum(axis=1) / 4 / volumes.sum()
