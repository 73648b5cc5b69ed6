"""The large detector, from generated pictures to the exported networks."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from cell.resources import DEMO_BUNDLE, PICTURE_RECIPES
from cell_core.bundle import SECOND_OPINION_WEIGHTS, load_bundle, write_parts
from cell_core.sightings import UNKNOWN
from cell_detection.detector import Detector
from cell_geometry.vantage import Vantage
from cell_teach.course import Course
from cell_teach.evaluation.boxes import overlaps
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.generator import ImageGenerator
from cell_teach.synthetic.recipe import load_recipe
from cell_teach.training.lessons import make_lesson
from cell_teach.training.second_opinion import FEATURES, Namer

DEMO = load_bundle(DEMO_BUNDLE)
PARTS = [DEMO.parts["bracket"], DEMO.parts["flange"]]
VANTAGE = Vantage(336, 168, 500, 0.8, 0)
PLAIN = ("camera=null", "objects.length=null", "objects.distractors=0", "scatter.crowded=1")
RECIPE = load_recipe("free", PICTURE_RECIPES, [*PLAIN, "scatter.objects=5", "light.lamps=1"])
COURSE = Course(PARTS, VANTAGE, RECIPE, 0)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    dataset = Dataset(tmp_path_factory.mktemp("pictures"))
    with closing(ImageGenerator(PARTS, VANTAGE, 0, RECIPE)) as generator:
        for number in range(6):
            dataset.write(number, *generator.picture(number))
    return dataset


@pytest.fixture(scope="module")
def bundle(pictures, tmp_path_factory):
    """Trained for a number of steps, so that the processor's speed does not matter."""
    folder, rng = tmp_path_factory.mktemp("bundle"), np.random.default_rng(0)
    write_parts(folder, PARTS, DEMO.tool, {"recipe": RECIPE.model_dump(mode="json")})
    torch.manual_seed(0)
    for name in ("detector", "second_opinion"):
        lesson = make_lesson(name, COURSE)
        lesson.prepare(pictures, tmp_path_factory.mktemp(name), math.inf)
        optimiser = torch.optim.Adam(lesson.model.parameters(), lesson.learning_rate)
        for _ in range(120):
            optimiser.zero_grad()
            lesson.loss(rng, pictures, pictures.numbers()).backward()
            optimiser.step()
        lesson.export(folder)
    return load_bundle(folder)


def test_the_exported_networks_find_and_name_what_they_were_shown(bundle, pictures):
    detector, outcomes = Detector(bundle, 0.25), []
    for number in range(3):
        image, labels = pictures.read(number)
        found = detector.detect(image)
        for label in labels:
            box = np.r_[label.outline.min(0), label.outline.max(0)]
            if (box > 0).all() and (box[2:] < image.shape[1::-1]).all():
                hits = [each for each in found if overlaps(each.box[None], box[None]) > 0.6]
                outcomes.append([each.part for each in hits] == [PARTS[label.part].name])
    assert len(outcomes) > 5
    assert np.mean(outcomes) > 0.8


def test_a_higher_least_score_only_takes_names_and_boxes_away(bundle, pictures):
    image = pictures.read(0)[0]
    keen = {(each.part, each.score) for each in Detector(bundle, 0).detect(image)}
    least = float(np.median([score for _, score in keen]))
    strict = Detector(bundle, least).detect(image)
    named = {(each.part, each.score) for each in strict if each.part != UNKNOWN}
    assert named == {each for each in keen if each[1] >= least}


@pytest.mark.parametrize("name", ["detector", "second_opinion"])
def test_adapting_starts_from_the_bundles_weights(bundle, name):
    lesson = make_lesson(name, replace(COURSE, start=bundle))
    stored = load_file(bundle.folder / f"{name}.safetensors")
    assert all(torch.equal(stored[key], value) for key, value in lesson.model.state_dict().items())


def test_adapted_names_keep_half_of_the_old_weights_and_all_prototypes(bundle, pictures, tmp_path):
    lesson = make_lesson("second_opinion", replace(COURSE, start=bundle))
    lesson.prepare(pictures, tmp_path / "features", 0)
    lesson.model.linear.weight.data.zero_()
    lesson.export(tmp_path)
    old, new = (load_file(each / SECOND_OPINION_WEIGHTS) for each in (bundle.folder, tmp_path))
    assert torch.allclose(new["linear.weight"], old["linear.weight"] / 2)
    assert torch.equal(new["prototypes"], old["prototypes"])


def test_a_new_part_is_learned_in_full_beside_the_old_names(bundle, pictures, tmp_path):
    # The pictures show a second part, which this course takes for the new one.
    parts = [PARTS[0], DEMO.parts["clamp"], PARTS[1]]
    course = replace(COURSE, parts=parts, start=bundle, new=["clamp"])
    lesson, old = make_lesson("second_opinion", course), Namer(3)
    old.load_state_dict(load_file(bundle.folder / SECOND_OPINION_WEIGHTS))
    namer, kept = lesson.model, [0, 2, 3]
    features = old.mean + old.deviation * torch.randn(5, FEATURES)
    logits = [each.linear(each.standardised(features)) for each in (namer, old)]
    assert torch.allclose(logits[0][:, kept], logits[1], atol=1e-6)

    blank = namer.prototypes[1].clone()
    lesson.prepare(pictures, tmp_path / "features", math.inf)
    assert torch.equal(namer.prototypes[kept], old.prototypes)
    assert not torch.allclose(namer.prototypes[1], blank)
    namer.linear.weight.data.zero_()
    lesson.export(tmp_path)
    weight = load_file(tmp_path / SECOND_OPINION_WEIGHTS)["linear.weight"]
    assert torch.allclose(weight[kept], old.linear.weight / 2)
    assert not weight[1].any()


def test_features_are_kept_for_a_run_that_goes_on(pictures, tmp_path):
    first, second = (make_lesson("second_opinion", COURSE) for _ in range(2))
    first.prepare(pictures, tmp_path, 0)
    second.frozen = None
    second.prepare(pictures, tmp_path, 0)
    assert first.pictures == second.pictures == 1


def test_what_is_unlike_every_class_gets_a_low_opinion_however_sure_the_classifier_is():
    generator = torch.Generator().manual_seed(0)
    centres, classes = torch.randn(2, FEATURES, generator=generator), torch.arange(200) % 2
    features = centres[classes] + torch.randn(200, FEATURES, generator=generator)
    namer = Namer(2).requires_grad_(False)
    namer.summarise(features, classes)
    namer.linear.bias[0] = 100
    strange = 3 * torch.randn(20, FEATURES, generator=generator)
    assert namer(features[::2])[:, 0].min() > 0.7
    assert namer(strange).max() < 0.3
