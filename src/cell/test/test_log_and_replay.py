"""`cell log` and `cell replay`, on a log that holds real frames of the simulated camera."""

import json
import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest

from cell import cli
from cell.claims import private_domain
from cell.commands import _records
from cell_core.bundle import MANIFEST
from cell_core.errors import Code
from cell_core.evidence import Evidence, Look
from cell_core.photos import read_photo
from cell_core.pick_log import Pick, PickLog
from cell_core.records import Records
from cell_grasping.occupancy import as_document
from cell_grasping.scribe import as_choice
from cell_grasping.selection import Selector, Wish
from cell_grasping.targets import Targets
from cell_teach.labels.files import find_photos

PLACED = Pick(1.8e9, "bracket", "a", Code.OK, "Placed.", counts=True, seconds=4.0)
MISSED = replace(PLACED, time=1.9e9, code=Code.MISSED, message="Missed.")


@pytest.fixture
def log(tmp_path):
    return PickLog(Records(tmp_path).log, create=True)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Gives the status, and what was printed."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, records=("--records", ".")):
        capsys.readouterr()
        status = cli.main([*map(str, arguments), *records])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in arguments and not status else out + err

    return run


@pytest.fixture
def miss(lay_out, config, bundle):
    """Makes the evidence of a clearing that went for this part while target a was occupied."""
    cell = lay_out(("bracket", 0.4, -0.2, 0.3), ("cleat", 0.52, -0.08, 1.0))
    stamp, image, view, depth = cell.capture_with_depth(cell.clock.now())
    look = Look(image, depth, view, (), cell.pipeline.see(stamp, image, view, depth))
    targets = Targets(config)
    selector = Selector(config, bundle.parts, targets, cell.motion)
    targets.occupants = {"a": selector.select(look.sighting, Wish({"cleat": "a"}), True).seated}
    state = {
        "asked": {"job": 0},
        "phase": "gripping",
        "mode": "high-precision",
        "bundle": str(bundle.folder),
        "config": config.model_dump(mode="json"),
        "occupancy": as_document(targets.occupants),
    }
    return lambda part: Evidence(
        look, as_choice(selector.select(look.sighting, Wish({part: ""}), True)), state
    )


def add(log, pick, evidence=None):
    with log.transaction() as transaction:
        transaction.add(pick, evidence)


@pytest.mark.parametrize("part", ["bracket", "cleat"])
def test_a_replay_finds_the_same_parts_and_the_same_grasp(command, log, miss, part):
    add(log, MISSED, miss(part))
    _, replay = command("replay", 1, "--json")
    then, now = replay["then"], replay["now"]
    assert (then["grasp"]["part"], then["grasp"]["slot"], len(then["parts"])) == (part, "b", 2)
    assert now["grasp"] == pytest.approx(then["grasp"], abs=1e-6)
    assert now["parts"] == [pytest.approx(each, abs=1e-6) for each in then["parts"]]


def test_a_replay_goes_by_the_frame_and_the_given_bundle(command, log, miss, bundle, tmp_path):
    evidence = miss("cleat")
    blind = replace(evidence.look, sighting=replace(evidence.look.sighting, parts=()))
    state = evidence.state | {"asked": {"part": "clip", "target": "d"}, "bundle": "/gone"}
    add(log, MISSED, Evidence(blind, None, state))
    assert command("replay", 1) == (
        2,
        "The pick's bundle /gone is not here. Give one with --parts.\n",
    )
    other = shutil.copytree(bundle.folder, tmp_path / "other")
    (other / MANIFEST).write_text((other / MANIFEST).read_text().replace('"cleat"', '"clip"'))
    then, now = command("replay", 1, "--parts", "other")[1].split("Now, with")
    assert "Saw nothing." in then
    assert "Saw 'clip' in resting pose 0 at x 0.52" in now
    assert "Chose to grip 'clip'" in now
    assert now.endswith("for 'd'.\n")


def test_frames_are_exported_once_as_photos_that_adapt_reads(command, log, miss, tmp_path):
    evidence = miss("cleat")
    add(log, PLACED)
    add(log, MISSED, evidence)
    for _ in range(2):
        assert command("log", "--frames", "new/frames")[0] == 0
    (photo,) = find_photos(tmp_path / "new")
    np.testing.assert_array_equal(read_photo(photo), evidence.look.image)
    assert "2*" in command("log")[1]
    for number, cause in ((1, "no picture of pick 1"), (3, "no pick 3")):
        status, message = command("replay", number)
        assert (status, cause in message, "one: 2." in message) == (2, True, True)


def test_the_list_is_short_but_an_export_and_the_tally_are_whole(command, log, tmp_path):
    for pick in (*[PLACED] * 23, MISSED, MISSED):
        add(log, pick)
    assert "Placed 23 of 25 attempted (92.0%). Median cycle: 4.0 s." in command("log")[1]
    for options, count in (((), 20), (("--last=3",), 3), (("--failed",), 2)):
        assert len(command("log", "--json", *options)[1]["picks"]) == count
    assert "Placed 0 of 2" in command("log", "--since", "2029-01-01 06:00")[1]

    table = tmp_path / "picks.csv"
    command("log", "--csv", table.name)
    assert command("log", "--csv", table.name, "--failed")[0] == 2
    assert len(table.read_bytes().splitlines()) == 26
    command("log", "--csv", table.name, "--failed", "--overwrite")
    assert len(table.read_bytes().splitlines()) == 3


def test_a_name_cannot_command_the_terminal_or_forge_a_line(command, log):
    add(log, replace(MISSED, part="a\x1b[2J\nb", message="c\r\nd\x9b"))
    _, text = command("log")
    assert len(text.splitlines()) == 4
    assert all(line.isprintable() for line in text.splitlines())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--csv", "picks.sqlite", "--overwrite"], "ends in .csv"),
        (["--csv", "absent/picks.csv"], "Cannot write"),
        (["--frames", "picks.sqlite"], "Cannot write"),
        (["--since", "monday"], "no time like"),
    ],
)
def test_a_mistake_is_named_and_harms_no_log(command, log, options, message):
    add(log, PLACED)
    status, text = command("log", *options)
    assert (status, message in text, len(log.picks())) == (2, True, 1)


def test_with_no_cell_running_a_real_cells_log_is_read(command, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(_records, "LISTENING", 0.1)
    folder = tmp_path / "cell" / "left"
    folder.mkdir(parents=True)
    add(PickLog(Records(folder).log, create=True), PLACED)
    with private_domain():
        assert command("log", "--json", "--namespace=left", records=())[1]["successes"] == 1
