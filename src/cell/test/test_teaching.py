"""`cell teach` and `cell detect`, as a user runs them."""

import json
import subprocess
import sys
import time

import cv2
import PIL.Image
import pytest
import trimesh

from cell.cli import main
from cell.resources import DEMO_BUNDLE, DEMO_CAD
from cell_core.bundle import REPORT, load_bundle
from cell_detection.detector import Detector
from cell_teach.peer import StockDetector


def test_teaching_survives_a_kill_and_tells_of_a_part_that_cannot_be_held(tmp_path):
    trimesh.creation.box((40, 24, 12)).export(tmp_path / "<b>block.stl")
    trimesh.creation.box((110, 100, 4)).export(tmp_path / "wide plate.stl")
    command = [sys.executable, "-c", "from cell.cli import main; raise SystemExit(main())", "teach"]
    command += ["<b>block.stl", "wide plate.stl", "--out", "parts", "--minutes", "1.5", "--json"]

    log = tmp_path / "log"
    with log.open("w") as stream, subprocess.Popen(command, cwd=tmp_path, stderr=stream) as first:
        checkpoints = tmp_path / "parts.partial" / "checkpoints"
        while len(list(checkpoints.glob("*.safetensors"))) < 2:
            assert first.poll() is None, log.read_text()
            time.sleep(0.1)
        first.kill()
    assert log.read_text().index("cannot hold this part") < log.read_text().index("Training")
    assert not (tmp_path / "parts").exists()
    pictures = len(list((tmp_path / "parts.partial" / "pictures").glob("*.json")))

    second = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert second.returncode == 0, second.stderr
    assert "Going on from" in second.stderr
    record = json.loads(second.stdout.splitlines()[-1])
    assert record["pictures"] == pictures
    assert record["rehearsal"]["<b>block"]["attempts"] > 0
    bundle = load_bundle(tmp_path / "parts")
    assert list(bundle.parts) == ["<b>block", "wide plate"]
    assert bundle.record["steps"] == record["steps"]
    assert bundle.record["recipe"]["grid"] is None
    assert not (tmp_path / "parts.partial").exists()
    page = (bundle.folder / REPORT).read_text()
    assert "&lt;b&gt;block" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.stl"], "Cannot read missing.stl"),
        ([DEMO_CAD / "cleat.stl", "cleat.obj"], "both give a part called 'cleat'"),
        ([DEMO_CAD / "cleat.stl", "--minutes", "0"], "between 1 and"),
        ([DEMO_CAD / "cleat.stl", "--units", "cm"], "--units"),
    ],
)
def test_a_mistake_is_told_before_anything_is_written(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    assert main(["teach", *map(str, arguments), "--out", "parts"]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def photo(lay_out):
    cell = lay_out(("bracket", 0.4, -0.25, 1), ("flange", 0.5, -0.05, 0))
    return cell.capture(cell.clock.now())[1]


def test_detect_reads_photos_as_they_are_saved(tmp_path, capsys, photo):
    picture = PIL.Image.fromarray(photo)
    picture.save(tmp_path / "plain.png")
    picture.convert("RGBA").save(tmp_path / "with alpha.PNG")
    cv2.imwrite(str(tmp_path / "deep.png"), photo[..., ::-1].astype("u2") * 257)
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    picture.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    paths = [str(path) for path in tmp_path.iterdir()]

    assert main(["detect", str(DEMO_BUNDLE), *paths, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    boxes = {(row["image"], row["part"]): row["bbox"] for row in rows}
    for path in paths:
        for part in ("bracket", "flange"):
            assert boxes[path, part] == pytest.approx(boxes[paths[0], part], abs=1.5)
    (tmp_path / "empty.jpg").touch()
    assert main(["detect", str(DEMO_BUNDLE), str(tmp_path / "empty.jpg")]) == 2


def test_the_exported_detector_agrees_with_ultralytics(bundle, photo):
    ours = Detector(bundle, 0.5)
    # Of the network's own shape, because the two put their padding in different places.
    photo = cv2.resize(photo, (2 * ours.input_size[1], 2 * ours.input_size[0]))
    stock = {
        found.part: found for found in StockDetector(bundle, ours.input_size, 0.5).detect(photo)
    }
    exported = ours.detect(photo)
    assert {found.part for found in exported} == set(stock) == {"bracket", "flange"}
    for found in exported:
        assert found.box == pytest.approx(stock[found.part].box, abs=0.1)
