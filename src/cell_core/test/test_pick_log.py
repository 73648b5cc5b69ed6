import csv
import io
import sqlite3
from contextlib import closing
from dataclasses import asdict, replace
from datetime import datetime

import numpy as np
import pytest

from cell_core import pick_log
from cell_core.camera import Intrinsics, View
from cell_core.errors import Code, UserError
from cell_core.evidence import Choice, Evidence, Look
from cell_core.pick_log import Pick, PickLog, Tally
from cell_core.pick_table import as_csv
from cell_core.poses import planar
from cell_core.sightings import Detection, Placement, Sighting, Stranger

PLACED = Pick(1.8e9, "bracket", "a", Code.OK, "Placed.", counts=True, seconds=4.0)
MISSED = replace(PLACED, code=Code.MISSED, seconds=20.0)
EMPTY = replace(PLACED, code=Code.NONE_SEEN, counts=False)


@pytest.fixture
def log(tmp_path):
    return PickLog(tmp_path / "odd ?#% name.sqlite", create=True)


@pytest.fixture
def evidence():
    rng = np.random.default_rng(0)
    depth = rng.integers(1, 3000, (90, 120)).astype(np.float32) * np.float32(0.001)
    depth[3, 4] = np.nan
    found = Placement("bracket", 2, planar(0.4, -0.1, 0, 1), 0.9, np.True_)
    look = Look(
        rng.integers(0, 256, (90, 120, 3), np.uint8),
        depth,
        View(Intrinsics(120, 90, 99, 98, 60, 45, (0.1, 0, 0, 0, 0.2)), planar(0, 0, 1, 2)),
        (Detection("bracket", 0.8, np.array([1.0, 2, 30, 40])),),
        Sighting(12.5, (found,), (Stranger(rng.random((4, 2)), "cleat", 0.02, True),)),
    )
    choice = Choice(found, planar(0.4, -0.1, 0.01, 0), planar(0.4, 0.2, 0.01, 0), 0.03, 0.02, "a")
    return Evidence(look, choice, {"phase": "gripping"})


def add(log, *picks, evidence=None):
    with log.transaction() as transaction:
        for pick in picks:
            transaction.add(pick, evidence)


def run_sql(log, statement):
    with closing(sqlite3.connect(log.file)) as connection, connection:
        connection.execute(statement)


def test_picks_are_selected_and_tallied_after_reopening(log):
    add(log, PLACED, MISSED, EMPTY, *(replace(PLACED, time=1.9e9, seconds=s) for s in (5, 9)))
    log = PickLog(log.file)
    assert log.pick(2) == replace(MISSED, number=2)
    assert log.pick(2).counts is True
    assert [pick.number for pick in log.picks(2)] == [4, 5]
    assert [pick.number for pick in log.picks(failed=True)] == [2, 3]
    assert [pick.number for pick in log.picks(since=1.85e9)] == [4, 5]
    assert (log.tally(), log.tally(1.85e9)) == (Tally(4, 3, 5), Tally(2, 2, 7))


def test_a_transaction_that_fails_leaves_nothing(log):
    with pytest.raises(TypeError):
        add(log, PLACED, "no pick")
    assert log.picks() == []


def test_evidence_comes_back_as_it_went_in(log, evidence):
    bare = Evidence(replace(evidence.look, depth=None), None, {})
    for number, kept in enumerate((evidence, bare), 1):
        add(log, MISSED, evidence=kept)
        np.testing.assert_equal(asdict(log.evidence(number)), asdict(kept))
    assert log.evidence(1).look.view.intrinsics == evidence.look.view.intrinsics


def test_damaged_evidence_is_named(log, evidence):
    add(log, MISSED, evidence=evidence)
    run_sql(log, "UPDATE evidence SET image = substr(image, 1, 100)")
    with pytest.raises(UserError, match="pick 1 is damaged"):
        log.evidence(1)


def test_old_picks_go_with_their_evidence_and_numbers_are_not_reused(log, evidence, monkeypatch):
    monkeypatch.setattr(pick_log, "MAX_PICKS", 3)
    add(log, MISSED, evidence=evidence)
    add(log, *[PLACED] * 4)
    assert [pick.number for pick in log.picks(100)] == [3, 4, 5]
    assert log.with_evidence() == []


def test_the_file_stops_growing_and_empty_tables_do_not_evict_misses(log, evidence, monkeypatch):
    monkeypatch.setattr(pick_log, "MAX_EVIDENCE_BYTES", 500_000)
    add(log, *[MISSED] * 30, evidence=evidence)
    misses = log.with_evidence()
    assert misses == list(range(31 - len(misses), 31))
    assert len(misses) > 3
    add(log, *[EMPTY] * 30, evidence=evidence)
    assert {*misses, 60} <= set(log.with_evidence())
    assert log.file.stat().st_size < 600_000
    assert len(log.picks()) == 60


def test_only_the_latest_ids_are_kept_however_many_requests_have_none(log, monkeypatch):
    monkeypatch.setattr(pick_log, "MAX_REQUESTS", 3)
    with log.transaction() as transaction:
        for name in ("1", "2", "3", "4", *[""] * 9):
            transaction.answer(transaction.begin(name, 0, {"part": name}), {"code": 0})
    assert [name for name in "1234" if log.request(name)] == ["3", "4"]
    assert log.request("4").asked == {"part": "4"}


@pytest.mark.parametrize("create", [False, True])
def test_a_newer_format_is_refused_and_left_alone(log, create):
    run_sql(log, "PRAGMA user_version = 2")
    before = log.file.read_bytes()
    with pytest.raises(UserError, match="format 2, and this version reads 1"):
        PickLog(log.file, create=create)
    assert log.file.read_bytes() == before


def test_other_files_are_refused_and_none_is_made_for_a_reader(log, tmp_path):
    with pytest.raises(UserError, match="There is no pick log"):
        PickLog(tmp_path / "absent")
    assert not (tmp_path / "absent").exists()
    run_sql(log, "PRAGMA user_version = 0")
    with pytest.raises(UserError, match="is no pick log"):
        PickLog(log.file, create=True)
    log.file.write_text("number,part\n" * 100)
    with pytest.raises(UserError, match="Move it away"):
        PickLog(log.file, create=True)


def read_table(*picks, delimiter=","):
    content = as_csv(picks)
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), ""), delimiter=delimiter))


def exported(pick):
    return dict(zip(*read_table(pick), strict=True))


@pytest.mark.parametrize(
    "name",
    ["=1+1", "+A1", "-A1", "@A1", " =1", "\t=1", "007", "1e3", "TRUE", "MARCH1", "Sep-2", "'a'"],
)
def test_a_name_that_a_spreadsheet_would_convert_is_marked_as_text(name):
    row = exported(replace(PLACED, part=name, slot=name, message=name, request_id=name))
    for column in ("part", "slot", "message", "request_id"):
        assert row[column] == "'" + name.replace("\t", "\t'")


@pytest.mark.parametrize("name", ["bracket", "Überwurf M8", "支架", 'a, "b"\nc', "marker", ""])
def test_other_names_are_exported_as_they_are(name):
    assert exported(replace(PLACED, part=name))["part"] == name


def test_no_formula_appears_where_semicolons_separate_cells():
    rows = read_table(replace(PLACED, part="a;=1+1;b"), delimiter=";")
    assert "'=1+1" in rows[1]


def test_the_table_names_results_and_gives_times_with_their_zone():
    row = exported(replace(MISSED, number=7))
    assert (row["number"], row["result"], row["counts"]) == ("7", "MISSED", "1")
    assert datetime.fromisoformat(row["time"]).tzinfo
    assert datetime.fromisoformat(row["time"]).timestamp() == MISSED.time
    assert exported(replace(MISSED, code=200))["result"] == "200"
