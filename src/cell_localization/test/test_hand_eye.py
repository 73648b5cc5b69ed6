"""The hand-eye fit, on corners that OpenCV projects."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cell_core.camera import Intrinsics
from cell_core.errors import UserError
from cell_core.poses import from_rpy, invert, transform
from cell_localization.calibration.accuracy import Belief, error_at_distance
from cell_localization.calibration.board import Corners
from cell_localization.calibration.hand_eye import fit_hand_eye

LENS = Intrinsics(640, 480, 800, 801, 322, 236, (-0.12, 0.05, 0.001, -0.0008, 0.0))
POINTS = np.array([(x, y, 0) for x in np.arange(-3.5, 4) for y in np.arange(-2.5, 3)]) * 0.025
CAMERAS = {
    "fixed": from_rpy((0.5, -0.1, 0.8), (3.1, 0.05, 1.5)),
    "wrist": from_rpy((0.01, -0.07, 0.06), (0.03, -0.02, 0.1)),
}
BOARDS = {
    "fixed": from_rpy((0.0, -0.15, 0.16), (0.02, 0.0, 3.1)),
    "wrist": from_rpy((0.45, -0.15, 0.0), (np.pi, 0.0, 1.4)),
}


def pose(shift, turn):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), shift
    return matrix


def make_views(mount, seed=0, count=16, turns=(0.5, 0.5, 1.0), noise=1.0, scale=1.0):
    random, flanges, views = np.random.default_rng(seed), [], []
    matrix = np.array([[LENS.fx, 0, LENS.cx], [0, LENS.fy, LENS.cy], [0, 0, 1]])
    for _ in range(count):
        shift = random.uniform((-0.09, -0.06, 0.45), (0.09, 0.06, 0.7))
        turn = random.uniform(-1, 1, 3) * turns
        pixels = cv2.projectPoints(POINTS * scale, turn, shift, matrix, np.array(LENS.distortion))
        link = BOARDS[mount] @ invert(CAMERAS[mount] @ pose(shift, turn))
        error = pose(*random.normal(0, noise * np.array([[2e-4], [4e-4]]), (2, 3)))
        flanges.append((link if mount == "wrist" else invert(link)) @ error)
        views.append(Corners(POINTS, random.normal(pixels[0].reshape(-1, 2), 0.1 * noise)))
    return np.array(flanges), views


def miss(fit, mount):
    """Of the worst point of a plane 0.6 m in front of the camera."""
    points = np.array([(x, y, 0.6) for x in (-0.19, 0, 0.19) for y in (-0.14, 0, 0.14)])
    pose = invert(CAMERAS[mount]) @ fit.estimate.mount_from_camera
    rays = fit.estimate.lens.rays(LENS.project(points)) @ pose[:3, :3].T
    found = pose[:3, 3] + rays * (0.6 - pose[2, 3]) / rays[:, 2:]
    return np.linalg.norm(found - points, axis=1)


@pytest.mark.parametrize("mount", CAMERAS)
@pytest.mark.parametrize("focal", [808, 500, 1400])
def test_exact_views_give_the_mount_the_pose_the_lens_and_the_print_s_size(mount, focal):
    wrong = Intrinsics(640, 480, focal, focal, 319.5, 239.5)
    fit = fit_hand_eye(*make_views(mount, noise=0, scale=0.99), wrong)
    assert fit.estimate.mount == mount
    assert fit.estimate.mount_from_camera == pytest.approx(CAMERAS[mount], abs=5e-5)
    assert fit.estimate.scale == pytest.approx(0.99, abs=1e-4)
    assert fit.estimate.lens.fx == pytest.approx(LENS.fx, abs=0.1)
    assert not fit.lens_kept


def test_a_lens_that_fits_is_kept():
    fit = fit_hand_eye(*make_views("fixed"), LENS)
    assert fit.lens_kept
    assert fit.estimate.lens == LENS


@pytest.mark.parametrize("mount", CAMERAS)
def test_the_expected_error_is_the_size_of_the_true_one(mount):
    expected, true = [], []
    for seed in range(12):
        fit = fit_hand_eye(*make_views(mount, seed), replace(LENS, fx=820, fy=821))
        beliefs = [Belief(e.mount_from_camera, e.lens, -0.6) for e in fit.samples()[:60]]
        best = Belief(fit.estimate.mount_from_camera, fit.estimate.lens, -0.6)
        expected.append(error_at_distance(best, beliefs))
        true.append(miss(fit, mount))
    assert 0.65 < np.sqrt(np.square(true).mean(0)).max() / np.mean(expected) < 1.5


@pytest.mark.parametrize("mount", CAMERAS)
def test_bad_views_and_corners_are_left_out(mount):
    flanges, views = make_views(mount, count=24)
    flanges[[2, 3]] = flanges[[3, 2]]
    flanges[7] = flanges[7] @ pose((0.004, 0, 0), (0, 0, 0))
    flanges[11] = flanges[11] @ pose((0, 0, 0), (0, 0.012, 0))
    views[5].pixels[[0, 9]] += 4
    fit = fit_hand_eye(flanges, views, LENS)
    assert np.flatnonzero(~fit.used).tolist() == [2, 3, 7, 11]
    assert miss(fit, mount).max() < 0.0006


@pytest.mark.parametrize(
    ("mount", "turns", "words"),
    [
        ("fixed", (0, 0, 0), "no rotation"),
        ("wrist", (0.01, 0.01, 0.01), "no rotation"),
        ("wrist", (0, 0, 1), "one axis only, the base's z"),
        ("fixed", (0.5, 0.01, 0), "one axis only, the base's y"),
    ],
)
def test_unsolvable_motion_is_named(mount, turns, words):
    with pytest.raises(UserError, match=words):
        fit_hand_eye(*make_views(mount, turns=turns), LENS)


def in_units(flanges, factor):
    flanges[:, :3, 3] *= factor
    return flanges


@pytest.mark.parametrize("mount", CAMERAS)
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (np.linalg.inv, "inverted"),
        (lambda flanges: in_units(flanges, 1 / 0.3048), "units are metres"),
        (lambda flanges: np.roll(flanges, 1, axis=0), "do not match"),
    ],
)
def test_spoilt_poses_are_refused(mount, spoil, words):
    flanges, views = make_views(mount)
    with pytest.raises(UserError, match=words):
        fit_hand_eye(spoil(flanges), views, LENS, mount)


def test_inverted_poses_of_a_wrist_camera_are_refused_with_no_stated_mount():
    flanges, views = make_views("wrist")
    with pytest.raises(UserError, match="inverted"):
        fit_hand_eye(np.linalg.inv(flanges), views, LENS)


def test_a_wrong_mount_is_refused():
    with pytest.raises(UserError, match="those of a wrist camera"):
        fit_hand_eye(*make_views("wrist"), LENS, "fixed")


@pytest.mark.parametrize("scale", [0.96, 1.2])
def test_a_wrong_board_size_is_measured_and_refused(scale):
    with pytest.raises(UserError, match=f"{scale} times their stated size"):
        fit_hand_eye(*make_views("fixed", scale=scale), LENS)


def test_too_few_views_are_refused():
    with pytest.raises(UserError, match="found in 4 views"):
        fit_hand_eye(*make_views("fixed", count=4), LENS)


def test_the_board_s_pose_in_one_view():
    truth = pose((0.05, -0.02, 0.5), (0.3, -0.2, 1.0))
    corners = Corners(POINTS, LENS.project(transform(truth, POINTS)))
    assert corners.camera_from_board(LENS) == pytest.approx(truth, abs=1e-6)
