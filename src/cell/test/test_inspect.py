import argparse
import json

import numpy as np
import PIL.Image
import pytest
import trimesh
import yaml

from cell.commands import inspect
from cell.demo.make_parts import write_parts
from cell.resources import DEFAULT_CONFIG, DEMO_CAD, config_path
from cell_core.errors import UserError
from cell_geometry.cad.picture import BEST


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parser = argparse.ArgumentParser()
    inspect.add_arguments(parser)
    return lambda *words: inspect.run(parser.parse_args(map(str, words)))


@pytest.mark.parametrize("name", ["bracket", "flange", "clamp", "cleat"])
def test_demo_parts_lie_on_either_face_and_can_be_held(run, name):
    data = json.loads(json.dumps(run(DEMO_CAD / f"{name}.stl").data))
    assert data["extents_mm"][2] == 12
    assert [pose["symmetry"] for pose in data["resting_poses"]] == [1, 1]
    assert all(pose["grasps"] >= 4 for pose in data["resting_poses"])
    assert (np.array(PIL.Image.open(data["picture"])) == BEST).all(axis=2).any()


def test_the_shipped_demo_parts_are_what_their_script_draws(tmp_path):
    write_parts(tmp_path)
    drawn, shipped = (
        {path.name: trimesh.load_mesh(path).volume for path in folder.glob("*.stl")}
        for folder in (tmp_path, DEMO_CAD)
    )
    assert drawn == pytest.approx(shipped, rel=1e-4)


def test_the_default_picture_replaces_nothing_and_does_not_pile_up(run, tmp_path):
    (tmp_path / "cleat-poses.png").write_text("mine")
    run(DEMO_CAD / "cleat.stl")
    run(DEMO_CAD / "cleat.stl")
    assert (tmp_path / "cleat-poses.png").read_text() == "mine"
    assert {path.name for path in tmp_path.iterdir()} == {"cleat-poses.png", "cleat-poses-2.png"}


def test_a_picture_that_cannot_be_written(run):
    with pytest.raises(UserError, match="--picture"):
        run(DEMO_CAD / "cleat.stl", "--picture", "missing/cleat.png")


def test_a_part_that_cannot_be_held_is_reported(run):
    trimesh.creation.box([100, 100, 100]).export("cube.stl")
    text = run("cube.stl").text
    assert "too wide" in text
    assert "taught for detection" in text


def test_each_demanded_face_is_reported_with_the_ways_to_it(run, tmp_path):
    trimesh.creation.box([50, 30, 20]).export("block.stl")
    cell = yaml.safe_load(config_path(DEFAULT_CONFIG).read_text())
    flat = next(iter(cell["targets"].values()))
    cell["targets"] = {"free": flat, "skew": {**flat, "face_up": [1, 1, 0]}}
    (tmp_path / "cell.yaml").write_text(yaml.safe_dump(cell))
    up = run("block.stl").data["resting_poses"][1]["up"]
    assert np.abs(up).tolist() == [0, 1, 0]

    result = run("block.stl", "--config", "./cell.yaml", "--face-up", *up)
    skew, asked = json.loads(json.dumps(result.data))["face_up"]
    assert (skew["target"], skew["resting_pose"], skew["regrasps"]) == ("skew", None, [None] * 3)
    assert (asked["resting_pose"], asked["regrasps"]) == (1, [1, 0, 1])
    assert "1 regrasp: from resting pose 0, 2" in result.text
    assert skew["problem"] in result.text


def test_a_plate_that_cannot_stand_is_refused_upside_down(run):
    result = run(DEMO_CAD / "cleat.stl", "--face-up", 0, 0, -2)
    assert set(result.data["face_up"][0]["regrasps"]) == {0, None}
    assert "refused: from resting pose" in result.text
    with pytest.raises(UserError, match="--face-up must be a direction"):
        run(DEMO_CAD / "cleat.stl", "--face-up", 0, 0, 0)
