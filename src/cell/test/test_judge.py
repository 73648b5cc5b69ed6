import math

import numpy as np
import pytest
from scipy.stats import binomtest

from cell.bench.judge import pose_error
from cell.bench.statistics import percentile, wilson_interval
from cell_core.parts import RestingPose
from cell_core.poses import from_rpy, planar

SEAT = planar(0.4, 0.2, 0.005, 0.7)


def judged(symmetry, xyz=(0, 0, 0), degrees=(0, 0, 0), radius=0.04):
    rest_from_mesh = from_rpy((0.001, 0, 0.01), (1, 2, 3))
    pose = RestingPose(rest_from_mesh, 1, symmetry, np.array([[radius, 0]]), 0.02)
    truth = SEAT @ from_rpy(xyz, np.radians(degrees)) @ rest_from_mesh
    return pose_error(pose, truth, SEAT).is_seated(pose, 0.0007)


def test_a_part_is_seated_within_two_millimetres_and_two_degrees():
    assert judged(1, (0.0019, 0, 0), (0, 0, 1.9))
    assert not judged(1, (0, 0.0021, 0))
    assert not judged(1, (0, 0, 0.0021))
    assert not judged(1, degrees=(0, 0, 2.1))
    assert not judged(1, (math.nan, 0, 0))


def test_symmetry_excuses_yaw_but_never_the_wrong_face():
    assert judged(2, degrees=(0, 0, 181))
    assert judged(0, degrees=(0, 0, 77))
    assert not judged(1, degrees=(0, 0, 181))
    assert not judged(0, degrees=(180, 0, 0))


def test_yaw_is_judged_no_finer_than_a_pixel_at_the_rim():
    assert judged(1, degrees=(0, 0, 3.9), radius=0.01)
    assert not judged(1, degrees=(0, 0, 4.1), radius=0.01)


@pytest.mark.parametrize(("successes", "attempts"), [(0, 5), (29, 30), (300, 300)])
def test_the_interval_agrees_with_scipy(successes, attempts):
    expected = binomtest(successes, attempts).proportion_ci(method="wilson")
    assert wilson_interval(successes, attempts) == pytest.approx(tuple(expected), abs=1e-4)


def test_failures_count_against_a_percentile():
    assert percentile([1.0] * 97 + [math.inf] * 3, 95) == 1
    assert percentile([1.0] * 90 + [math.inf] * 10, 95) is None
