import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from cell_core.crops import crop, turning
from cell_orientation.estimator import BIN_ANGLES, read_guesses


def classes(*symmetries):
    part = SimpleNamespace(
        name="p", resting_poses=[SimpleNamespace(symmetry=n) for n in symmetries]
    )
    return [(part, index) for index in range(len(symmetries))]


def peak(degrees, mass):
    bell = np.exp((np.cos(BIN_ANGLES - math.radians(degrees)) - 1) / math.radians(6) ** 2)
    return mass * bell / bell.sum()


def test_two_readings_stay_two_guesses_with_angles_finer_than_a_bin():
    guesses = read_guesses(np.array([peak(357, 0.3) + peak(183, 0.7)]), classes(1))
    assert [math.degrees(g.angle) % 360 for g in guesses] == pytest.approx([183, 357], abs=0.5)
    assert [g.probability for g in guesses] == pytest.approx([0.7, 0.3], abs=0.01)


def test_symmetric_copies_are_one_guess():
    table = np.array(
        [peak(1, 0.3) + peak(181, 0.3), np.full(len(BIN_ANGLES), 0.4 / len(BIN_ANGLES))]
    )
    two_fold, round_ = read_guesses(table, classes(2, 0))
    assert math.degrees(two_fold.angle) % 180 == pytest.approx(1, abs=0.5)
    assert (two_fold.probability, round_.probability) == pytest.approx((0.6, 0.4), abs=0.01)


@pytest.mark.parametrize(("turn", "half"), [(0, 30), (1.0, 30), (0, 150)])
def test_a_crop_keeps_directions(turn, half):
    image = np.zeros((480, 640, 3), np.uint8)
    centre, offset = np.array([300, 200]), np.array([2, 1]) * half // 3
    cv2.circle(image, (centre + offset).tolist(), half // 8, (255, 255, 255), -1)
    turned = turning(turn) @ centre
    box = np.tile(turned, 2) + half * np.array([-1, -0.5, 1, 0.5])
    moments = cv2.moments(crop(image, box, 64, turn)[..., 0])
    x, y = np.array([moments["m10"], moments["m01"]]) / moments["m00"] - 31.5
    assert math.atan2(y, x) == pytest.approx(math.atan2(1, 2) + turn, abs=0.01)
