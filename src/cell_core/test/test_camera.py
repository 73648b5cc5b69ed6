from dataclasses import replace

import cv2
import numpy as np
import pytest

from cell_core.camera import Intrinsics, View
from cell_core.errors import Code, Failure
from cell_core.poses import from_rpy

LENS = Intrinsics(640, 480, 610, 605, 324, 236, (-0.2, 0.08, 0.002, -0.001, 0.01))
VIEW = View(LENS, from_rpy((0.4, -0.1, 0.7), (3.0, 0.2, 1.0)))


def test_projection_agrees_with_opencv():
    points = np.random.default_rng(0).uniform([-0.4, -0.3, 0.8], [0.4, 0.3, 1.5], (200, 3))
    matrix = np.array([[LENS.fx, 0, LENS.cx], [0, LENS.fy, LENS.cy], [0, 0, 1]])
    expected, _ = cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), matrix, np.array(LENS.distortion)
    )
    assert LENS.project(points) == pytest.approx(expected[:, 0], abs=1e-6)


def test_a_pixel_on_a_plane_projects_back_to_itself():
    pixels = np.random.default_rng(0).uniform(0, [640, 480], (200, 2))
    points = VIEW.on_plane(pixels, 0.02)
    assert points[:, 2] == pytest.approx(0.02)
    assert VIEW.project(points) == pytest.approx(pixels, abs=1e-3)


def test_a_camera_that_looks_away_from_the_table_is_refused():
    with pytest.raises(Failure, match="does not look at"):
        View(LENS, from_rpy((0, 0, 0.7), (0, 0, 0))).on_plane(np.array([320, 240]), 0)


@pytest.mark.parametrize(
    "change", [{"cx": 160, "cy": 120}, {"width": 320, "height": 240}, {"fx": 0}, {"cy": np.nan}]
)
def test_intrinsics_of_another_image_are_refused(change):
    LENS.check_fits(640, 480)
    with pytest.raises(Failure, match="640 x 480") as caught:
        replace(LENS, **change).check_fits(640, 480)
    assert caught.value.code == Code.BAD_CAMERA
