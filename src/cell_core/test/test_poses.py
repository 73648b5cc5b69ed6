import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cell_core.poses import from_quaternion, from_rpy, invert, quaternion_of, transform, wrap_yaw

HALF_TURNS = Rotation.from_rotvec(math.pi * np.eye(3))
ROTATIONS = Rotation.concatenate([Rotation.random(50, random_state=1), HALF_TURNS])


def test_conversions_agree_with_scipy():
    for rotation in ROTATIONS:
        pose = from_rpy((1, 2, 3), rotation.as_euler("xyz"))
        assert pose[:3, :3] == pytest.approx(rotation.as_matrix(), abs=1e-9)
        assert from_quaternion((1, 2, 3), rotation.as_quat()) == pytest.approx(pose, abs=1e-9)
        assert abs(quaternion_of(pose) @ rotation.as_quat()) == pytest.approx(1)
        assert invert(pose) == pytest.approx(np.linalg.inv(pose), abs=1e-9)
        assert transform(pose, np.ones(3)) == pytest.approx(rotation.apply([1, 1, 1]) + pose[:3, 3])


@pytest.mark.parametrize(
    ("degrees", "symmetry", "expected"),
    [(359, 1, -1), (181, 2, 1), (179, 2, -1), (100, 4, 10), (77, 0, 0)],
)
def test_yaw_wraps_by_symmetry(degrees, symmetry, expected):
    assert math.degrees(wrap_yaw(math.radians(degrees), symmetry)) == pytest.approx(expected)
