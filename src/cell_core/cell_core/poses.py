"""Rigid poses as 4 x 4 matrices, in metres and radians.

A pose named ``a_from_b`` takes coordinates in frame b to frame a. The world is the arm's
base frame, with z up.
"""

import math
from collections.abc import Sequence

import numpy as np

from cell_core.arrays import Floats


def planar(x: float, y: float, z: float, yaw: float) -> Floats:
    """An upright pose, turned about z."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1]], float)


def from_rpy(xyz: Sequence[float], rpy: Sequence[float]) -> Floats:
    """A pose in URDF's convention: roll, pitch, then yaw, about the fixed x, y and z axes."""
    (cr, cp), (sr, sp) = np.cos(rpy[:2]), np.sin(rpy[:2])
    tilt = np.eye(4)
    tilt[:3, :3] = np.array([[cp, sp * sr, sp * cr], [0, cr, -sr], [-sp, cp * sr, cp * cr]])
    return np.asarray(planar(xyz[0], xyz[1], xyz[2], rpy[2]) @ tilt)


def from_quaternion(xyz: Sequence[float] | Floats, xyzw: Sequence[float] | Floats) -> Floats:
    x, y, z, w = np.asarray(xyzw, float) / np.linalg.norm(xyzw)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    pose = np.eye(4)
    pose[:3, :3] += 2 * w * cross + 2 * cross @ cross
    pose[:3, 3] = xyz
    return pose


def quaternion_of(pose: Floats) -> Floats:
    """The rotation as x, y, z, w, with w >= 0."""
    rotation = pose[:3, :3]
    trace = np.trace(rotation)
    # This is 4 q q^T. Its largest row is the best-conditioned multiple of q.
    outer = np.empty((4, 4))
    outer[:3, :3] = rotation + rotation.T + (1 - trace) * np.eye(3)
    outer[3, :3] = outer[:3, 3] = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    outer[3, 3] = 1 + trace
    row: Floats = outer[np.argmax(np.diag(outer))]
    return row / math.copysign(float(np.linalg.norm(row)), row[3])


def invert(pose: Floats) -> Floats:
    inverse = np.eye(4)
    inverse[:3, :3] = pose[:3, :3].T
    inverse[:3, 3] = -pose[:3, :3].T @ pose[:3, 3]
    return inverse


def transform(pose: Floats, points: Floats) -> Floats:
    """Move points of shape (..., 3)."""
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


def yaw_of(pose: Floats) -> float:
    """The heading of the pose's x axis."""
    return math.atan2(pose[1, 0], pose[0, 0])


def wrap_yaw(yaw: float, symmetry: int = 1) -> float:
    """The smallest turn that has the same effect on a part of n-fold symmetry (0 is round)."""
    return math.remainder(yaw, math.tau / symmetry) if symmetry else 0.0
