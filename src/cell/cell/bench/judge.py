"""How far a part is from where it should be, by the simulator's own state."""

import math
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_core.parts import RestingPose
from cell_core.poses import invert, planar, wrap_yaw, yaw_of

MAX_DISTANCE = 0.002
MAX_ANGLE = math.radians(2)


@dataclass(frozen=True)
class PoseError:
    distance: float = math.inf
    angle: float = math.inf
    """The whole rotation, tilt included, less any turn that the part's symmetry hides."""

    def is_seated(self, pose: RestingPose, metres_per_pixel: float) -> bool:
        """Yaw is judged to no finer than one pixel at the part's rim."""
        one_pixel = metres_per_pixel / float(np.hypot(*pose.footprint.T).max())
        return self.distance <= MAX_DISTANCE and self.angle <= max(MAX_ANGLE, one_pixel)


def pose_error(pose: RestingPose, world_from_mesh: Floats, world_from_rest: Floats) -> PoseError:
    """Between a part's true pose and a place for its resting frame."""
    offset = invert(world_from_rest) @ world_from_mesh @ invert(pose.rest_from_mesh)
    if not np.isfinite(offset).all():
        return PoseError()
    yaw = yaw_of(offset)
    residual = planar(0, 0, 0, wrap_yaw(yaw, pose.symmetry) - yaw) @ offset
    cosine = np.clip((np.trace(residual[:3, :3]) - 1) / 2, -1, 1)
    return PoseError(float(np.linalg.norm(offset[:3, 3])), math.acos(cosine))
