"""Turns the course of a request into lines of the pick log."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cell_core.errors import Code, Failure
from cell_core.evidence import Choice, Evidence, Look
from cell_core.pick_log import Pick
from cell_core.protocols import Clock
from cell_grasping.journal import Journal
from cell_grasping.picker import FailureAfterPlacing, Placed
from cell_grasping.selection import NothingToTake
from cell_grasping.transfer import Transfer

REFUSALS = (
    Code.UNREACHABLE,
    Code.BLOCKED,
    Code.NO_GRASP,
    Code.POOR_FIT,
    Code.STACKED,
    Code.WRONG_FACE,
)
"""The part was there, and the cell could not take it. That counts against it as a miss does."""
MISHAPS = (Code.DROPPED, Code.NOT_SEATED)
"""These count even with no grasp chosen, as when a request finishes what a stop cut short."""
ON_PURPOSE = (Code.STOPPED, Code.HOVERING)


def as_choice(transfer: Transfer) -> Choice:
    way, gaps = transfer.way, transfer.way.gaps
    slot = way.slot.name if way.slot else ""
    return Choice(transfer.placement, way.pick, way.place, gaps.opening, gaps.width, slot)


class Scribe:
    def __init__(
        self,
        journal: Journal,
        clock: Clock,
        last_look: Callable[[], Look | None],
        state: Callable[[], dict[str, Any]],
    ) -> None:
        """`state` gives what a replay needs besides the frame, and has the key `bundle`."""
        self._journal, self._clock = journal, clock
        self._last_look, self._state = last_look, state
        self._given_up: list[str] = []
        self._choice: Choice | None
        """From the last look."""
        self._last_choice: Choice | None
        self._state_at_look: dict[str, Any] | None
        self.begin({})

    def begin(self, asked: dict[str, Any]) -> None:
        self._asked, self._given_up = asked, []
        self._next_part()

    def note_phase(self, phase: str) -> None:
        self._phase = phase
        if phase == "looking":
            self._choice, self._state_at_look = None, self._state()

    def note_choice(self, transfer: Transfer) -> Choice:
        choice = self._choice = self._last_choice = as_choice(transfer)
        self._grasps += 1
        return choice

    def placed(self, placed: Placed) -> None:
        part, slot = placed.found.part, placed.slot.name
        pick = self._pick(part, slot, Code.OK, placed.account, counts=True)
        self._journal.add(
            replace(pick, tries=placed.tries, regrasps=placed.regrasps, seconds=placed.seconds)
        )
        self._next_part()

    def gave_up(self, failure: Failure) -> None:
        self.failed(failure)
        self._given_up.append(failure.message)

    def failed(self, failure: Failure) -> None:
        """A request that was refused before its first phase is no pick."""
        told = any(message in failure.message for message in self._given_up)
        if not self._phase or told or isinstance(failure, FailureAfterPlacing):
            return
        part, slot = self._asked.get("part", ""), ""
        if choice := self._last_choice:
            part, slot = choice.placement.part, choice.slot
        elif isinstance(failure, NothingToTake):
            causes = (each for each in failure.leftovers if each.reason.message == failure.message)
            part = next((each.part for each in causes), part)
        attempted = bool(choice) or failure.code in (*REFUSALS, *MISHAPS)
        counts = attempted and failure.code not in ON_PURPOSE
        evidence = None
        if self._state_at_look and failure.code not in ON_PURPOSE and (look := self._last_look()):
            state = self._state_at_look | {"asked": self._asked, "phase": self._phase}
            evidence = Evidence(look, self._choice, state)
        self._journal.add(self._pick(part, slot, failure.code, failure.message, counts), evidence)
        self._next_part()

    def _pick(self, part: str, slot: str, code: Code, message: str, counts: bool) -> Pick:
        seconds, bundle = max(self._clock.now() - self._start, 0.0), self._state()["bundle"]
        pick = Pick(time.time(), part, slot, int(code), message, counts)
        return replace(pick, tries=self._grasps, seconds=seconds, bundle=bundle)

    def _next_part(self) -> None:
        self._phase, self._grasps, self._start = "", 0, self._clock.now()
        self._choice = self._last_choice = self._state_at_look = None
