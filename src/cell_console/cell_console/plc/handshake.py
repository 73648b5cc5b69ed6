"""The handshake as a state machine. Thread-safe.

Each write is judged as it arrives, so no pulse is lost and nothing is saved up. Outputs are worked
out as they are read, so they go stale by themselves if whatever feeds this has died.
"""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from cell_console.plc.knowledge import Knowledge, Reading
from cell_console.plc.signals import FRESH_TRAY, RESET, START, TRAY_PRESENT, Fault, Inputs, Outputs
from cell_core.errors import Code

STOP = "stop"
EDGES = (RESET, FRESH_TRAY, START)
"""Of several in one request the first is taken, and keeps the cell too busy for the others."""
BEAT_PERIOD = 0.25
"""Seconds for each count of the cell's own heartbeat."""


@dataclass(frozen=True)
class Command:
    name: str
    """`STOP`, or one of `EDGES`."""
    job: int = 0


@dataclass(frozen=True)
class Outcome:
    code: Code = Code.OK
    placed: int = 0
    remaining: int = 0


class Handshake:
    def __init__(
        self,
        heartbeat_timeout: float,
        *,
        simulated: bool,
        say: Callable[[str], object],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`say` is told why a command is refused or the arm is stopped."""
        self._timeout, self._simulated = heartbeat_timeout, simulated
        self._say, self._clock = say, clock
        self._lock = threading.Lock()
        self._cell = Knowledge()
        self._ticked_at = 0.0

        self._levels: dict[str, tuple[Hashable, bool]] = {}
        """Each of `EDGES` as it was last written, and on which connection."""
        self._beat: tuple[Hashable, int] | None = None
        self._beat_at: float | None = None
        """None while there is no heartbeat."""
        self._tray, self._job = False, 0

        self._command: Command | None = None
        """From when it is accepted until it has finished."""
        self._handed_out = self._interrupted = False
        self._stop_due = self._stopping = False
        self._latched: int = Code.OK
        self._done = self._refused = self._emptied = False
        self._counts = Outcome()

    def take_over(self) -> None:
        """From a node that died, and may have left a job running or missed a lost tray."""
        with self._lock:
            self._trip(Fault.HEARTBEAT_LOST, "the plc node died and was started again")

    def write(self, inputs: Inputs, connection: Hashable) -> None:
        with self._lock:
            # A late beat must not hide the gap before it.
            self._supervise()
            if inputs.job is not None:
                self._job = inputs.job
            if TRAY_PRESENT in inputs.bits:
                had_tray, self._tray = self._tray, inputs.bits[TRAY_PRESENT]
                if had_tray and not self._tray:
                    self._lose_tray()
            self._take_edges(inputs.bits, connection)
            # Last, so that no command comes with the very first beat of a PLC that starts up.
            if inputs.heartbeat is not None:
                before, self._beat = self._beat, (connection, inputs.heartbeat)
                if before and before[0] == connection and before != self._beat:
                    self._beat_at = self._clock()

    def read(self) -> Outputs:
        with self._lock:
            self._supervise()
            return Outputs(
                ready=not self._obstacle(START),
                busy=self._busy,
                done=self._done,
                arm_clear=not self._in_job and self._cell.arm_stands_at_view(self._clock()),
                refused=self._refused,
                tray_emptied=self._emptied,
                simulated=self._simulated,
                fault=self._fault,
                placed=self._counts.placed,
                remaining=self._counts.remaining,
                heartbeat=int(self._ticked_at / BEAT_PERIOD),
            )

    def note_reading(self, reading: Reading) -> None:
        with self._lock:
            self._supervise()
            self._cell.note_reading(reading)

    def note_activity(self, active: bool) -> None:
        with self._lock:
            self._cell.note_activity(active, self._clock())

    def tick(self) -> Command | None:
        """Call often. Carry out what it gives without blocking, and then call `finish`."""
        with self._lock:
            self._ticked_at = self._clock()
            self._supervise()
            if self._stop_due and not self._stopping:
                self._stop_due, self._stopping = False, True
                return Command(STOP)
            if self._command and not self._handed_out:
                self._handed_out = True
                return self._command
            return None

    def finish(self, command: Command, outcome: Outcome) -> None:
        succeeded = outcome.code == Code.OK
        with self._lock:
            if command.name == STOP:
                self._stopping = False
                self._stop_due |= not succeeded
                return
            self._command = None
            if command.name == START and outcome.code != Code.BUSY:
                self._latched = self._latched or outcome.code
                self._done, self._counts = not self._latched, outcome
            elif not succeeded:
                self._refused = True
            elif command.name == FRESH_TRAY:
                self._emptied = not self._interrupted
            elif not self._interrupted:
                self._latched = Code.OK
            if command.name == RESET and self._interrupted:
                self._stop_due = True  # The reset may have reached motion after the stop.

    @property
    def in_job(self) -> bool:
        with self._lock:
            return self._in_job

    @property
    def _in_job(self) -> bool:
        return self._command is not None and self._command.name == START

    @property
    def _busy(self) -> bool:
        return self._command is not None or self._cell.active or self._stop_due or self._stopping

    @property
    def _fault(self) -> int:
        if self._cell.is_silent(self._clock()):
            return Fault.CELL_SILENT
        # A stop is only the effect of what is latched here. The arm's other faults matter more.
        if self._cell.fault not in (Code.OK, Code.STOPPED):
            return self._cell.fault
        missing = Fault.NO_HEARTBEAT if self._beat_at is None else Code.OK
        return self._latched or self._cell.fault or missing

    def _obstacle(self, name: str) -> str:
        """Why this command cannot be taken now; empty if it can."""
        if self._beat_at is None:
            return "there is no heartbeat"
        if self._cell.is_silent(self._clock()):
            return "the cell's nodes do not answer"
        if self._busy:
            return "the cell is busy"
        if name != RESET and not self._tray:
            return "no tray is present"
        if name == START and self._fault:
            return f"fault {self._fault:d} needs a reset"
        return ""

    def _take_edges(self, bits: dict[str, bool], connection: Hashable) -> None:
        before = self._levels
        self._levels = before | {name: (connection, bits[name]) for name in EDGES if name in bits}
        risen = [name for name in EDGES if bits.get(name) and not before.get(name, (0, False))[1]]
        if risen:
            self._done = self._refused = False
        for name in risen:
            if name != RESET:
                self._emptied = False
            seen_low = before.get(name) == (connection, False)
            reason = self._obstacle(name) if seen_low else "it was not 0 first on this connection"
            if reason:
                self._refused = True
                self._say(f"The PLC's {name} is refused: {reason}.")
            elif name != RESET or self._fault:
                self._command = Command(name, self._job if name == START else 0)
                self._handed_out = self._interrupted = False
                if name == START:
                    self._counts = Outcome()

    def _supervise(self) -> None:
        now = self._clock()
        if self._beat_at is not None and now - self._beat_at > self._timeout:
            # What the PLC last said is no longer known to hold.
            self._beat_at, self._tray, self._emptied = None, False, False
            self._trip(Fault.HEARTBEAT_LOST, f"no heartbeat from the PLC for {self._timeout:g} s")
        if self._in_job and not self._interrupted and self._cell.is_silent(now):
            self._trip(Fault.CELL_SILENT, "the cell's nodes do not answer")

    def _lose_tray(self) -> None:
        self._emptied = False
        if self._in_job or self._cell.active:
            self._trip(Fault.TRAY_LOST, "the tray has gone")
        elif self._command and self._command.name == FRESH_TRAY:
            self._interrupted = True

    def _trip(self, fault: Fault, reason: str) -> None:
        self._latched = self._latched or fault
        self._stop_due = self._interrupted = True
        if not self._handed_out:
            self._command = None
        self._say(f"Stopping the arm: {reason}.")
