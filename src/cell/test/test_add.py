"""`cell teach --add`."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh

from cell import adding, teaching
from cell.addition_text import describe
from cell.cli import main
from cell.rehearsal import Rehearsal
from cell.resources import DEMO_BUNDLE, DEMO_CAD
from cell.revising import pins, with_pins_of
from cell_core.bundle import ORIENTATION, load_bundle, write_parts
from cell_core.config import PartConfig, PinnedGrasp
from cell_core.poses import invert, planar, transform
from cell_core.sightings import UNKNOWN
from cell_geometry.cad.analysis import analyse, examine
from cell_teach.adaptation.album import Album, Entry, Marking, write_album
from cell_teach.adaptation.handing_on import hand_on
from cell_teach.evaluation import comparison
from cell_teach.evaluation.classes import Classes
from cell_teach.synthetic.dataset import encode_jpeg
from cell_teach.training.lessons import make_lesson
from cell_teach.training.orientation import OrientationLesson


def page(image, **boxes):
    markings = [Marking(name=name.strip("_"), box=list(box)) for name, box in boxes.items()]
    return Entry(sha256="", labelled=True, markings=markings), encode_jpeg(image)


@pytest.fixture(scope="module")
def taught(bundle, tmp_path_factory):
    """The demo bundle with a pin, a photo, and an orientation network that knows nothing."""
    folder = shutil.copytree(DEMO_BUNDLE, tmp_path_factory.mktemp("taught") / "parts")
    first, *others = bundle.parts.values()
    pose, *rest = first.resting_poses
    pinned = replace(pose, grasps=pose.grasps[1:2], pinned=True)
    parts = [replace(first, resting_poses=(pinned, *rest)), *others]
    write_parts(folder, parts, bundle.tool, bundle.record)
    OrientationLesson(parts, lambda _: False).export(folder)
    write_album(folder, [page(np.full((480, 640, 3), 90, np.uint8), clamp=(100, 100, 200, 180))])
    return folder


@pytest.fixture
def folders(taught, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(comparison, "PICTURES", 6)
    shutil.copytree(taught, "parts")
    trimesh.creation.box((40, 24, 12)).export("block.stl")


@pytest.fixture
def quickly(monkeypatch):
    """With no other process, no convex pieces and no rehearsal."""
    monkeypatch.setattr(
        teaching,
        "examine_all",
        lambda cad, *settings: [examine(path, *settings, decompose=False) for path in cad],
    )
    monkeypatch.setattr(teaching, "rehearse", lambda *_: Rehearsal())


def untrained(course, draft, *_, muted=()):
    for name in ("detector", "orientation"):
        lesson = make_lesson(name, course)
        if name == "detector":
            with torch.no_grad():
                for layers in lesson.model.model[-1].cv3:
                    layers[-1].bias[list(muted)] -= 50
        lesson.export(draft.bundle)
    return {}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def run(capsys, *options):
    status = main(["teach", *map(str, options), "--add", "parts", "--json"])
    printed = capsys.readouterr()
    return status, json.loads(printed.out) if printed.out else printed.err


def test_a_part_is_added_and_the_old_ones_keep_their_grasps_and_photos(
    folders, taught, capsys, monkeypatch
):
    # How well so short a run ends depends on the processor. Other tests are of the verdict.
    monkeypatch.setattr(comparison, "CHANCE", 1)
    status, outcome = run(capsys, "block.stl", "--out", "new", "--minutes", "2")
    print(outcome, *describe(outcome), sep="\n")
    assert status == 0, outcome
    assert outcome["added"] == ["block"]
    assert outcome["steps"].keys() == {"detector", "orientation"}
    assert outcome["rehearsal"] != load_bundle(taught).record["rehearsal"]
    old, new = (json.loads(Path(each, "bundle.json").read_text()) for each in ("parts", "new"))
    assert new["parts"][:4] == old["parts"]
    assert new["record"]["recipe"]["objects"]["weights"] == {}
    assert new["record"]["additions"][0]["scores"] == outcome["scores"]
    assert contents("new")["photos.safetensors"] == contents(taught)["photos.safetensors"]
    assert contents("parts") == contents(taught)
    assert not Path("new.partial").exists()


def test_a_regression_is_named_and_never_replaces_the_old_bundle(
    folders, quickly, taught, capsys, monkeypatch
):
    monkeypatch.setattr(adding, "draw_and_train", lambda *given: untrained(*given, muted=[1]))
    status, outcome = run(capsys, "block.stl", "--out", "parts", "--overwrite")
    assert status == 1, outcome
    assert outcome["bundle"] is None
    assert {each["part"] for each in outcome["scores"] if each["worse"]} - {None} == {"flange"}
    assert "Worse than before: flange" in describe(outcome)[-1]
    assert contents("parts") == contents(taught)
    assert {path.name for path in Path().iterdir()} == {"parts", "block.stl"}


def test_a_revision_takes_its_parts_place_and_an_interrupted_run_goes_on(
    folders, quickly, capsys, monkeypatch
):
    def interrupt(course, *_):
        courses.append(course)
        raise KeyboardInterrupt

    courses = []
    Path("block.stl").rename("clamp.stl")
    monkeypatch.setattr(adding, "draw_and_train", interrupt)
    command = ["clamp.stl", DEMO_CAD / "cleat.stl", "--out", "new"]
    assert run(capsys, *command)[0] == 130
    assert courses[0].recipe.objects.weights == {"clamp": pytest.approx(2)}
    assert courses[0].seed not in (0, 1)

    monkeypatch.setattr(adding, "draw_and_train", untrained)
    monkeypatch.setattr(adding, "hand_on", None)
    monkeypatch.setattr(adding, "analyse", None)
    status, outcome = run(capsys, *command)
    assert (status, outcome["added"], outcome["replaced"]) == (0, [], ["clamp"])
    assert [each["before"] for each in outcome["scores"] if each["part"] == "clamp"] == [None] * 3
    assert "old revision of clamp is painted out" in describe(outcome)[-1]
    parts = load_bundle(Path("new")).parts
    assert list(parts) == ["bracket", "flange", "clamp", "cleat"]
    assert parts["clamp"].mesh.length == pytest.approx(0.04)
    assert not Album(Path("new"), parts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["missing.stl"], "Cannot read missing.stl"),
        (["block.stl", "--recipe", "default"], "own recipe"),
        (["block.stl", "--seed", "0"], "own recipe"),
        (["block.stl", "--merge", "block", "bolt"], "no part 'bolt'"),
        (["block.stl", "--out", "parts"], "--overwrite"),
        (["Clamp.stl"], "spelt nearly as 'clamp'"),
        (["copy.stl"], "the same as the file of 'cleat'"),
        (["block.stl", "twin.stl"], "the same as the file of 'twin'"),
        ([DEMO_CAD / "cleat.stl"], "has these parts already"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(folders, quickly, capsys, options, message):
    shutil.copy(DEMO_CAD / "cleat.stl", "copy.stl")
    shutil.copy("block.stl", "twin.stl")
    before = set(Path().iterdir())
    status, said = run(capsys, *options, *([] if "--out" in options else ["--out", "new"]))
    assert status == 2
    assert message in said
    assert set(Path().iterdir()) == before


def test_an_old_revision_may_stay_on_under_another_name(folders, quickly, capsys, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(adding, "hand_on", interrupt)
    Path("block.stl").rename("cleat.stl")
    shutil.copy(DEMO_CAD / "cleat.stl", "cleat_a.stl")
    assert run(capsys, "cleat.stl", "cleat_a.stl", "--out", "new")[0] == 130
    old, new = (load_bundle(Path(each)).parts for each in ("parts", "new.partial/bundle"))
    assert new["cleat_a"].sha256 == old["cleat"].sha256 != new["cleat"].sha256


def test_a_gripper_that_would_lose_an_old_parts_pin_is_refused(folders, quickly, capsys):
    old = load_bundle(Path("parts"))
    first = old.parts["bracket"]
    pose, *rest = first.resting_poses
    pose = replace(pose, grasps=(replace(pose.grasps[0], x=0.2),))
    stronger = old.tool.model_copy(update={"force": 2 * old.tool.force})
    write_parts(old.folder, [replace(first, resting_poses=(pose, *rest))], stronger, old.record)
    status, said = run(capsys, "block.stl", "--out", "new")
    assert status == 2
    assert "cannot use pin 0 of 'bracket'" in said


def test_a_lost_sense_of_direction_is_a_regression(bundle, taught, tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "PICTURES", 6)
    blind = replace(bundle, folder=shutil.copytree(DEMO_BUNDLE, tmp_path / "blind"))
    shutil.copy(taught / ORIENTATION, blind.folder)
    trial = comparison.Comparison(bundle, Classes(bundle.parts))
    found = comparison.changes(trial.outcomes(bundle), trial.outcomes(blind))
    worse = {(each.part, each.figure) for each in found if each.worse}
    assert worse == {(name, "oriented") for name in bundle.parts}


@pytest.mark.parametrize(
    ("cases", "before", "after", "worse"),
    [(20, 19, 16, False), (400, 380, 360, True), (4000, 4000, 3900, False), (20, 0, 20, False)],
)
def test_fewer_cases_leave_more_to_chance(cases, before, after, worse):
    old, new = ({("a", "found"): [n < right for n in range(cases)]} for right in (before, after))
    assert comparison.changes(old, new)[0].worse == worse


def test_photos_lose_the_old_revision_and_what_may_be_the_new_part(
    photograph, bundle, config, tmp_path
):
    laid = [("bracket", 0.4, -0.25, 1), ("flange", 0.5, -0.05, 0), ("clamp", 0.4, -0.1, 2.5)]
    (image, view), boxes = photograph(*laid), []
    for name, x, y, yaw in laid:
        part = bundle.parts[name]
        pose = planar(x, y, config.table.height, yaw) @ part.resting_poses[0].rest_from_mesh
        pixels = view.project(transform(pose, part.mesh.vertices))
        boxes.append(np.r_[pixels.min(0), pixels.max(0)])
    bracket, flange, clamp = boxes
    pages = [
        page(image, bracket=bracket, clamp=clamp, _=flange, __=(5, 5, 65, 55)),
        page(image, clamp=clamp),
    ]
    write_album(tmp_path, pages)
    old = replace(bundle, folder=tmp_path, parts={n: bundle.parts[n] for n in ("bracket", "clamp")})
    (tmp_path / "new").mkdir()
    new = [bundle.parts["clamp"], bundle.parts["flange"]]
    counts = hand_on(old, new, tmp_path / "new", lambda: None)
    assert counts == {"kept": 1, "dropped": 1, "old_revisions": 2, "doubtful_objects": 1}
    album = Album(tmp_path / "new", bundle.parts)
    assert [each.name for each in album.entries[0].markings] == ["bracket", UNKNOWN]
    for box, is_shown in zip(boxes, [True, False, False], strict=True):
        left, top, right, bottom = box.astype(int)
        inside = album.read(0)[0][top + 9 : bottom - 9, left + 9 : right - 9]
        assert (np.ptp(inside, axis=(0, 1)).max() > 20) == is_shown


def test_a_pin_holds_where_the_revision_lies_on_another_of_its_like_sides(config, tmp_path):
    def shaft(cell):
        trimesh.creation.cylinder(10, 60, sections=6).export(tmp_path / "shaft.stl")
        return analyse(tmp_path / "shaft.stl", cell, "mm", decompose=False)

    pin = PinnedGrasp(resting_pose=0, x=0.01, y=0, z=0.004, yaw=np.pi / 2)
    old = shaft(config.model_copy(update={"parts": {"shaft": PartConfig(grasps=[pin])}}))
    new = shaft(config)
    side, *others = new.resting_poses
    side = replace(side, rest_from_mesh=side.rest_from_mesh @ planar(0, 0, 0, np.pi / 3))
    new = with_pins_of(old, replace(new, resting_poses=(side, *others)), config)
    assert [each.fate for each in pins(old, new, config)] == ["holds"]
    (grasp,) = new.resting_poses[0].grasps
    assert (abs(grasp.x), grasp.y, grasp.z) == pytest.approx((0.01, 0, 0.004), abs=2e-4)


def test_pins_keep_their_place_in_the_cad_file(config, tmp_path):
    def bar(start, end, width, cell=config):
        corners = [[start, -width / 2, 0], [end, width / 2, 12]]
        trimesh.creation.box(bounds=corners).export(tmp_path / "bar.stl")
        return analyse(tmp_path / "bar.stl", cell, "mm", decompose=False)

    def pinning(*xs):
        grasps = [PinnedGrasp(resting_pose=0, x=x, y=0, z=0.004, yaw=np.pi / 2) for x in xs]
        return config.model_copy(update={"parts": {"bar": PartConfig(grasps=grasps)}})

    def along_cad_x(part):
        pose = part.resting_poses[0]
        tips = np.array([[each.x, each.y, each.z] for each in pose.grasps])
        return 1000 * (transform(invert(pose.rest_from_mesh), tips) + part.centre)[:, 0]

    old = bar(-35, 35, 24, pinning(0.015, -0.015))
    assert along_cad_x(old) == pytest.approx([15, -15], abs=0.1)
    # Cut short at one end, which moves its centre and leaves nothing under the second pin.
    new = with_pins_of(old, bar(-3, 35, 24), config)
    assert along_cad_x(new) == pytest.approx([15], abs=0.1)
    assert [pin.fate for pin in pins(old, new, config)] == ["holds", "fails"]

    own = pinning(0.006)
    new = with_pins_of(old, bar(-35, 35, 22, own), own)
    assert [pin.fate for pin in pins(old, new, own)] == ["overruled"] * 2
    on_edge = replace(new, resting_poses=new.resting_poses[1:])
    assert [pin.fate for pin in pins(old, on_edge, config)] == ["no_pose"] * 2
