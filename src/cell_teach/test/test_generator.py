import cv2
import numpy as np
import pytest

from cell.resources import DEMO_BUNDLE
from cell_core.bundle import load_bundle
from cell_geometry.vantage import Vantage
from cell_teach.synthetic import generator
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.renderer import Light, Material

PARTS = list(load_bundle(DEMO_BUNDLE).parts.values())
VANTAGE = Vantage(640, 480, 1000, 0.8, 0.3)


def test_boxes_are_the_bounds_of_what_is_drawn(monkeypatch):
    def flat(rng, textures, span, ground):
        return Material(np.full((2, 3), not ground, float), 0, np.zeros((2, 4)), 0, 1, 0)

    even = Light(np.array([0, 0.6, 0.8]), np.zeros(3), np.outer(np.ones(3), [0, 0, 0, 1]), 0, 0)
    monkeypatch.setattr(generator, "random_material", flat)
    monkeypatch.setattr(generator, "random_light", lambda rng: even)
    monkeypatch.setattr(generator, "degrade", lambda rng, image: image)
    monkeypatch.setattr(generator, "MAX_OBJECTS", 2)
    source, errors = generator.ImageGenerator(PARTS, VANTAGE, 0), []
    for number in range(30):
        image, labels = source.picture(number)
        blobs = cv2.connectedComponentsWithStats(image[..., 0])[2][1:]
        drawn = np.c_[blobs[:, :2], blobs[:, :2] + blobs[:, 2:4]] - 0.5
        for label in labels if len(blobs) == len(labels) else ():
            box = np.clip(
                np.r_[label.outline.min(0), label.outline.max(0)], -0.5, [639.5, 479.5] * 2
            )
            if label.pose_class >= 0:
                errors.append(min(drawn - box, key=lambda error: np.abs(error).max()))
    assert len(errors) > 20
    assert np.abs(errors).max() < 1.5
    assert np.mean(np.reshape(errors, (-1, 2)), 0) == pytest.approx([0, 0], abs=0.15)


def test_the_same_seed_gives_the_same_picture_and_it_survives_storage(tmp_path):
    image, labels = generator.ImageGenerator(PARTS, VANTAGE, 3).picture(7)
    other = generator.ImageGenerator(PARTS, VANTAGE, 3)
    assert not np.array_equal(other.picture(8)[0], image)
    assert np.array_equal(other.picture(7)[0], image)

    dataset = Dataset(tmp_path)
    dataset.write(7, image, labels)
    stored, read = dataset.read(*dataset.numbers())
    assert np.abs(stored.astype(int) - image).mean() < 8
    for first, second in zip(labels, read, strict=True):
        assert second.pose_class == first.pose_class
        assert second.outline == pytest.approx(first.outline, abs=0.01)
