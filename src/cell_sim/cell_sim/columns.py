"""A solid as convex columns, since Bullet lets parts sink through a mesh of bare triangles."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from cell_core.arrays import Floats, Ints
from cell_core.parts import Mesh
from cell_geometry.faces import normals_of, shrunk

UPWARDS = 0.05
"""The least z of a face's normal for it to be seen from above. A tray may tilt by 0.035."""
LEVEL = 0.99
SLIVER = 0.0003
"""Where a tilted overhang's top is not quite over its underside, m. No wall stands there."""


class Columns(NamedTuple):
    level: list[Floats]
    sloping: list[Floats]


class _Face(NamedTuple):
    """Flat, and not upright."""

    outline: shapely.Geometry
    plane: Floats
    """Its height is this times (x, y, 1)."""

    def over(self, points: Floats) -> Floats:
        return np.column_stack([points, points @ self.plane[:2] + self.plane[2]])


def columns(mesh: Mesh, margin: float) -> Columns:
    """The corners of one under each face that looks up. Padded by `margin`, they are the solid."""
    inner = shrunk(mesh, margin).vertices
    undersides = [_face(inner[faces]) for _, faces in _planes(mesh, -1)]
    lowest = inner[:, 2].argmin()
    # The base holds the lowest corner, and columns go on through it to one level.
    overhangs = [face for face in undersides if _above(face, inner[lowest]) > SLIVER]
    found, bottom = Columns([], []), _Face(None, np.array([0, 0, inner[lowest, 2] - margin]))
    for upwards, faces in _planes(mesh, 1):
        kind = found.level if upwards > LEVEL else found.sloping
        top = _face(inner[faces])
        if stands := _stands(top, overhangs, bottom):
            kind += [np.vstack([top.over(xy), floor.over(xy)]) for xy, floor in stands]
        else:
            for corners in (inner[patch] for patch in _merged(mesh, faces)):
                kind.append(np.vstack([corners, bottom.over(corners[:, :2])]))
    return found


def _planes(mesh: Mesh, sign: int) -> Iterator[tuple[float, Ints]]:
    """The faces of each plane that looks up, or down, and how nearly level it is."""
    planes = defaultdict(list)
    for face, normal in zip(mesh.faces, normals_of(mesh.vertices[mesh.faces]), strict=True):
        if sign * normal[2] > UPWARDS:
            planes[(*normal.round(3), round(normal @ mesh.vertices[face[0]], 5))].append(face)
    for (_, _, upwards, _), faces in planes.items():
        yield sign * upwards, np.array(faces)


def _face(triangles: Floats) -> _Face:
    corners = triangles.reshape(-1, 3)
    plane = np.linalg.lstsq(np.c_[corners[:, :2], np.ones(len(corners))], corners[:, 2])[0]
    return _Face(shapely.union_all(shapely.make_valid(shapely.polygons(triangles[..., :2]))), plane)


def _above(face: _Face, point: Floats) -> float:
    """By how much the face's plane passes over a point, or its highest corner if it is steep."""
    if np.hypot(*face.plane[:2]) > UPWARDS:
        return float(face.over(shapely.get_coordinates(face.outline))[:, 2].max() - point[2])
    return float(face.over(point[None, :2])[0, 2] - point[2])


def _stands(top: _Face, overhangs: list[_Face], bottom: _Face) -> list[tuple[Floats, _Face]]:
    """Convex parts of a top's outline, each with the face under it. None if nothing overhangs."""
    under = []
    for face in overhangs:
        if shapely.area(shared := top.outline & face.outline) > SLIVER**2:
            spot = shapely.get_coordinates(shared.point_on_surface())
            if (height := face.over(spot)[0, 2]) < top.over(spot)[0, 2]:
                under.append((height, face))
    if not under:
        return []
    left, stands = top.outline, []
    for _, face in sorted(under, key=lambda each: -each[0]):
        stands += [(xy, face) for xy in _convex_parts(left & face.outline)]
        left -= face.outline
    left = left.buffer(-SLIVER, join_style="mitre").buffer(SLIVER, join_style="mitre")
    return stands + [(xy, bottom) for xy in _convex_parts(left)]


def _convex_parts(area: shapely.Geometry) -> Iterator[Floats]:
    for patch in shapely.get_parts(area):
        if patch.area > 0:
            whole = _is_convex(patch)
            parts = patch if whole else shapely.constrained_delaunay_triangles(patch)
            yield from map(shapely.get_coordinates, shapely.get_parts(parts))


def _merged(mesh: Mesh, faces: Ints) -> list[Ints]:
    """The vertices of each convex patch of these faces, and of the other faces one by one."""
    outlines = shapely.polygons(mesh.vertices[faces][..., :2])
    tops = []
    for patch in shapely.get_parts(shapely.union_all(outlines)):
        own = faces[shapely.intersects(patch, shapely.centroid(outlines))]
        tops += [np.unique(own)] if _is_convex(patch) else list(own)
    return tops


def _is_convex(patch: shapely.Geometry) -> bool:
    return bool(patch.area > 0.9999 * patch.convex_hull.area)
