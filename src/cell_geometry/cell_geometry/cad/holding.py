"""What any grasp of one part must respect: its weight, its grip force, its faces not to touch."""

import functools
import math

import numpy as np
import trimesh

from cell_core.arrays import Floats
from cell_core.config import CellConfig, PartConfig
from cell_core.config.parts import Faces
from cell_core.errors import UserError
from cell_core.parts import Part, RestingPose
from cell_core.poses import planar, transform
from cell_geometry.cad.likeness import Likeness
from cell_geometry.cad.solid import mass_properties
from cell_geometry.cad.squeeze import MARGIN, MIN_DEPTH
from cell_geometry.cad.surface import beyond
from cell_geometry.faces import normals_of
from cell_geometry.tool_shape import free_length

FACING = math.cos(math.radians(10))
SLACK = 0.00015
"""A face this near a bound lies on it, m."""
ROUND = 36
"""Copies of a face that stand for all of them on a round part."""


class Holding:
    def __init__(self, part: Part, config: CellConfig) -> None:
        self.part, self.wishes = part, config.parts.get(part.name, PartConfig())
        self.mesh = trimesh.Trimesh(part.mesh.vertices, part.mesh.faces, process=False)
        self.mass = mass_properties(self.mesh)[0] * config.simulation.density
        self.tool = config.tool.model_copy(update={"force": config.grip_force(part.name)})
        self.free_length = free_length(self.tool)
        if self.free_length < MARGIN + MIN_DEPTH:
            raise UserError(
                "The tool's body or bracket reaches as far as the finger tips. Check tool.finger, "
                "and tool.bracket, whose z counts from the back of the gripper's body."
            )
        self._no_touch = [
            self._select(number, faces) for number, faces in enumerate(self.wishes.no_touch)
        ]

    @functools.cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.mesh, self.part.resting_poses)

    def no_touch(self, pose: RestingPose) -> Floats:
        """Triangles in the resting frame, wherever those faces could be for all a camera knows."""
        if not self._no_touch:
            return np.empty((0, 3, 3))
        triangles = np.vstack(self._no_touch)
        yaws = np.linspace(0, math.tau, pose.symmetry or ROUND, endpoint=False)
        frames = self.likeness.frames(pose, ROUND)
        return np.vstack(
            [transform(planar(0, 0, 0, yaw) @ frame, triangles) for frame in frames for yaw in yaws]
        )

    def _select(self, number: int, faces: Faces) -> Floats:
        triangles: Floats = self.mesh.triangles + self.part.centre
        if faces.facing:
            triangles = triangles[normals_of(triangles) @ trimesh.unitize(faces.facing) > FACING]
        for axis, bounds in zip(np.eye(3), (faces.x, faces.y, faces.z), strict=True):
            for sign, bound in zip((1, -1), bounds or (), strict=False):
                # A face that lies on a bound is inside, and one that only ends there is not.
                flat = np.abs(normals_of(triangles) @ axis) > FACING
                triangles = np.vstack(
                    [
                        beyond(triangles[flat], sign * axis, sign * bound - SLACK),
                        beyond(triangles[~flat], sign * axis, sign * bound + SLACK),
                    ]
                )
        if not len(triangles):
            low, high = ((self.mesh.bounds + self.part.centre).round(4) + 0.0).tolist()
            raise UserError(
                f"parts.{self.part.name}.no_touch.{number} matches no face. Give it in metres and "
                f"in the CAD file's frame, where the part reaches from {low} to {high}."
            )
        return np.asarray(triangles - self.part.centre)
