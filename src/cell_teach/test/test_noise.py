import cv2
import numpy as np
import pytest

from cell_teach.synthetic.noise import degrade
from cell_teach.synthetic.recipe import NoiseSettings

OFF = {"blur": None, "uneven_light": False, "grain": None, "specks": None}


def degraded(seed=0, image=None, **settings):
    image = np.full((200, 301, 3), 100, np.uint8) if image is None else image
    depth = np.ones(image.shape[:2], np.float32)
    rng = np.random.default_rng(seed)
    return degrade(rng, NoiseSettings(**OFF | settings), image, depth), depth


def test_pepper_and_salt_sets_each_channel_by_itself_and_pierces_the_depth():
    image, depth = degraded(pepper_and_salt={"share": 0.2})
    hit = (image != 100).any(2)
    assert hit.mean() == pytest.approx(0.2, abs=1e-4)
    assert np.unique(image[hit]).tolist() == [0, 255]
    assert len(np.unique(image[hit], axis=0)) == 8
    assert np.array_equal(depth == 0, hit)


def test_blur_has_its_width_and_its_chance():
    spreads = []
    for seed in range(40):
        line = np.zeros((8, 41, 3), np.uint8)
        line[:, 20] = 255
        row = degraded(seed, line, blur={"probability": 0.5, "sigma": 3})[0][4, :, 0]
        spreads.append(np.sqrt(np.average((np.arange(41) - 20) ** 2, weights=row)))
    assert np.count_nonzero(spreads) == pytest.approx(20, abs=7)
    assert max(spreads) == pytest.approx(3, rel=0.12)


@pytest.mark.parametrize(
    ("shape", "area"), [("rectangles", 41 * 41), ("circles", np.pi * 20**2), ("lines", 35)]
)
def test_a_cutout_has_its_shape_size_and_opacity(shape, area):
    cutouts = {shape: 1, "size": 0.2, "thickness": 1}
    solid, depth = degraded(cutouts=cutouts)
    covered = depth == 0
    assert covered.sum() == pytest.approx(area, abs=25 if shape != "lines" else 7)
    assert cv2.connectedComponents(covered.astype(np.uint8))[0] == 2
    assert np.array_equal((solid != 100).any(2), covered)
    faint = degraded(cutouts=cutouts | {"opacity": 0.25})[0]
    assert np.abs(faint - (75 + solid / 4)).max() <= 0.5


def test_grain_fits_an_image_of_any_size():
    image = degraded(image=np.full((65, 67, 3), 100, np.uint8), grain=0.1)[0]
    assert (image.mean(), image.std()) == pytest.approx((100, 25.6 / 12**0.5), abs=0.3)
