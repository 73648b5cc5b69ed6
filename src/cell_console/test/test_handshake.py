"""The state machine alone, on a clock that the tests move."""

import pytest

from cell_console.plc.handshake import STOP, Command, Handshake, Outcome
from cell_console.plc.knowledge import FRESH, SILENT, Reading
from cell_console.plc.signals import FRESH_TRAY, RESET, START, TRAY_PRESENT, Fault, Inputs
from cell_core.errors import Code

CYCLE, TIMEOUT = 0.1, 1.0


class Bench:
    """A PLC that writes all its signals in each cycle, and a cell that answers in each."""

    def __init__(self, **bits):
        self.now, self.said = 0.0, []
        self.handshake = Handshake(
            TIMEOUT, simulated=False, say=self.said.append, clock=lambda: self.now
        )
        self.bits = {START: False, RESET: False, FRESH_TRAY: False, TRAY_PRESENT: True, **bits}
        self.connection, self.job, self.beat = "first", 0, 0
        self.beating = self.answering = self.at_view = True
        self.fault = Code.OK

    @property
    def outputs(self):
        return self.handshake.read()

    def write(self, bits=None):
        self.bits |= bits or {}
        self.handshake.write(Inputs(dict(self.bits), self.job, self.beat), self.connection)

    def pulse(self, name):
        self.write({name: True})
        self.write({name: False})

    def run(self, seconds=3 * CYCLE):
        """The commands that are handed out meanwhile."""
        commands = []
        for _ in range(round(seconds / CYCLE)):
            self.now += CYCLE
            self.beat += self.beating
            self.write()
            if self.answering:
                self.handshake.note_reading(Reading(self.now, self.fault, self.at_view))
            commands.append(self.handshake.tick())
        return [command for command in commands if command]

    def finish(self, name, *outcome):
        self.handshake.finish(Command(name), Outcome(*outcome))

    def begin(self, name):
        self.pulse(name)
        assert self.run() == [Command(name)]

    def lose_heartbeat(self):
        self.beating = False
        assert self.run(2 * TIMEOUT) == [Command(STOP)]
        self.beating = True


@pytest.fixture
def bench():
    bench = Bench()
    assert bench.run() == []
    assert bench.outputs.ready
    return bench


def test_a_held_start_runs_once_with_the_job_of_the_same_request(bench):
    bench.job = 7
    bench.write({START: True})
    now = bench.outputs
    assert (now.busy, now.ready, now.arm_clear) == (True, False, False)
    bench.job = 8
    assert bench.run() == [Command(START, 7)]
    bench.finish(START, Code.OK, 3, 1)
    assert bench.run() == []
    now = bench.outputs
    assert (now.done, now.ready, now.arm_clear, now.placed, now.remaining) == (1, 1, 1, 3, 1)

    bench.write({START: False})
    assert bench.outputs.done
    bench.write({START: True})
    assert (bench.outputs.done, bench.outputs.placed) == (False, 0)
    assert bench.run() == [Command(START, 8)]


@pytest.mark.parametrize("name", [START, FRESH_TRAY])
def test_a_signal_that_is_high_from_the_first_does_nothing(name):
    bench = Bench(**{name: True})
    assert bench.run() == []
    assert bench.outputs.ready


def test_a_start_that_rose_while_the_plc_was_away_does_nothing(bench):
    bench.connection = "second"
    bench.write({START: True})
    assert bench.run() == []
    assert bench.outputs.refused
    bench.write({START: False})
    bench.begin(START)
    assert not bench.outputs.refused


def test_a_start_that_comes_with_the_first_beat_does_nothing():
    bench = Bench()
    bench.beating = False
    bench.run()
    bench.beat = 1
    bench.write({START: True})
    assert bench.run() == []
    assert bench.outputs.ready


@pytest.mark.parametrize("together", [False, True])
def test_a_failed_job_latches_and_a_start_held_over_the_reset_does_nothing(bench, together):
    bench.begin(START)
    bench.finish(START, Code.UNKNOWN_JOB)
    now = bench.outputs
    assert (now.fault, now.done, now.ready, now.arm_clear) == (Code.UNKNOWN_JOB, False, False, True)
    bench.write({START: True, RESET: together})
    bench.write({RESET: True})
    assert bench.run() == [Command(RESET)]
    bench.finish(RESET)
    assert bench.run() == []
    assert (bench.outputs.ready, bench.outputs.fault) == (True, 0)


def test_a_start_with_no_tray_is_not_saved_up_and_takes_back_the_last_done(bench):
    bench.begin(START)
    bench.finish(START)
    bench.write({TRAY_PRESENT: False})
    bench.pulse(START)
    now = bench.outputs
    assert (now.ready, now.refused, now.done, now.fault) == (False, True, False, 0)
    assert "no tray" in bench.said[-1]
    bench.write({TRAY_PRESENT: True})
    assert bench.run() == []


@pytest.mark.parametrize("in_job", [False, True])
def test_a_lost_heartbeat_stops_the_arm_until_a_reset(bench, in_job):
    if in_job:
        bench.begin(START)
    bench.lose_heartbeat()
    bench.fault = Code.STOPPED
    bench.finish(STOP)
    if in_job:
        bench.finish(START, Code.STOPPED)
    assert bench.run() == []
    assert (bench.outputs.fault, bench.outputs.ready) == (Fault.HEARTBEAT_LOST, False)
    bench.fault = Code.OK  # An operator's reset does not answer for the PLC.
    bench.run()
    assert bench.outputs.fault == Fault.HEARTBEAT_LOST
    bench.begin(RESET)
    bench.finish(RESET)
    assert (bench.outputs.ready, bench.outputs.done) == (True, False)


def test_a_late_beat_does_not_hide_the_gap_before_it(bench):
    bench.now += 2 * TIMEOUT
    assert bench.run() == [Command(STOP)]


def test_a_start_that_was_not_yet_handed_out_is_dropped_by_a_stop(bench):
    bench.pulse(START)
    bench.write({TRAY_PRESENT: False})
    assert bench.run() == [Command(STOP)]


def test_a_heartbeat_that_never_began_stops_nothing():
    bench = Bench()
    bench.beating = False
    bench.handshake.note_activity(True)
    assert bench.run(3 * TIMEOUT) == []
    bench.handshake.note_activity(False)
    assert (bench.outputs.ready, bench.outputs.fault) == (False, Fault.NO_HEARTBEAT)


def test_two_writers_of_steady_values_make_no_heartbeat(bench):
    bench.beating = False
    commands = []
    for _ in range(20):
        bench.handshake.write(Inputs({}, heartbeat=999), "panel")
        commands += bench.run(CYCLE)
    assert commands == [Command(STOP)]


def test_a_stop_is_repeated_until_it_is_answered(bench):
    bench.lose_heartbeat()
    bench.finish(STOP, Code.TIMEOUT)
    assert bench.run() == [Command(STOP)]
    bench.finish(STOP)
    assert bench.run() == []


def test_a_stop_outlasts_a_reset_that_was_under_way(bench):
    bench.fault = Code.ARM_FAULT
    bench.run()
    bench.begin(RESET)
    bench.lose_heartbeat()
    bench.finish(STOP)
    bench.fault = Code.OK
    bench.finish(RESET)
    assert bench.run() == [Command(STOP)]
    assert bench.outputs.fault == Fault.HEARTBEAT_LOST


def test_a_failed_reset_keeps_the_fault_and_a_contact_shows_over_a_stop(bench):
    bench.lose_heartbeat()
    bench.finish(STOP)
    bench.run()
    bench.begin(RESET)
    bench.finish(RESET, Code.BUSY)
    assert (bench.outputs.refused, bench.outputs.fault) == (True, Fault.HEARTBEAT_LOST)
    bench.fault = Code.CONTACT
    bench.run()
    assert bench.outputs.fault == Code.CONTACT


@pytest.mark.parametrize("own", [False, True])
def test_a_tray_that_goes_for_an_instant_stops_a_request(bench, own):
    if own:
        bench.begin(START)
    bench.handshake.note_activity(not own)
    bench.write({TRAY_PRESENT: False})
    bench.write({TRAY_PRESENT: True})
    assert bench.run() == [Command(STOP)]
    if own:
        bench.finish(START)  # It ended well, just before the stop arrived.
    assert (bench.outputs.fault, bench.outputs.done) == (Fault.TRAY_LOST, False)


def test_only_the_fresh_tray_signal_empties_a_tray(bench):
    for present in (False, True, False):
        bench.write({TRAY_PRESENT: present})
        assert bench.run() == []
    bench.pulse(FRESH_TRAY)
    bench.write({TRAY_PRESENT: True})
    assert bench.run() == []

    bench.begin(FRESH_TRAY)
    assert (bench.outputs.ready, bench.outputs.tray_emptied) == (False, False)
    bench.finish(FRESH_TRAY)
    assert (bench.outputs.ready, bench.outputs.tray_emptied) == (True, True)
    bench.write({TRAY_PRESENT: False})
    assert not bench.outputs.tray_emptied


@pytest.mark.parametrize("name", [START, RESET, FRESH_TRAY])
def test_an_operators_request_is_left_alone(bench, name):
    if name == RESET:
        bench.begin(START)
        bench.finish(START, Code.MISSED)
    bench.handshake.note_activity(True)
    bench.pulse(name)
    now = bench.outputs
    assert (now.busy, now.ready, now.arm_clear, now.refused) == (True, False, False, True)
    bench.handshake.note_activity(False)
    assert bench.run() == []
    assert not bench.outputs.done


def test_a_start_that_an_operator_beats_is_refused_and_no_fault(bench):
    bench.begin(START)
    bench.finish(START, Code.BUSY)
    assert (bench.outputs.refused, bench.outputs.done, bench.outputs.fault) == (True, False, 0)


def test_arm_clear_needs_two_readings_at_view_and_one_since_the_last_request(bench):
    bench.handshake.note_activity(True)
    bench.now += CYCLE
    bench.handshake.note_activity(False)
    assert not bench.outputs.arm_clear
    for at_view, clear in [(True, True), (False, False), (True, False), (True, True)]:
        bench.at_view = at_view
        bench.run(CYCLE)
        assert bench.outputs.arm_clear == clear


def test_outputs_do_not_freeze_when_the_cell_falls_silent(bench):
    bench.answering = False
    bench.run(FRESH + CYCLE)
    assert not bench.outputs.arm_clear
    assert bench.run(SILENT) == []
    assert (bench.outputs.ready, bench.outputs.fault) == (False, Fault.CELL_SILENT)


def test_a_job_does_not_outlast_a_silent_cell(bench):
    bench.begin(START)
    bench.answering = False
    assert bench.run(2 * SILENT) == [Command(STOP)]
    bench.answering = True
    bench.run()
    assert bench.outputs.fault == Fault.CELL_SILENT


def test_the_cells_heartbeat_comes_from_the_loop_alone(bench):
    before = bench.outputs.heartbeat
    bench.now += 0.5
    bench.write()
    assert bench.outputs.heartbeat == before
    bench.handshake.tick()
    assert bench.outputs.heartbeat > before
