"""Curves and action spaces, against SciPy's Bernstein polynomials."""

import math
import subprocess
import sys

import numpy as np
import pytest
from scipy.interpolate import BPoly
from scipy.spatial import KDTree

from cell_geometry.action_spaces import Cartesian, Polar, Straight, relative
from cell_geometry.bezier import MAX_HALVINGS, Spacing, halves, waypoints

# Every parameter that halving can give.
T = np.linspace(0, 1, 2**MAX_HALVINGS + 1)
DEGREES = [1, 2, 3, 4, 7]


def bernstein(controls):
    return BPoly(np.array(controls, complex)[:, None], [0, 1])


def random_controls(degree, rng):
    return [complex(*each) for each in rng.uniform(-0.03, 0.03, (degree + 1, 2))]


def indices_on(curve, rows):
    points = curve(T)
    misses, indices = KDTree(np.c_[points.real, points.imag]).query(rows[:, :2])
    assert misses.max() < 1e-12
    return indices


@pytest.mark.parametrize("degree", DEGREES)
def test_the_halves_are_the_curve(degree):
    controls = random_controls(degree, np.random.default_rng(degree))
    before, after = halves(controls)
    assert np.allclose(bernstein(before)(T), bernstein(controls)(T / 2), atol=1e-15)
    assert np.allclose(bernstein(after)(T), bernstein(controls)(0.5 + T / 2), atol=1e-15)


@pytest.mark.parametrize("degree", DEGREES)
def test_waypoints_lie_on_the_curve_face_along_it_and_keep_their_spacing(degree):
    rng = np.random.default_rng(degree)
    for _ in range(25):
        controls = random_controls(degree, rng)
        spacing = Spacing(rng.uniform(0.002, 0.02), rng.uniform(0.1, 1))
        curve, rows = bernstein(controls), waypoints(controls, spacing)
        indices = indices_on(curve, rows)
        assert (indices[0], indices[-1]) == (0, len(T) - 1)
        assert (np.diff(indices) > 0).all()
        headings = np.unwrap(np.angle(curve.derivative()(T)))
        assert np.allclose(rows[:, 2], headings[indices], atol=1e-7)
        run = np.r_[0, np.abs(np.diff(curve(T))).cumsum()]
        turned = np.r_[0, np.abs(np.diff(headings)).cumsum()]
        assert np.diff(run[indices]).max() <= spacing.length
        divisible = np.diff(indices) > 1
        assert np.diff(turned[indices])[divisible].max() <= spacing.turn + 1e-9


def test_only_what_needs_it_is_refined():
    line = waypoints([0, 0.015, 0.03], Spacing(length=0.005))
    assert np.allclose(line[:, 0], np.linspace(0, 0.03, 9))
    hook = waypoints([0, 0.04, 0.04 + 0.004j], Spacing(length=1))
    gaps = np.hypot(*np.diff(hook[:, :2], axis=0).T)
    assert gaps[0] > 10 * gaps[-1]


def test_a_loop_whose_ends_agree_is_not_skipped():
    rows = waypoints([0, 0.03, 0.03j, -0.03, 0], Spacing())
    assert rows[-1] == pytest.approx([0, 0, 2 * math.pi])


def test_cusps_and_repeated_control_points():
    there_and_back = waypoints([0, 0.03, 0.01], Spacing())
    assert np.abs(there_and_back[-1]) == pytest.approx([0.01, 0, math.pi])
    assert len(there_and_back) < 30
    assert waypoints([0, 0, 0.01j, 0.01j], Spacing())[:, 2] == pytest.approx(math.pi / 2)


@pytest.mark.parametrize("kind", [Cartesian, Polar])
@pytest.mark.parametrize("degree", DEGREES)
def test_segments_join_without_a_kink(kind, degree):
    space, rng = kind(degree), np.random.default_rng(degree)
    assert space.size == 2 * degree - 1
    point, direction = 0.3 - 0.2j, np.exp(2j)
    pose = np.array([0.3, -0.2, 2.0])
    for number in range(30):
        action = rng.uniform(-1, 1, space.size)
        if number % 5 == 4 and kind is Polar:
            action = np.sign(action)
        curve = bernstein(point + direction * np.array(space.controls(list(action))))
        rows = space.waypoints(action, pose)
        assert indices_on(curve, rows)[[0, -1]].tolist() == [0, len(T) - 1]
        assert (rows[0] == pose).all()
        first, last = (each / abs(each) for each in curve.derivative()([0, 1]))
        assert first == pytest.approx(direction)
        assert np.exp(1j * rows[-1, 2]) == pytest.approx(last)
        point, direction, pose = complex(curve(1)), last, rows[-1]


def test_what_the_numbers_of_an_action_mean():
    assert Cartesian(3).controls([-1, 0, 1, 0.5, -1]) == pytest.approx(
        [0, 0.009, 0.0195 + 0.015j, 0.03 - 0.03j]
    )
    assert Polar(2).controls([1, -1, 1]) == pytest.approx([0, 0.0225, 0.0225 + 0.00675j])
    sixty = 0.015 * np.exp(1j * math.pi / 3)
    assert Polar(3).controls([1, 1, 1, 1, -1]) == pytest.approx(
        [0, 0.015, 0.015 + sixty, 0.03 + sixty]
    )
    north = np.array([1, 2, math.pi / 2])
    step = Straight().waypoints(np.array([7, 0.5, -1]), north)
    assert step == pytest.approx(np.array([north, [0.985, 2.03, 0]]))
    assert relative(step[1], north) == pytest.approx([0.03, 0.015, -math.pi / 2])


@pytest.mark.parametrize("degree", DEGREES)
def test_a_polar_curve_is_short_and_never_turns_back(degree):
    space, rng = Polar(degree), np.random.default_rng(degree)
    for action in rng.uniform(-2, 2, (40, space.size)):
        rows = space.waypoints(action, np.zeros(3))
        assert np.hypot(*np.diff(rows[:, :2], axis=0).T).sum() <= 0.045 + 1e-12
        assert np.ptp(rows[:, 2]) < math.pi


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Polar(0), "1 or more"),
        (lambda: Spacing(length=0), "above 0"),
        (lambda: waypoints([1j, 1j], Spacing()), "that differ"),
        (lambda: waypoints([0, 1, math.nan], Spacing()), "finite"),
        (lambda: Polar(3).waypoints(np.zeros(3), np.zeros(3)), "5 finite numbers"),
        (lambda: Straight().waypoints(np.full(3, np.nan), np.zeros(3)), "3 finite numbers"),
    ],
)
def test_faults_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_no_training_library_is_imported():
    code = "import sys, cell_geometry.action_spaces; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "gymnasium"} & set(loaded)
