"""Ray and distance queries on a mesh."""

import numpy as np
import trimesh

from cell_core.arrays import Floats, Ints, Mask

# Lifts a ray's origin off the face that it starts on, in metres.
LIFT = 1e-5


def cast(mesh: trimesh.Trimesh, origins: Floats, directions: Floats) -> tuple[Floats, Ints]:
    """The distance to the first face along each unit direction, and that face; or inf and -1."""
    directions = np.broadcast_to(directions, origins.shape)
    faces = mesh.ray.intersects_first(origins, directions)
    normals = mesh.face_normals[faces]
    ahead = np.einsum("ij,ij->i", mesh.triangles[faces, 0] - origins, normals)
    closing = np.einsum("ij,ij->i", directions, normals)
    hit = (faces >= 0) & (np.abs(closing) > 1e-9)
    distances = np.divide(ahead, closing, out=np.full(len(faces), np.inf), where=hit)
    return distances, np.where(hit, faces, -1)


def sample(mesh: trimesh.Trimesh, count: int) -> tuple[Floats, Floats]:
    """Points spread by area and their normals, the same on every call."""
    points, faces = trimesh.sample.sample_surface(mesh, count, seed=0)[:2]
    return points, mesh.face_normals[faces]


def escapes(mesh: trimesh.Trimesh, points: Floats, directions: Floats) -> Mask:
    """Which points of the surface can be seen from far off in the given directions."""
    return cast(mesh, points + LIFT * directions, directions)[1] < 0


def strays(mesh: trimesh.Trimesh, points: Floats, normals: Floats, tolerance: float) -> Mask:
    """Which points of another surface have no face of the mesh within the tolerance.

    One ray along the normal settles nearly every point, far faster than a nearest-point query.
    Those just beyond an edge then look sideways, from a little below their own surface.
    """
    stray = cast(mesh, points + tolerance * normals, -normals)[0] > 2 * tolerance
    least_aligned_axis = np.eye(3)[np.abs(normals).argmin(axis=1)]
    first = trimesh.unitize(np.cross(normals, least_aligned_axis))
    second = np.cross(normals, first)
    sunk = points - tolerance / 4 * normals
    for angle in np.arange(6) * np.pi / 3:
        if not stray.any():
            break
        sideways = np.cos(angle) * first[stray] + np.sin(angle) * second[stray]
        stray[stray] = cast(mesh, sunk[stray], sideways)[0] > tolerance
    return stray


def beyond(triangles: Floats, normal: Floats, offset: float) -> Floats:
    """What is left of triangles, (n, 3, 3), on the side of a plane that its normal points to."""
    if not len(triangles):
        return triangles
    vertices = triangles.reshape(-1, 3)
    faces = np.arange(len(vertices)).reshape(-1, 3)
    kept = trimesh.intersections.slice_faces_plane(vertices, faces, normal, offset * normal)  # type: ignore[no-untyped-call]
    return np.asarray(kept[0][kept[1]])
