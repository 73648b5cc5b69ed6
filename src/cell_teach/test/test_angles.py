import math

import cv2
import numpy as np
import pytest

from cell_core.crops import turning
from cell_core.parts import RestingPose
from cell_teach.evaluation.angles import angle_error, pca_heading
from cell_teach.evaluation.pca import principal_axis, segment

WEDGE = np.array([[-40, -8], [45, -14], [38, 16], [-30, 6]]) @ turning(0.4).T


def half_turns_apart(one, other):
    return math.degrees(abs(math.remainder(one - other, math.pi)))


@pytest.mark.parametrize("turn", [0, 0.9, 1.2, 2.5])
@pytest.mark.parametrize(
    ("table", "part"), [((200, 190, 180), (30, 30, 30)), ((0, 90, 0), (90, 0, 0))]
)
def test_the_axis_is_the_first_component_of_the_parts_pixels(turn, table, part):
    outline = (WEDGE @ turning(turn).T + [48, 100]).round().astype(np.int32)
    mask = cv2.fillConvexPoly(np.zeros((200, 200), np.uint8), outline, 1) > 0
    noise = np.random.default_rng(0).integers(0, 25, (200, 200, 3))
    image = (np.where(mask[..., None], part, table) + noise).astype(np.uint8)
    x, y = np.linalg.eigh(np.cov(np.nonzero(mask)[::-1]))[1][:, -1]

    found = segment(image, np.r_[outline.min(0), outline.max(0)].astype(float))
    assert half_turns_apart(principal_axis(found), math.atan2(y, x)) < 1


def test_a_part_that_does_not_stand_out_gets_its_boxs_axis():
    outline = segment(np.zeros((50, 50, 3), np.uint8), np.array([10.0, 5, 20, 45]))
    assert half_turns_apart(principal_axis(outline), math.pi / 2) < 1e-3


@pytest.mark.parametrize("yaw", [0.3, 2, -1.1])
def test_the_heading_allows_for_a_long_axis_that_is_not_x(yaw):
    resting = RestingPose(np.eye(4), 1, 1, WEDGE / 1e5, 0.01)
    from_above = turning(yaw) * [[1], [-1]]
    x, y = from_above @ [1, 0]
    assert half_turns_apart(pca_heading(WEDGE @ from_above.T, resting), math.atan2(y, x)) < 1e-3


@pytest.mark.parametrize(
    ("angle", "labelled", "symmetry", "heading", "grasp"),
    [
        (359, [1], 1, 2, 2),
        (246, [66], 1, 180, 0),
        (179, [1], 2, 2, 2),
        (65, [0], 3, 55, 5),
        (90, [0, 70, 180, 250], 4, 20, 20),
    ],
)
def test_angles_are_judged_modulo_symmetry(angle, labelled, symmetry, heading, grasp):
    error = angle_error(math.radians(angle), np.radians(labelled), symmetry)
    assert np.degrees([error.heading, error.grasp]) == pytest.approx([heading, grasp], abs=1e-9)
