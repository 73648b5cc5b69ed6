import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cell_core.poses import from_rpy
from cell_ros import conversions


@pytest.mark.parametrize(
    ("seconds", "parts"), [(1.5, (1, 500_000_000)), (1.9999999999, (2, 0)), (-0.25, (-1, 750e6))]
)
def test_nanoseconds_stay_within_a_second(seconds, parts):
    duration = conversions.to_duration(seconds)
    assert (duration.sec, duration.nanosec) == parts
    assert conversions.to_seconds(duration) == pytest.approx(seconds)


def test_poses_keep_their_meaning():
    angles = (0.3, -1.1, 2.0)
    matrix = from_rpy((1, 2, 3), angles)
    pose = conversions.to_pose(matrix)
    turn = pose.orientation
    expected = Rotation.from_euler("xyz", angles).as_quat(canonical=True)
    np.testing.assert_allclose([turn.x, turn.y, turn.z, turn.w], expected)
    np.testing.assert_allclose(conversions.from_pose(pose), matrix)
    np.testing.assert_allclose(conversions.from_transform(conversions.to_transform(matrix)), matrix)
