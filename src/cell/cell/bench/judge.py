"""How far a part is from where it should be, by the simulator's own state."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cell_core.arrays import Floats
from cell_core.parts import Part, RestingPose
from cell_core.poses import invert, planar, wrap_yaw, yaw_of
from cell_core.slots import Slot
from cell_sim.state import PartTruth

MAX_DISTANCE = 0.002
MAX_ANGLE = math.radians(2)
MAX_HEIGHT = 0.0003
"""A part that is higher in its pocket hangs on a wall or a chamfer."""


@dataclass(frozen=True)
class PoseError:
    distance: float = math.inf
    angle: float = math.inf
    """The whole rotation, tilt included, less any turn that the part's symmetry hides."""
    height: float = math.inf

    def is_seated(self, pose: RestingPose, metres_per_pixel: float, pocket: bool = False) -> bool:
        """Yaw is judged to no finer than one pixel at the part's rim."""
        one_pixel = metres_per_pixel / _radius(pose)
        near = self.distance <= MAX_DISTANCE and self.angle <= max(MAX_ANGLE, one_pixel)
        return near and (not pocket or abs(self.height) <= MAX_HEIGHT)

    def at_rim(self, pose: RestingPose) -> float:
        """The most by which a point of the part's outline is off, m."""
        return self.distance + self.angle * _radius(pose)


def pose_error(pose: RestingPose, world_from_mesh: Floats, world_from_rest: Floats) -> PoseError:
    """Between a part's true pose and a place for its resting frame."""
    offset = invert(world_from_rest) @ world_from_mesh @ invert(pose.rest_from_mesh)
    if not np.isfinite(offset).all():
        return PoseError()
    yaw = yaw_of(offset)
    residual = planar(0, 0, 0, wrap_yaw(yaw, pose.symmetry) - yaw) @ offset
    cosine = np.clip((np.trace(residual[:3, :3]) - 1) / 2, -1, 1)
    return PoseError(float(np.linalg.norm(offset[:3, 3])), math.acos(cosine), offset[2, 3])


def seating(
    part: Part, truth: PartTruth, slot: Slot, metres_per_pixel: float
) -> tuple[PoseError, bool]:
    """How far a part is from its seat, and whether that will do."""
    allowed = slot.poses(part)
    number = truth.resting_pose if truth.resting_pose in allowed else allowed[0]
    pose, seat = part.resting_poses[number], slot.seat(part, number)
    error = pose_error(pose, truth.world_from_mesh, seat)
    if number != truth.resting_pose and MAX_ANGLE < error.angle < math.inf:
        # It was turned over, perhaps onto a face that is like the one demanded.
        import trimesh

        from cell_geometry.cad.likeness import Likeness

        mesh = trimesh.Trimesh(part.mesh.vertices, part.mesh.faces, process=False)
        twins = Likeness(mesh, part.resting_poses).frames(pose, 1, truth.world_from_mesh[2, :3])
        errors = (
            pose_error(replace(pose, rest_from_mesh=twin), truth.world_from_mesh, seat)
            for twin in twins
        )
        error = min(errors, key=lambda each: each.angle)
    return error, error.is_seated(pose, metres_per_pixel, slot.is_pocket)


def _radius(pose: RestingPose) -> float:
    return float(np.hypot(*pose.footprint.T).max())
