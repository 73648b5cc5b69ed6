"""`cell adapt`, on photos from the simulator."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import torch

from cell import adapting
from cell.cli import main
from cell.resources import DEMO_BUNDLE
from cell_core.bundle import load_bundle
from cell_core.poses import planar, transform
from cell_core.sightings import Detection
from cell_geometry.vantage import Vantage
from cell_teach import jobs
from cell_teach.adaptation import trial
from cell_teach.adaptation.labelling import PhotoLabeller
from cell_teach.adaptation.variants import at_camera_size, variant
from cell_teach.course import Course
from cell_teach.evaluation.confusion import look_alikes
from cell_teach.labels.model import Annotation, Sample
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.labels import Label
from cell_teach.synthetic.recipe import DEFAULT_RECIPE
from cell_teach.training.lessons import make_lesson

LAID = [
    ("bracket", 0.4, -0.25, 1),
    ("flange", 0.5, -0.05, 0),
    ("clamp", 0.4, -0.1, 2.5),
    ("cleat", 0.52, -0.22, -2),
]


@pytest.fixture
def shot(photograph, bundle, config):
    """A photo, and each part's box from the image's corner."""
    image, view = photograph(*LAID)
    boxes = {}
    for name, x, y, yaw in LAID:
        part = bundle.parts[name]
        pose = planar(x, y, config.table.height, yaw) @ part.resting_poses[0].rest_from_mesh
        pixels = view.project(transform(pose, part.mesh.vertices)) + 0.5
        boxes[name] = np.r_[pixels.min(0), pixels.max(0)]
    return image, boxes


@pytest.fixture
def folders(shot, tmp_path, monkeypatch):
    """In the working folder: a copy of the demo bundle, and YOLO folders `mine` and `other`."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DEMO_BUNDLE, "parts")
    image, boxes = shot
    size = np.tile(image.shape[1::-1], 2)
    rows = [np.r_[(box[:2] + box[2:]) / 2, box[2:] - box[:2]] / size for box in boxes.values()]
    for name in ("mine", "other"):
        Path(name).mkdir()
        Path(name, "classes.txt").write_text("\n".join(boxes))
        PIL.Image.fromarray(image).save(f"{name}/the cell.PNG")
        np.savetxt(f"{name}/the cell.txt", np.c_[range(4), rows], ["%d", *["%f"] * 4])


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def run(capsys, *options):
    status = main(["adapt", "parts", *options, "--json"])
    printed = capsys.readouterr()
    return status, json.loads(printed.out) if printed.out else printed.err


def test_a_labelled_photo_makes_a_new_bundle_and_leaves_the_old(folders, capsys, monkeypatch):
    # How well so short a run ends depends on the processor. The next test is of the verdict.
    monkeypatch.setattr(trial.Marks, "loss_since", lambda *_: None)
    status, outcome = run(capsys, "--labelled", "mine", "--out", "new", "--minutes", "1.2")
    assert status == 0, outcome
    assert min(outcome["after"].values()) > 0.7
    assert outcome["boxes"] == {name: 1 for name, *_ in LAID}
    assert contents("parts") == contents(DEMO_BUNDLE)
    changed = {name for name, each in contents("new").items() if each != contents("parts")[name]}
    assert changed == {"bundle.json", "detector.onnx", "detector.safetensors"}
    (record,) = load_bundle(Path("new")).record["adaptations"]
    assert record["steps"]["detector"] > 0
    assert not Path("new.partial").exists()


@pytest.mark.parametrize(
    ("muted", "by", "options", "worse"),
    [
        (slice(0, 2), 50, ["--labelled", "mine", "--check", "other"], "photos_map50"),
        (slice(0, 2), 50, ["--unlabelled", "mine"], "generated_map50"),
        # Neither the loss of unknown objects nor fainter scores show in mAP.
        (slice(4, 5), 50, ["--labelled", "mine", "--check", "other"], "objects_found"),
        (slice(0, 5), 4, ["--labelled", "mine", "--check", "other"], "objects_found"),
    ],
)
def test_a_bundle_that_scores_worse_never_replaces_the_old(
    folders, capsys, monkeypatch, muted, by, options, worse
):
    def spoil(course, draft, *_):
        lesson = make_lesson("detector", course)
        with torch.no_grad():
            for layers in lesson.model.model[-1].cv3:
                layers[-1].bias[muted] -= by
        lesson.export(draft.bundle)
        return {}

    monkeypatch.setattr(adapting, "draw_and_train", spoil)
    monkeypatch.setattr(trial, "IMAGES", 2)
    out = "parts" if "--check" in options else "new"
    status, outcome = run(capsys, *options, "--out", out, "--overwrite")
    assert (status, outcome["worse"]) == (1, worse)
    assert contents("parts") == contents(DEMO_BUNDLE)
    assert {path.name for path in Path().iterdir()} == {"parts", "mine", "other"}


def test_a_run_that_goes_on_labels_nothing_again(folders, capsys, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(trial, "IMAGES", 1)
    monkeypatch.setattr(adapting, "draw_and_train", interrupt)
    assert run(capsys, "--labelled", "mine", "--out", "new")[0] == 130
    monkeypatch.setattr(adapting, "PhotoLabeller", None)
    monkeypatch.setattr(adapting, "draw_and_train", lambda *_: {})
    status, outcome = run(capsys, "--labelled", str(Path("mine").resolve()), "--out", "new")
    assert (status, sum(outcome["boxes"].values())) == (0, 4)


def test_a_folder_given_as_both_kinds_is_split_by_its_labels(folders, capsys, monkeypatch):
    shutil.copy("mine/the cell.PNG", "mine/a first.png")
    monkeypatch.setattr(trial, "IMAGES", 1)
    monkeypatch.setattr(adapting, "draw_and_train", lambda *_: {})
    outcome = run(capsys, "--labelled", "mine", "--unlabelled", "mine", "--out", "new")[1]
    assert [outcome[f"{kind}_photos"] for kind in ("labelled", "unlabelled", "confirmed")] == [
        1
    ] * 3
    # As labelled photos alone, the first is empty, and must not be the only one scored.
    assert run(capsys, "--labelled", "mine", "--out", "newer")[1]["before"]["photos_map50"] == 1


def test_about_half_of_the_pictures_come_from_the_photos(bundle, tmp_path):
    photos, pictures = Dataset(tmp_path / "photos"), Dataset(tmp_path / "pictures")
    photos.write(0, np.full((48, 64, 3), (200, 0, 0), np.uint8), [])
    camera = Vantage(64, 48, 115, 0.85, 0)
    course = Course(list(bundle.parts.values()), camera, DEFAULT_RECIPE, 0, photos=photos)
    jobs._draw(course, pictures, range(60), math.inf)
    is_red = [(pictures.read(number)[0].argmax(2) == 0).all() for number in range(60)]
    assert 20 < sum(is_red) < 40


def test_parts_that_the_photos_show_mixed_up_are_drawn_more(folders, capsys, monkeypatch):
    Path("mine/classes.txt").write_text("bracket\nflange\ncleat\nclamp")
    for suffix in ("PNG", "txt"):
        shutil.copy(f"mine/the cell.{suffix}", f"mine/again.{suffix}")
    courses = []
    monkeypatch.setattr(adapting, "draw_and_train", lambda course, *_: courses.append(course) or {})
    monkeypatch.setattr(trial, "IMAGES", 2)
    assert run(capsys, "--labelled", "mine", "--out", "new")[1]["look_alikes"] == ["clamp", "cleat"]
    assert courses[0].recipe.objects.weights == {"clamp": 2, "cleat": 2}


def test_one_data_yaml_gives_its_train_photos_to_learn_and_its_val_photos_to_check(
    folders, capsys, monkeypatch
):
    Path("data.yaml").write_text(
        "{train: mine, val: other, names: [bracket, flange, clamp, cleat]}"
    )
    Path("other/the cell.txt").write_text(Path("mine/the cell.txt").read_text().splitlines()[0])
    monkeypatch.setattr(adapting, "draw_and_train", lambda *_: {})
    monkeypatch.setattr(trial, "IMAGES", 1)
    status, outcome = run(capsys, "--labelled", "data.yaml", "--check", "data.yaml", "--out", "new")
    assert (status, sum(outcome["boxes"].values())) == (0, 4)


def test_a_rare_mix_up_a_miss_and_a_false_box_make_no_look_alikes():
    assert look_alikes(np.array([[50, 4, 9], [1, 3, 9], [9, 9, 0]])) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Give photos"),
        (["--labelled", "mine", "--check", "mine"], "not trained on"),
        (["--unlabelled", "mine", "--check", "mine"], "not trained on"),
        (["--unlabelled", "bare"], "confirm no detection"),
        (["--unlabelled", "broken"], "cut.jpg is damaged"),
        (["--labelled", "mine", "--check", "other", "--out", "parts"], "--overwrite"),
        (["--labelled", "mine", "--out", "parts", "--overwrite"], "give some as --check"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(folders, capsys, options, message):
    for name in ("bare", "broken"):
        Path(name).mkdir()
        PIL.Image.new("RGB", (640, 480), "grey").save(f"{name}/table.png")
    Path("broken/cut.jpg").write_bytes(b"\xff\xd8")
    before = set(Path().iterdir())
    status, said = run(capsys, "--out", "new", *options)
    assert status == 2
    assert message in said
    assert set(Path().iterdir()) == before


def test_the_model_confirms_the_right_name_and_neither_a_wrong_one_nor_bare_table(shot, bundle):
    image, boxes = shot
    labeller, bare = PhotoLabeller(bundle), np.array([5.0, 5, 65, 55])
    labeller._detector.detect = lambda _: [
        Detection("bracket", 0.9, boxes["bracket"] - 0.5),
        Detection("clamp", 0.9, boxes["flange"] - 0.5),
        Detection("flange", 0.9, bare),
    ]
    labelled = labeller.confirmed(Sample("photo", image, ()))
    assert labelled.parts == ["bracket"]
    assert [label.part for label in labelled.labels] == [0, len(bundle.parts)]
    left, top, right, bottom = boxes["flange"].round().astype(int)
    assert (
        np.ptp(labelled.image[top + 1 : bottom - 1, left + 1 : right - 1], axis=(0, 1)).max() == 0
    )


def test_an_object_that_the_user_left_unlabelled_is_still_taught_as_an_obstacle(shot, bundle):
    image, boxes = shot
    sample = Sample("photo", image, (Annotation("Flange", tuple(boxes["flange"])),))
    assert [label.part for label in PhotoLabeller(bundle).as_given(sample).labels] == [1, 4, 4, 4]


def test_what_lies_in_a_crowd_is_painted_out_and_gets_no_label(shot, bundle):
    crowd = Annotation("flange", (0, 0, 640, 480), crowd=True)
    labelled = PhotoLabeller(bundle).as_given(Sample("photo", shot[0], (crowd,)))
    assert not labelled.labels
    assert not np.ptp(labelled.image, axis=(0, 1)).any()


def test_a_variants_label_follows_its_part(tmp_path):
    camera, photos = Vantage(320, 240, 500, 0.8, 0), Dataset(tmp_path)
    image = np.full((960, 720, 3), 40, np.uint8)
    image[100:250, 420:660] = 250
    outline = np.array([[420, 100], [660, 100], [660, 250], [420, 250]]) - 0.5
    photos.write(0, *at_camera_size(image, [Label(0, -1, outline, np.empty(0))], camera))
    for seed in range(20):
        picture, (label,) = variant(np.random.default_rng(seed), photos, camera)
        grey = picture.mean(2)
        rows, columns = np.nonzero(grey > (grey.max() + np.median(grey)) / 2)
        drawn = [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
        assert label.box_within(320, 240) == pytest.approx(drawn, abs=3)
