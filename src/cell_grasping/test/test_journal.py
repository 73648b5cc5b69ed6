import signal
import subprocess
import sys

import pytest

from cell_core.errors import Code, Failure
from cell_core.pick_log import Pick
from cell_grasping.journal import Held, Journal

PLACED = Pick(1.8e9, "bracket", "a", Code.OK, "Placed.", counts=True)
SUCCESS = {"success": True, "code": 0, "message": "Placed."}
KILLED_WHILE_WRITING = """
import os, signal, sys
from pathlib import Path
from cell_core.pick_log import Pick, PickLog

with PickLog(Path(sys.argv[1])).transaction() as log:
    for _ in range(50):  # More than SQLite's cache holds, so that the file itself is changed.
        log.add(Pick(0, "x" * 100_000, "", 0, "", True))
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_an_answer_is_recalled_after_a_restart_with_its_pick(journal, log):
    journal.begin("order 1", {"part": "bracket"})
    journal.add(PLACED)
    assert journal.finish(SUCCESS) == SUCCESS
    restarted = Journal(log)
    assert restarted.recall("order 1").answer == SUCCESS
    assert restarted.recall("order 2") is None
    assert not restarted.was_cut_off
    assert [pick.request_id for pick in log.picks()] == ["order 1"]


@pytest.mark.parametrize("request_id", ["order 1", ""])
def test_a_request_that_was_cut_off_is_logged_once_with_the_held_part(journal, log, request_id):
    journal.begin(request_id, {"part": ""})
    journal.note_held(Held("cleat", 0.02))
    restarted = Journal(log)
    assert (restarted.was_cut_off, restarted.held) == (True, Held("cleat", 0.02))
    assert not Journal(log).was_cut_off
    (pick,) = log.picks()
    assert (pick.part, pick.code, pick.counts) == ("cleat", Code.INTERRUPTED, False)


def test_a_kill_in_the_middle_of_a_write_loses_only_that_write(journal, log):
    journal.begin("order 1", {})
    journal.add(PLACED)
    journal.finish(SUCCESS)
    size = log.file.stat().st_size
    writer = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, log.file])
    assert (writer.returncode, log.file.stat().st_size > size) == (-signal.SIGKILL, True)
    assert Journal(log).recall("order 1").answer == SUCCESS
    assert [pick.part for pick in log.picks()] == ["bracket"]


def test_a_cut_off_request_is_not_forgotten_on_a_full_disk(journal, log, full_disk):
    journal.begin("order 1", {})
    with full_disk():
        restarted = Journal(log)
        answer = restarted.recall("order 1").answer
    assert answer["code"] == Code.INTERRUPTED
    restarted.begin("order 2", {})
    assert log.request("order 1").answer == answer


def test_nothing_begins_on_a_full_disk_and_the_fault_passes_with_it(journal, log, full_disk):
    with full_disk():
        with pytest.raises(Failure, match="room") as refusal:
            journal.begin("order 1", {})
        journal.try_flush()
        assert journal.fault
    assert refusal.value.code == Code.NOT_RECORDED
    assert journal.recall("order 1") is None
    journal.try_flush()
    assert not journal.fault


def test_a_pick_that_cannot_be_written_is_no_success_and_is_written_later(journal, log, full_disk):
    journal.begin("order 1", {})
    journal.add(PLACED)
    with full_disk():
        answer = journal.finish(SUCCESS)
        assert journal.recall("order 1").answer == answer
    assert (answer["success"], answer["code"]) == (False, Code.NOT_RECORDED)
    assert answer["message"].startswith("Placed. Cannot use the pick log")
    assert log.picks() == []
    journal.try_flush()
    journal.try_flush()
    assert len(log.picks()) == 1
    assert Journal(log).recall("order 1").answer == answer


def test_a_part_that_cannot_be_noted_is_not_taken_for_held(journal, log, full_disk):
    with full_disk(), pytest.raises(Failure):
        journal.note_held(Held("cleat", 0.02))
    journal.flush()
    assert journal.held is Journal(log).held is None


def test_a_full_disk_does_not_keep_the_fingers_from_letting_go(journal, log, full_disk):
    journal.note_held(Held("cleat", 0.02))
    with full_disk():
        journal.note_held(None)
    journal.try_flush()
    assert Journal(log).held is None
