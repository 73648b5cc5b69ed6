"""Which of its resting poses a dropped part has come to, and at what yaw.

A part lists one pose for all the faces that look alike, so the face that it lies on is matched to
that pose by a turn that carries its surface onto itself.
"""

import math
from functools import cached_property

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from cell_core.arrays import Floats
from cell_core.parts import Part, RestingPose
from cell_core.poses import planar, transform
from cell_geometry.cad.surface import sample, strays
from cell_geometry.cad.symmetry import MAX_HIDDEN_SHARE, TOLERANCE_PER_RADIUS

# A simplified hull rests within this of the true one's face.
MAX_LEAN = math.radians(12)
SAMPLES = 2000
HEADINGS = np.radians(np.arange(360))
_ROLLS = (np.arange(360) - np.arange(360)[:, None]) % 360


class RestingFinder:
    def __init__(self, part: Part) -> None:
        self._part = part
        hull = ConvexHull(part.mesh.vertices)
        self._hull = part.mesh.vertices[hull.vertices]
        self._radius = float(np.linalg.norm(self._hull, axis=1).max())
        self._tolerance = TOLERANCE_PER_RADIUS * self._radius
        planes = hull.equations[np.unique(hull.equations.round(5), axis=0, return_index=True)[1]]
        self._ups, self._heights = -planes[:, :3], -planes[:, 3]
        self._matches: dict[int, tuple[int, Floats] | None] = {}

    def find(self, world_from_mesh: Floats) -> tuple[int, Floats, Floats] | None:
        """The pose's index, the resting frame from the mesh, and the world from that frame.

        None for a part that leans on something, or lies in a pose too rare to be listed.
        """
        near = np.flatnonzero(self._ups @ world_from_mesh[2, :3] > math.cos(MAX_LEAN))
        if len(near) == 0:
            return None
        face = int(near[self._heights[near].argmin()])
        if world_from_mesh[2, 3] > self._heights[face] + 2 * self._tolerance:
            return None
        if face not in self._matches:
            self._matches[face] = self._match(self._ups[face])
        if (match := self._matches[face]) is None:
            return None
        index, rest_from_mesh = match
        turn = world_from_mesh[:3, :3] @ rest_from_mesh[:3, :3].T
        yaw = math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
        x, y, _ = world_from_mesh[:3, 3] - transform(planar(0, 0, 0, yaw), rest_from_mesh[:3, 3])
        return index, rest_from_mesh, planar(x, y, 0, yaw)

    def _match(self, up: Floats) -> tuple[int, Floats] | None:
        poses = self._part.resting_poses
        for index, pose in enumerate(poses):
            if pose.rest_from_mesh[2, :3] @ up > math.cos(1e-3):
                return index, pose.rest_from_mesh
        level = np.asarray(trimesh.geometry.align_vectors(up, [0, 0, 1]))  # type: ignore[no-untyped-call]
        guesses = [
            (index, pose, planar(0, 0, 0, yaw) @ level)
            for index, pose in enumerate(poses)
            if abs(np.ptp(self._hull @ up) - pose.height) < 2 * self._tolerance
            for yaw in self._fitting_yaws(level, pose)
        ]
        misfits = [self._stray_share(pose, frame) for _, pose, frame in guesses]
        if min(misfits, default=1.0) > 2 * MAX_HIDDEN_SHARE:
            return None
        index, pose, frame = guesses[int(np.argmin(misfits))]
        frame[:3, 3] = *pose.rest_from_mesh[:2, 3], -(self._hull @ up).min()
        return index, frame

    def _fitting_yaws(self, level: Floats, pose: RestingPose) -> Floats:
        """Those at which the outline from above is the pose's, the best first."""
        directions = np.array([np.cos(HEADINGS), np.sin(HEADINGS)])
        own, wanted = (
            (self._hull @ frame[:2, :3].T @ directions).max(0)
            for frame in (level, pose.rest_from_mesh)
        )
        misfit = np.abs(own[_ROLLS] - wanted).max(1)
        fitting = np.argsort(misfit, kind="stable")[: np.sum(misfit < 2 * self._tolerance)]
        yaws: Floats = HEADINGS[fitting if pose.symmetry else fitting[:1]]
        return yaws

    def _stray_share(self, pose: RestingPose, frame: Floats) -> float:
        mesh, points, normals = self._surface
        turn = frame[:3, :3].T @ pose.rest_from_mesh[:3, :3]
        return float(strays(mesh, points @ turn, normals @ turn, self._tolerance).mean())

    @cached_property
    def _surface(self) -> tuple[trimesh.Trimesh, Floats, Floats]:
        mesh = trimesh.Trimesh(self._part.mesh.vertices, self._part.mesh.faces, process=False)
        return mesh, *sample(mesh, SAMPLES)
