from types import SimpleNamespace

import numpy as np
import pytest

from cell_core.camera import Intrinsics, View
from cell_core.errors import Code, Failure
from cell_core.evidence import Look
from cell_core.sightings import Placement, Sighting
from cell_grasping.picker import FailureAfterPlacing, Placed
from cell_grasping.scribe import Scribe
from cell_grasping.selection import Leftover, NothingToTake
from cell_grasping.transfer import Gaps, Way

FOUND, SLOT = Placement("cleat", 0, np.eye(4), 1.0), SimpleNamespace(name="tray/3")
TRANSFER = SimpleNamespace(placement=FOUND, way=Way(np.eye(4), np.eye(4), Gaps(3, 2, 3), SLOT))
PLACED = Placed(FOUND, SLOT, np.eye(4), tries=2, regrasps=1, seconds=7.5)
VIEW = View(Intrinsics(4, 4, 1, 1, 2, 2), np.eye(4))
LOOK = Look(np.zeros((4, 4, 3), np.uint8), None, VIEW, (), Sighting(0, (FOUND,), ()))


@pytest.fixture
def world():
    return SimpleNamespace(time=100.0, look=LOOK, occupancy="empty")


@pytest.fixture
def scribe(journal, world):
    clock = SimpleNamespace(now=lambda: world.time)
    scribe = Scribe(
        journal, clock, lambda: world.look, lambda: {"bundle": "/b", "occupancy": world.occupancy}
    )
    scribe.begin({"part": ""})
    return scribe


@pytest.fixture
def written(journal, log):
    def read():
        journal.flush()
        return log.picks()

    return read


def reach(scribe):
    scribe.note_phase("looking")
    scribe.note_choice(TRANSFER)
    scribe.note_phase("gripping")


def test_a_miss_keeps_the_look_the_grasp_and_the_state_at_the_look(scribe, world, written, log):
    reach(scribe)
    reach(scribe)
    world.time, world.occupancy = 103.0, "changed"
    scribe.failed(Failure(Code.MISSED, "Missed."))
    (pick,) = written()
    assert (pick.part, pick.slot, pick.tries, pick.seconds) == ("cleat", "tray/3", 2, 3)
    evidence = log.evidence(1)
    assert (evidence.state["occupancy"], evidence.state["phase"]) == ("empty", "gripping")
    assert evidence.choice.width == 2


def test_a_grasp_is_not_kept_with_a_later_look(scribe, written, log):
    reach(scribe)
    scribe.note_phase("looking")
    scribe.failed(Failure(Code.NONE_SEEN, "Gone."))
    assert written()[0].counts
    assert log.evidence(1).choice is None


@pytest.mark.parametrize(
    ("phase", "code", "counts", "has_frame"),
    [
        ("looking", Code.NONE_SEEN, False, True),
        ("looking", Code.TARGET_OCCUPIED, False, True),
        ("looking", Code.BLOCKED, True, True),
        ("gripping", Code.CONTACT, True, True),
        ("gripping", Code.STOPPED, False, False),
        ("carrying", Code.DROPPED, True, False),  # A held part, taken on with no look.
    ],
)
def test_what_counts_and_what_keeps_a_frame(scribe, written, log, phase, code, counts, has_frame):
    reach(scribe) if phase == "gripping" else scribe.note_phase(phase)
    scribe.failed(Failure(code, "Failed."))
    assert (written()[0].counts, bool(log.with_evidence())) == (counts, has_frame)


def test_a_silent_camera_is_logged_with_no_frame(scribe, world, written, log):
    world.look = None
    scribe.note_phase("looking")
    scribe.failed(Failure(Code.STALE_CAMERA, "No frame."))
    assert (written()[0].code, log.with_evidence()) == (Code.STALE_CAMERA, [])


def test_a_refusal_before_any_phase_is_no_pick(scribe, written):
    scribe.failed(Failure(Code.UNKNOWN_PART, "Not taught."))
    assert written() == []


def test_a_refusal_names_the_part_that_caused_it(scribe, written):
    blocked, other = Failure(Code.BLOCKED, "No room."), Failure(Code.UNKNOWN_PART, "Unknown.")
    scribe.note_phase("looking")
    leftovers = [Leftover("", np.zeros(3), other), Leftover("clamp", np.zeros(3), blocked)]
    scribe.failed(NothingToTake(blocked, leftovers))
    assert written()[0].part == "clamp"


def test_each_part_of_a_clearing_has_one_line(scribe, written):
    missed = Failure(Code.MISSED, "Missed.")
    reach(scribe)
    scribe.gave_up(missed)
    reach(scribe)
    scribe.placed(PLACED)
    scribe.note_phase("looking")
    scribe.failed(NothingToTake(missed, []))
    assert [(pick.code, pick.tries) for pick in written()] == [(Code.MISSED, 1), (Code.OK, 2)]


def test_a_part_is_placed_even_if_the_arm_does_not_return(scribe, written):
    reach(scribe)
    scribe.placed(PLACED)
    scribe.failed(FailureAfterPlacing(PLACED, Failure(Code.ARM_FAULT, "Stopped itself.")))
    assert [(pick.code, pick.seconds) for pick in written()] == [(Code.OK, 7.5)]
