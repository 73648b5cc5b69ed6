"""Poses as six numbers, and the pose that best carries points onto others."""

import numpy as np
from scipy.spatial.transform import Rotation

from cell_core.arrays import Floats
from cell_core.config import Pose

DIGITS = 8


def from_vector(vector: Floats) -> Floats:
    """From a shift and a rotation vector, (..., 6)."""
    pose = np.zeros((*vector.shape[:-1], 4, 4))
    pose[..., :3, :3] = Rotation.from_rotvec(vector[..., 3:]).as_matrix()
    pose[..., :3, 3], pose[..., 3, 3] = vector[..., :3], 1
    return pose


def angle_between(first: Floats, second: Floats) -> float:
    return float(Rotation.from_matrix(first[:3, :3].T @ second[:3, :3]).magnitude())


def align(source: Floats, target: Floats) -> Floats:
    """The pose that takes the source points closest to the target's."""
    turn = Rotation.align_vectors(target - target.mean(0), source - source.mean(0))[0]
    return from_vector(np.append(target.mean(0) - turn.apply(source.mean(0)), turn.as_rotvec()))


def to_setting(pose: Floats) -> Pose:
    rpy = Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")
    return Pose(xyz=tuple(pose[:3, 3].round(DIGITS)), rpy=tuple(rpy.round(DIGITS)))
