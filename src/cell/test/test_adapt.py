"""`cell adapt`, on photos from the simulator."""

import json
import math
import shutil
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import torch

from cell import adapting
from cell.cli import main
from cell.resources import DEMO_BUNDLE
from cell_core.bundle import PHOTOS, load_bundle
from cell_core.poses import planar, transform
from cell_core.sightings import UNKNOWN, Detection
from cell_detection.detector import Detector
from cell_geometry.vantage import Vantage
from cell_teach import jobs
from cell_teach.adaptation import trial
from cell_teach.adaptation.album import Album, Entry, write_album
from cell_teach.adaptation.labelling import Labelled, PhotoLabeller
from cell_teach.adaptation.variants import variant
from cell_teach.course import Course
from cell_teach.evaluation.confusion import look_alikes
from cell_teach.labels.model import Annotation, Sample
from cell_teach.synthetic.dataset import Dataset, encode_jpeg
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


@pytest.fixture
def courses(monkeypatch):
    """Those that would have been trained."""
    asked = []
    monkeypatch.setattr(adapting, "draw_and_train", lambda course, *_: asked.append(course) or {})
    monkeypatch.setattr(trial, "IMAGES", 1)
    return asked


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def run(capsys, *options, bundle="parts"):
    status = main(["adapt", bundle, *options, "--json"])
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
    changed = {name for name, _ in contents("new").items() - contents("parts").items()}
    assert changed == {"bundle.json", "detector.onnx", "detector.safetensors", PHOTOS}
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


def test_photos_are_passed_on_once_each_and_without_what_the_camera_noted(
    folders, shot, capsys, courses, monkeypatch
):
    exif = PIL.Image.Exif()
    exif[0x010E] = "Hall 7, Works Road"
    Path("other/the cell.PNG").unlink()
    PIL.Image.fromarray(shot[0]).save("other/the cell.jpg", exif=exif)
    assert b"Works Road" in Path("other/the cell.jpg").read_bytes()
    assert run(capsys, "--labelled", "other", "--out", "first")[0] == 0
    outcome = run(capsys, "--labelled", "mine", "--out", "second", bundle="first")[1]
    assert (outcome["earlier_photos"], outcome["boxes"]["clamp"]) == (1, 2)
    assert len(courses[1].photos) == 2
    assert Album(Path("second"), []).page(0) == Album(Path("first"), []).page(0)
    for content in contents("second").values():
        assert b"Works Road" not in content
        assert b"the cell.jpg" not in content

    Path("other/classes.txt").write_text("bracket\nflange\nclamp\nwidget")
    assert run(capsys, "--labelled", "other", "--out", "third", bundle="second")[0] == 0
    assert [len(each.markings) for each in courses[2].photos.entries] == [4, 4]
    assert courses[2].photos.entries[1].markings[3].name == "widget"

    monkeypatch.setattr(adapting, "MAX_PHOTOS", 1)
    for options, message in [
        (["--labelled", "mine", "--check", "other"], "was adapted with"),
        (["--unlabelled", "other"], "keeps all of these"),
        (["--labelled", "mine"], "keeps 1 other"),
    ]:
        status, said = run(capsys, *options, "--out", "fourth", bundle="first")
        assert status == 2
        assert message in said


@pytest.mark.parametrize(("options", "images"), [([], 4), (["--check", "other"], 5)])
def test_each_bundle_looks_at_each_picture_once(
    folders, capsys, courses, monkeypatch, options, images
):
    find, seen = Detector.find, []
    monkeypatch.setattr(Detector, "find", lambda *given: seen.append(1) or find(*given))
    assert run(capsys, "--labelled", "mine", *options, "--out", "new")[0] == 0
    # One more for the labelling.
    assert len(seen) == images + 1


def test_about_half_of_the_pictures_come_from_the_photos(bundle, tmp_path):
    pictures, red = Dataset(tmp_path / "pictures"), np.full((48, 64, 3), (200, 0, 0), np.uint8)
    write_album(tmp_path, [(Entry(sha256="", labelled=True, markings=()), encode_jpeg(red))])
    photos = Album(tmp_path, bundle.parts)
    camera = Vantage(64, 48, 115, 0.85, 0)
    course = Course(list(bundle.parts.values()), camera, DEFAULT_RECIPE, 0, photos=photos)
    jobs._draw(course, pictures, range(60), math.inf)
    is_red = [(pictures.read(number)[0].argmax(2) == 0).all() for number in range(60)]
    assert 20 < sum(is_red) < 40


def test_parts_that_the_photos_show_mixed_up_are_drawn_more(folders, capsys, courses, monkeypatch):
    monkeypatch.setattr(trial, "IMAGES", 2)
    Path("mine/classes.txt").write_text("bracket\nflange\ncleat\nclamp")
    for suffix in ("PNG", "txt"):
        shutil.copy(f"mine/the cell.{suffix}", f"mine/again.{suffix}")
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
    assert [name for name, _ in labelled.boxes] == ["bracket", UNKNOWN]
    left, top, right, bottom = boxes["flange"].round().astype(int)
    assert (
        np.ptp(labelled.image[top + 1 : bottom - 1, left + 1 : right - 1], axis=(0, 1)).max() == 0
    )


def test_an_object_that_the_user_left_unlabelled_is_still_taught_as_an_obstacle(shot, bundle):
    image, boxes = shot
    sample = Sample("photo", image, (Annotation("Flange", tuple(boxes["flange"])),))
    names = [name for name, _ in PhotoLabeller(bundle).as_given(sample).boxes]
    assert names == ["flange", UNKNOWN, UNKNOWN, UNKNOWN]


def test_what_lies_in_a_crowd_is_painted_out_and_gets_no_label(shot, bundle):
    crowd = Annotation("flange", (0, 0, 640, 480), crowd=True)
    labelled = PhotoLabeller(bundle).as_given(Sample("photo", shot[0], (crowd,)))
    assert not labelled.boxes
    assert not np.ptp(labelled.image, axis=(0, 1)).any()


def test_a_variants_label_follows_its_part(tmp_path):
    camera = Vantage(320, 240, 500, 0.8, 0)
    image = np.full((960, 720, 3), 40, np.uint8)
    octagon = np.array([[1, 0], [3, 0], [4, 1], [4, 3], [3, 4], [1, 4], [0, 3], [0, 1]])
    cv2.fillPoly(image, [(octagon * [60, 37.5] + [420, 100]).astype(np.int32)], (250,) * 3)
    box = np.array([420, 100, 660, 250]) - 0.5
    small, markings = Labelled(image, [("block", box)], ["block"]).at_camera_size(camera)
    write_album(
        tmp_path, [(Entry(sha256="", labelled=True, markings=markings), encode_jpeg(small))]
    )
    photo = Album(tmp_path, ["block"]).read(0)
    for seed in range(20):
        picture, (label,) = variant(np.random.default_rng(seed), *photo, camera)
        grey = picture.mean(2)
        rows, columns = np.nonzero(grey > (grey.max() + 2 * np.median(grey)) / 3)
        drawn = [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
        assert label.box_within(320, 240) == pytest.approx(drawn, abs=3)
