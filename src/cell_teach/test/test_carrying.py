"""Networks that start from a bundle's weights, for other parts."""

import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import load_file

from cell.resources import DEMO_BUNDLE
from cell_core.bundle import DETECTOR, DETECTOR_WEIGHTS, ORIENTATION, load_bundle
from cell_core.errors import UserError
from cell_core.networks import Network
from cell_geometry.vantage import Vantage
from cell_orientation.estimator import ANGLE_BINS
from cell_teach.course import Course
from cell_teach.stored import check_weights
from cell_teach.synthetic.recipe import DEFAULT_RECIPE
from cell_teach.training.backbone import as_input
from cell_teach.training.detection import build_detector
from cell_teach.training.lessons import make_lesson

DEMO = load_bundle(DEMO_BUNDLE)
PARTS = list(DEMO.parts.values())
COURSE = Course(PARTS, Vantage(640, 480, 1150, 0.85, 0), DEFAULT_RECIPE, 0)
IMAGES = np.random.default_rng(0).integers(256, size=(4, 64, 64, 3), dtype=np.uint8)


def answers(model):
    with torch.no_grad():
        return model.eval()(as_input(torch.from_numpy(IMAGES)))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A bundle, and the orientation network that was exported into it."""
    folder = shutil.copytree(DEMO_BUNDLE, tmp_path_factory.mktemp("taught") / "parts")
    lesson = make_lesson("orientation", COURSE)
    lesson.model(torch.rand(8, 3, 64, 64))  # Moves the batch norms' statistics.
    lesson.export(folder)
    return load_bundle(folder), lesson.model


# From 48 parts, Ultralytics widens the head.
@pytest.mark.parametrize("count", [1, 46])
def test_the_detector_gives_the_same_boxes_and_scores_for_the_old_classes(count):
    old = build_detector(len(PARTS) + 1)
    old.load_state_dict(load_file(DEMO_BUNDLE / DETECTOR_WEIGHTS))
    added = [replace(PARTS[0], name=f"new {number}") for number in range(count)]
    course = replace(COURSE, parts=PARTS + added, start=DEMO, new=[each.name for each in added])
    before, after = answers(old)[0], answers(make_lesson("detector", course).model)[0]
    assert after.shape[1] == before.shape[1] + count
    # Four rows for the box, four for the parts, and last the unknown objects'.
    assert torch.allclose(after[:, [*range(8), -1]], before, rtol=1e-4, atol=0)


def test_the_orientation_network_comes_back_exactly_from_its_export(taught):
    bundle, model = taught
    restored = make_lesson("orientation", replace(COURSE, start=bundle)).model
    assert torch.equal(answers(restored), answers(model))
    exported = Network(bundle.folder / ORIENTATION)(IMAGES)
    assert exported == pytest.approx(answers(restored).exp().numpy(), rel=1e-3)


def test_old_poses_keep_their_odds_when_a_revision_moves_them_and_a_part_is_added(taught):
    bundle, model = taught
    first, second = PARTS[0].resting_poses
    tipped = replace(first, rest_from_mesh=first.rest_from_mesh[[1, 2, 0, 3]])
    revised = replace(PARTS[0], resting_poses=(second, tipped, first))
    parts = [revised, *PARTS[1:], replace(PARTS[1], name="new")]
    course = replace(COURSE, parts=parts, start=bundle, new=[revised.name, "new"])
    after = answers(make_lesson("orientation", course).model)

    def odds(logs):
        return (logs[:, :-1] - logs[:, -1:]).unflatten(1, (-1, ANGLE_BINS))

    assert odds(after).shape[1] == 11
    assert torch.allclose(odds(after)[:, [2, 0, *range(3, 9)]], odds(answers(model)), atol=1e-5)


def test_the_orientation_network_is_not_shown_pictures_from_photos():
    class Pictures:
        def read(self, number):
            read.add(number)
            return IMAGES[0], []

    read, course = set(), replace(COURSE, photos=["one"])
    make_lesson("orientation", course).loss(np.random.default_rng(0), Pictures(), range(8))
    assert read == {number for number in range(8) if not course.is_photo(number)}
    assert len(read) < 8


@pytest.mark.parametrize("fault", ["cut", "missing", "other", "external"])
def test_weights_that_cannot_be_restored_are_a_clear_error(taught, tmp_path, fault):
    folder = shutil.copytree(taught[0].folder, tmp_path / "parts")
    check_weights(load_bundle(folder))
    path = folder / ORIENTATION
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:500])
    elif fault == "missing":
        (folder / DETECTOR_WEIGHTS).unlink()
    elif fault == "other":
        shutil.copy(folder / DETECTOR, path)
    else:
        onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    with pytest.raises(UserError, match="is damaged"):
        check_weights(load_bundle(folder))
