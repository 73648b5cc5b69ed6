"""`cell evaluate` and `cell detect` on photos from the simulator, labelled from its own state."""

import json
import math
import shutil
import subprocess
import sys
import weakref
from dataclasses import replace
from pathlib import Path

import cv2
import lxml.html
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cell.cli import main
from cell.resources import DEMO_BUNDLE
from cell_core.errors import UserError
from cell_core.poses import planar, transform
from cell_detection.detector import Detector
from cell_teach.evaluation.examination import MAX_WORKERS, examine
from cell_teach.evaluation.generated import generated_samples
from cell_teach.labels.model import Sample

LAID = [
    ("bracket", 0.4, -0.25, 1),
    ("flange", 0.5, -0.05, 0),
    ("clamp", 0.4, -0.1, 2.5),
    ("cleat", 0.52, -0.22, -2),
]
MARKUP = "<img src=x onerror=f()>&amp;"


@pytest.fixture
def shot(photograph, bundle, config):
    """A photo and its COCO annotations."""
    image, view = photograph(*LAID)
    annotations = []
    for name, x, y, yaw in LAID:
        part, world_from_rest = bundle.parts[name], planar(x, y, config.table.height, yaw)
        world_from_mesh = world_from_rest @ part.resting_poses[0].rest_from_mesh
        pixels = view.project(transform(world_from_mesh, part.mesh.vertices)) + 0.5
        tail, tip = view.project(transform(world_from_rest, np.array([[0, 0, 0], [0.01, 0, 0]])))
        annotations.append(
            {
                "category_id": list(bundle.parts).index(name),
                "bbox": [*pixels.min(0), *np.ptp(pixels, axis=0)],
                "resting_pose": 0,
                "angle_deg": math.degrees(math.atan2(*(tip - tail)[::-1])),
            }
        )
    return image, annotations


@pytest.fixture
def data(shot, bundle, tmp_path, monkeypatch):
    """In the working folder. The second photo's labels have the twins the wrong way round."""
    monkeypatch.chdir(tmp_path)
    image, annotations = shot
    twins = {2: 3, 3: 2}
    swapped = [
        {"category_id": twins.get(each["category_id"], each["category_id"]), "bbox": each["bbox"]}
        for each in annotations
    ]
    height, width = image.shape[:2]
    document = {
        "categories": [{"id": index, "name": name} for index, name in enumerate(bundle.parts)],
        "images": [],
        "annotations": [],
    }
    for number, (name, entries) in enumerate([("a.png", annotations), (f"{MARKUP}.png", swapped)]):
        cv2.imwrite(name, cv2.GaussianBlur(image[..., ::-1], (0, 0), 0.3 + number))
        document["images"].append(
            {"id": number, "file_name": name, "width": width, "height": height}
        )
        for entry in entries:
            serial = len(document["annotations"]) + 1
            document["annotations"].append(
                entry | {"id": serial, "image_id": number, "area": 1, "iscrowd": 0}
            )
    Path("labels.json").write_text(json.dumps(document))
    return document


@pytest.fixture
def cell(capsys):
    def run(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out.splitlines()[-1])

    return run


def evaluating(*options, bundle=DEMO_BUNDLE):
    return ["evaluate", str(bundle), "labels.json", "--pictures", "0", *options]


def test_the_scores_are_those_of_pycocotools_on_what_detect_prints(data, cell, bundle):
    names = [image["file_name"] for image in data["images"]]
    parts = list(bundle.parts)
    found = [
        row | {"image_id": names.index(row["image"]), "category_id": parts.index(row["part"])}
        for row in cell("detect", DEMO_BUNDLE, *names, "--min-score", 0.001)
    ]
    labels = COCO("labels.json")
    reference = COCOeval(labels, labels.loadRes(found), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()

    figures = cell(*evaluating("--min-score", 0.5))
    assert figures["map50"] == pytest.approx(reference.stats[1])
    # `detect` rounds its boxes, which can tip one over a level of IoU.
    assert figures["map50_95"] == pytest.approx(reference.stats[0], abs=0.02)
    assert figures["confusion"][2:] == [[0, 0, 1, 1, 0], [0, 0, 1, 1, 0], [0] * 5]
    (worst,) = figures["worst"]
    assert {(each["true"], each["found"]) for each in worst["errors"]} == {
        ("clamp", "cleat"),
        ("cleat", "clamp"),
    }
    angles = figures["orientation"]["photos"]
    assert angles["network"]["heading"]["count"] == angles["pca"]["heading"]["total"] == 4
    assert angles["pca"]["grasp"]["median_error_deg"] < 10

    merged = cell(*evaluating("--merge", "clamp", "cleat"))
    assert (merged["map50"], merged["unmerged"]["map50"]) == (1, figures["map50"])
    assert merged["confusion"] == np.diag([2, 2, 4, 0]).tolist()


def test_photos_with_no_part_count_as_false_alarms_and_not_in_the_precision(data, cell):
    Path("others").mkdir()
    shutil.copy("a.png", "others/look-alikes.png")
    cv2.imwrite("others/bare.png", np.full((90, 60), 128, np.uint8))
    options = ["--merge", "clamp", "cleat", "--unknown", "others"]
    figures = cell(*evaluating(*options))
    alarms = figures["no_part"]
    assert (figures["photos"], figures["map50"], alarms["used"]["recall"]) == (2, 1, 0.75)
    assert (alarms["photos"], alarms["images"]) == (2, ["others/look-alikes.png"])
    assert cell(*evaluating("--unknown", "."))["no_part"]["photos"] == 2
    assert cell(*evaluating(*options[3:], "--recall", 1))["no_part"]["used"] is None


def test_unknown_photos_within_a_folder_of_labels_stay_out_of_the_precision(data, cell):
    Path("set/others").mkdir(parents=True)
    for name in ("a.png", "others/b.png"):
        shutil.copy("a.png", Path("set", name))
    Path("set/classes.txt").write_text("bracket")
    Path("set/a.txt").write_text("0 0.5 0.5 0.1 0.1")
    figures = cell("evaluate", DEMO_BUNDLE, "set", "--unknown", "set/others", "--pictures", 0)
    assert (figures["photos"], figures["no_part"]["photos"]) == (1, 1)


def figures_without(module, *options):
    script = f"import sys, cell.cli; sys.modules['{module}'] = None; sys.exit(cell.cli.main())"
    command = [sys.executable, "-c", script, *evaluating(*options, "--json")]
    return json.loads(subprocess.check_output(command))


def test_photos_alone_need_no_opengl(data):
    assert figures_without("moderngl")["reality_gap"] is None


def test_the_reality_gap_needs_no_pytorch(data):
    figures = figures_without("torch", "--pictures", "4")
    gap, angles = figures["reality_gap"], figures["orientation"]["generated"]
    assert gap["generated_map50"] > 0.85
    assert gap["map50"] == pytest.approx(gap["generated_map50"] - figures["map50"])
    assert angles["network"]["heading"]["rate"] > 0.85 > angles["pca"]["heading"]["rate"]
    assert angles["pca_on_true_outline"]["grasp"]["rate"] > 0.75


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({}, "does not record how"),
        ({"recipe": {"surfaces": {"photos": {"folder": "gone"}}}}, "Cannot read gone"),
    ],
)
def test_pictures_follow_the_bundles_own_recipe_or_are_refused(bundle, record, message):
    kept = {key: bundle.record[key] for key in ("seed", "vantage")}
    with pytest.raises(UserError, match=f"{message}.*--pictures 0"):
        next(generated_samples(replace(bundle, record=kept | record), 1))


def test_the_page_stands_alone_and_shows_names_as_text(data, capsys):
    shutil.copytree(DEMO_BUNDLE, "parts")
    for path in (Path("parts/bundle.json"), Path("labels.json")):
        path.write_text(path.read_text().replace('"clamp"', f'"{MARKUP}"'))
    assert main(evaluating(bundle="parts")) == 0
    assert "2 photos, 8 objects: mAP50 0." in capsys.readouterr().out

    page = lxml.html.parse("evaluation.html").getroot()
    assert MARKUP in page.xpath("//table[@class='matrix']//th/span/text()")
    assert f"{MARKUP}.png" in page.xpath("//figcaption/small/text()")
    assert not page.xpath("//img | //script | //link | //*[@onerror or @src]")
    assert {link[:5] for link in page.xpath("//@href")} == {"data:"}


def test_a_page_is_replaced_only_on_request_and_never_after_a_fault(data, cell, capsys):
    Path("evaluation.html").write_text("mine")
    assert Path(cell(*evaluating())["page"]).name == "evaluation-2.html"
    assert main(evaluating("--out", "evaluation.html")) == 2
    assert "--overwrite" in capsys.readouterr().err

    replacing, photo = evaluating("--out", "evaluation.html", "--overwrite"), Path("a.png")
    whole = photo.read_bytes()
    photo.write_bytes(whole[:999])
    assert main(replacing) == 2
    assert capsys.readouterr().err.startswith("a.png is damaged")
    assert Path("evaluation.html").read_text() == "mine"
    photo.write_bytes(whole)
    assert "mAP50" in Path(cell(*replacing)["page"]).read_text()


def test_a_resting_pose_that_the_part_lacks_is_refused(data, capsys):
    data["annotations"][0]["resting_pose"] = 7
    Path("labels.json").write_text(json.dumps(data))
    assert main(evaluating()) == 2
    assert "a.png give 'bracket' resting pose 7" in capsys.readouterr().err


def test_images_are_let_go_as_they_are_done(bundle):
    alive, counts = weakref.WeakSet(), []

    def samples():
        for _ in range(4 * MAX_WORKERS):
            alive.add(sample := Sample("black", np.zeros((8, 8, 3), np.uint8), ()))
            counts.append(len(alive))
            yield sample

    assert len(examine(bundle, samples()).images) == 4 * MAX_WORKERS
    assert max(counts) <= 3 * MAX_WORKERS + 2


def test_photos_of_any_size_and_shape_give_boxes_in_their_own_pixels(shot, bundle):
    image, detector = shot[0], Detector(bundle, 0.5)

    def boxes(photo):
        return {found.part: found.corner_box for found in detector.detect(photo) if found.part}

    plain, height = boxes(image), len(image)
    assert len(plain) == len(LAID)
    large = boxes(cv2.resize(image, None, fx=6, fy=6))
    portrait = boxes(cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE))
    for part, (left, top, right, bottom) in plain.items():
        assert large[part] / 6 == pytest.approx(plain[part], abs=1)
        assert portrait[part] == pytest.approx([height - bottom, left, height - top, right])

    keen = Detector(bundle, 0)
    for height, width in [(1, 1), (3, 5000), (5000, 3), (333, 333)]:
        for found in keen.detect(cv2.resize(image, (width, height))):
            assert (found.corner_box >= 0).all()
            assert (found.corner_box <= [width, height] * 2).all()
