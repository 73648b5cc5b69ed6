"""What is too large is refused by name before any work begins, wherever it comes in."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from cell import analysing
from cell.cli import main
from cell.evaluating import course
from cell.resources import DEFAULT_CONFIG, DEMO_BUNDLE, DEMO_CAD
from cell_camera.opening import open_source
from cell_core.bundle import MANIFEST, load_bundle, write_parts
from cell_core.config import load_config
from cell_core.errors import UserError
from cell_core.limits import image_excess
from cell_core.parts import Mesh
from cell_geometry.cad import loading

FACES = "has 2,000,001 faces and the limit is 2,000,000"
PIXELS = "is 20000 x 10000, and the limit is 80 megapixels"
OUT = ("--out", "new")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for name, faces in (("fine.stl", 2_000_001), ("heavy.stl", 4_000_000)):
        with (folder / name).open("wb") as file:
            file.write(bytes(80) + faces.to_bytes(4, "little"))
            file.truncate(84 + 50 * faces)
    photos = folder / "photos"
    photos.mkdir()
    PIL.Image.new("RGB", (640, 480)).save(photos / "a.png")
    PIL.Image.new("1", (20_000, 10_000)).save(photos / "b.png")
    (photos / "a.txt").write_text("0 0.5 0.5 0.1 0.1")
    (photos / "classes.txt").write_text("clamp")
    crowded = shutil.copytree(DEMO_BUNDLE, folder / "crowded")
    manifest = json.loads((crowded / MANIFEST).read_bytes())
    (crowded / MANIFEST).write_text(json.dumps(manifest | {"parts": manifest["parts"][:1] * 51}))
    return folder


@pytest.fixture(autouse=True)
def _no_work(large, monkeypatch):
    monkeypatch.chdir(large)
    monkeypatch.setattr(loading, "_parse", None)
    monkeypatch.setattr(analysing, "jobs", None)
    monkeypatch.setattr(course, "examine", None)


def names(count):
    return [f"{number}.stl" for number in range(count)]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["inspect", "fine.stl"], FACES),
        (["inspect", "heavy.stl"], "holds 201 MB and the limit is 200 MB"),
        (["teach", DEMO_CAD / "clamp.stl", "fine.stl", *OUT], FACES),
        (["teach", "fine.stl", "--add", DEMO_BUNDLE, *OUT], FACES),
        (["generate", "fine.stl", *OUT], FACES),
        (["teach", *names(51), *OUT], "51 parts, and the limit is 50"),
        (["teach", *names(47), "--add", DEMO_BUNDLE, *OUT], "51 parts, and the limit is 50"),
        (["generate", *names(51), *OUT], "51 parts, and the limit is 50"),
        (["generate", "crowded", *OUT], "51 parts, and the limit is 50"),
        (["detect", DEMO_BUNDLE, "photos/b.png"], PIXELS),
        (["evaluate", DEMO_BUNDLE, "photos"], PIXELS),
        (["adapt", DEMO_BUNDLE, "--unlabelled", "photos", *OUT], PIXELS),
        (["generate", "fine.stl", "--set", "surfaces.photos.folder=photos", *OUT], PIXELS),
    ],
)
def test_a_command_refuses_and_leaves_nothing(capsys, command, message):
    before = set(Path().iterdir())
    assert main(list(map(str, command))) == 2
    assert message in capsys.readouterr().err
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    "addition",
    [
        "  tray: {mesh: FILE, pose: {xyz: [0, 0, 0]}, slots: [{part: a, first: {xyz: [0, 0, 0]}}]}",
        "tool: {finger_meshes: {left: FILE, right: FILE}}",
        "tool: {bracket: {mesh: FILE}}",
    ],
)
def test_the_cell_files_meshes_are_refused_before_teaching(large, tmp_path, capsys, addition):
    cell = tmp_path / "cell.yaml"
    cell.write_text(DEFAULT_CONFIG.read_text() + addition.replace("FILE", str(large / "fine.stl")))
    assert main(["teach", str(DEMO_CAD / "clamp.stl"), "--config", str(cell), *OUT]) == 2
    assert FACES in capsys.readouterr().err


def test_a_recording_is_refused_before_its_first_photo_plays(config):
    with pytest.raises(UserError, match=PIXELS):
        open_source("photos", config.camera, print)


@pytest.mark.parametrize(
    "setting",
    [
        "width: 20000\n  height: 10000",
        "lens: {width: 20000, height: 10000, fx: 1, fy: 1, cx: 1, cy: 1, distortion: [0,0,0,0,0]}",
    ],
)
def test_the_cell_files_camera(tmp_path, setting):
    text = DEFAULT_CONFIG.read_text().replace("\ncamera:\n", f"\ncamera:\n  {setting}\n")
    (tmp_path / "cell.yaml").write_text(text)
    with pytest.raises(UserError, match=f"camera.*{PIXELS}"):
        load_config(tmp_path / "cell.yaml")


def test_a_bundle_with_a_mesh_that_teaching_would_refuse(bundle, tmp_path):
    part = bundle.parts["clamp"]
    mesh = Mesh(part.mesh.vertices, np.resize(part.mesh.faces, (100_001, 3)))
    write_parts(tmp_path, [replace(part, mesh=mesh)], bundle.tool, bundle.record)
    with pytest.raises(UserError, match="100,001 faces, and the limit is 100,000"):
        load_bundle(tmp_path)


@pytest.mark.parametrize(
    ("size", "is_taken"),
    [((10_000, 8000), True), ((10_000, 8001), False), ((16_384, 1), True), ((1, 16_385), False)],
)
def test_where_the_limit_on_images_lies(size, is_taken):
    assert (image_excess(*size) is None) == is_taken
