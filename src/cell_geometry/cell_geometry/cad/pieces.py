"""Convex pieces that stand in for a part in a physics engine.

Each piece is the hull of what lies in one box, so the part's outer faces stay exact and only its
hollows are filled in. The box that wastes most is split until little is wasted. Unlike a search
over all planes (CoACD), this takes a bounded time on round holes and needs no closed surface.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, QhullError

from cell_core.arrays import Floats, Mask
from cell_core.config import ToolConfig
from cell_core.parts import Grasp, RestingPose
from cell_core.poses import invert, planar, transform
from cell_geometry.attachments import finger_boxes
from cell_geometry.cad.surface import LIFT, beyond, cast

MAX_PIECES = 16
TOLERATED_WASTE = 0.03
"""Filled-in hollows, as a share of the hull's volume."""
PROBES = 10_000
PAD_TOLERANCE = 0.0002
WALLS_PER_AXIS = 4
MIN_SIDE = 0.001
SKEW = trimesh.unitize([0.31, 0.47, 0.83])
"""A direction that runs along no face of a machined part."""


@dataclass(frozen=True, eq=False)
class _Piece:
    box: Floats
    """Lower and upper corner."""
    triangles: Floats
    hull: ConvexHull


def convex_pieces(mesh: trimesh.Trimesh, poses: Sequence[RestingPose]) -> tuple[Floats, ...]:
    """In the mesh's frame. The cuts follow the axes of the pose that fits the smallest box."""
    squarest = min(poses, key=lambda pose: np.ptp(pose.footprint, axis=0).prod() * pose.height)
    square_from_mesh = squarest.rest_from_mesh
    mesh = mesh.copy().apply_transform(square_from_mesh)
    pieces = [_Piece(mesh.bounds, mesh.triangles, ConvexHull(mesh.vertices))]
    scatter = np.random.default_rng(0).random((PROBES, 3))
    probes = _within(pieces[0].hull, mesh.bounds[0] + scatter * mesh.extents)
    air = probes[~_inside(mesh, probes)]

    while len(pieces) < MAX_PIECES:
        waste = [_within(piece.hull, air) for piece in pieces]
        if sum(map(len, waste)) <= TOLERATED_WASTE * len(probes):
            break
        worst = int(np.argmax([len(points) for points in waste]))
        splits = [_split(mesh, pieces[worst], *cut) for cut in _cuts(pieces[worst], waste[worst])]
        splits = [halves for halves in splits if halves]
        if not splits:
            break
        # No single cut opens a closed hole. The first, through its middle, lets the next ones in.
        volumes = [sum(half.hull.volume for half in halves) for halves in splits]
        volumes[0] -= 0.1 * len(waste[worst]) / PROBES * np.prod(mesh.extents)
        pieces[worst : worst + 1] = splits[int(np.argmin(volumes))]
    back = invert(square_from_mesh)
    return tuple(transform(back, piece.hull.points[piece.hull.vertices]) for piece in pieces)


def without_buried_grasps(
    pose: RestingPose, pieces: Sequence[Floats], tool: ToolConfig
) -> RestingPose:
    """Pinned grasps stay."""
    if pose.pinned or not pieces:
        return pose
    yaws = np.linspace(0, math.tau, pose.symmetry or 8, endpoint=False)
    frames = [planar(0, 0, 0, yaw) @ pose.rest_from_mesh for yaw in yaws]
    return replace(pose, grasps=Filling(pieces, tool).without_buried(pose.grasps, frames))


class Filling:
    """A grasp in a filled-in hollow cannot be rehearsed: the simulated fingers would stop short."""

    def __init__(self, pieces: Sequence[Floats], tool: ToolConfig) -> None:
        self._hulls, self._tool = [ConvexHull(piece) for piece in pieces], tool
        self._corners = np.vstack(pieces)

    def without_buried(
        self, grasps: Sequence[Grasp], frames: Sequence[Floats]
    ) -> tuple[Grasp, ...]:
        """Unless there are no others. `frames` take the mesh to wherever the grasps may find it."""
        top = transform(frames[0], self._corners)[:, 2].max()

        def buried(grasp: Grasp) -> bool:
            gap, rise = grasp.width / 2 + PAD_TOLERANCE, np.linspace(0, grasp.z - top, 16)
            grids = [
                np.meshgrid(side * gap, side * np.linspace(boxes[0, 0, 1], boxes[0, 1, 1], 9), rise)
                for side, boxes in zip((1, -1), finger_boxes(self._tool), strict=True)
            ]
            pads = transform(grasp.rest_from_tool, np.stack(grids, axis=1).reshape(3, -1).T)
            points = np.vstack([transform(invert(frame), pads) for frame in frames])
            return any(len(_within(hull, points)) for hull in self._hulls)

        return tuple(grasp for grasp in grasps if not buried(grasp)) or tuple(grasps)


def _cuts(piece: _Piece, waste: Floats) -> Iterator[tuple[int, float]]:
    """Axes and positions: through the hollow, beside it, and along the largest walls."""
    spread = waste.std(axis=0) * np.ptp(piece.hull.points, axis=0)
    for axis in np.argsort(-spread):
        yield from ((axis, at) for at in np.quantile(waste[:, axis], [0.5, 0.15, 0.85]))
    areas = trimesh.triangles.cross(piece.triangles)
    for axis in range(3):
        square = np.abs(areas[:, axis]) > 0.9999 * np.linalg.norm(areas, axis=1)
        # Just off the wall, so that it falls wholly on its own side.
        at = piece.triangles[square, 0, axis] + LIFT * np.sign(areas[square, axis])
        walls, wall_of = np.unique(at.round(6), return_inverse=True)
        sizes = np.bincount(wall_of, np.abs(areas[square, axis]))
        yield from ((axis, at) for at in walls[np.argsort(-sizes)[:WALLS_PER_AXIS]])


def _split(mesh: trimesh.Trimesh, piece: _Piece, axis: int, at: float) -> list[_Piece]:
    """The two halves, or none if either would be a sliver."""
    if not piece.hull.min_bound[axis] + MIN_SIDE < at < piece.hull.max_bound[axis] - MIN_SIDE:
        return []
    halves = []
    for bound, sign in enumerate((1, -1)):
        box = piece.box.copy()
        box[bound, axis] = at
        triangles = beyond(piece.triangles, sign * np.eye(3)[axis], sign * at)
        corners = np.array(list(itertools.product(*box.T)))
        points = np.vstack([triangles.reshape(-1, 3), corners[_inside(mesh, corners)]])
        try:
            halves.append(_Piece(box, triangles, ConvexHull(np.unique(points, axis=0))))
        except (QhullError, ValueError):  # Flat or empty.
            return []
    return halves


def _within(hull: ConvexHull, points: Floats) -> Floats:
    planes = hull.equations
    within: Floats = points[(points @ planes[:, :3].T + planes[:, 3] <= 0).all(axis=1)]
    return within


def _inside(mesh: trimesh.Trimesh, points: Floats) -> Mask:
    """From inside a solid, the first thing in sight is the back of a face."""
    faces = cast(mesh, points, SKEW)[1]
    inside: Mask = (faces >= 0) & (mesh.face_normals[faces] @ SKEW > 0)
    return inside
