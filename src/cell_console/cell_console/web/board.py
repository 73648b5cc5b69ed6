"""What the console knows of the cell, and how that reads to an operator. For any thread."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cell_console.web.advice import PHASES, explain
from cell_core.errors import Code

IDLE = "idle"
SILENT = 4.0
"""Seconds with no diagnostics, which every node sends once a second."""
VITAL = ("motion", "grasping")
"""Their last word is latched, and outlives them. Only diagnostics tell whether it still holds."""
NO_FAULTS = (Code.OK, Code.UNCONFIRMED, Code.HOVERING)
LEVELS = ("ok", "warning", "error")


@dataclass(frozen=True)
class CellState:
    """As in cell_interfaces/State."""

    phase: str = IDLE
    waiting: bool = False
    holding: str = ""
    code: int = 0
    message: str = ""
    bundle: str = ""
    parts: Sequence[str] = ()
    occupied_targets: Sequence[str] = ()


@dataclass(frozen=True)
class _Trouble:
    code: int
    message: str
    time: float | None
    """Seconds since 1970. None if it was there before the console."""
    latched: bool = False


class Board:
    def __init__(self, peers: Sequence[str], now: Callable[[], float] = time.monotonic) -> None:
        self._peers, self._now = peers, now
        self.state = CellState()
        self._has_state = self._has_latch = False
        self._latched: _Trouble | None = None
        self._last: _Trouble | None = None
        self._health: dict[str, tuple[float, str, str]] = {}
        self._listening_since = now()

    @property
    def is_latched(self) -> bool:
        return self._latched is not None

    @property
    def is_idle(self) -> bool:
        return self.state.phase == IDLE

    def note_state(self, state: CellState) -> None:
        before, when = self.state, time.time() if self._has_state else None
        is_news = not self.is_idle or (state.code, state.message) != (before.code, before.message)
        if state.phase == IDLE and is_news and state.code not in NO_FAULTS and not self._latched:
            self._last = _Trouble(state.code, state.message, when)
        self.state, self._has_state = state, True

    def note_fault(self, code: int, message: str) -> None:
        when, self._has_latch = time.time() if self._has_latch else None, True
        self._latched = _Trouble(code, message, when, latched=True) if code else None
        self._last = self._latched or self._last

    def note_health(self, node: str, level: int, message: str) -> None:
        if node in self._peers:
            self._health[node] = self._now(), LEVELS[min(level, len(LEVELS) - 1)], message

    def begin_listening(self) -> None:
        """Diagnostics are heard only while a page is open, so silence counts from here."""
        self._listening_since = self._now()

    def code_of(self, message: str) -> int:
        """Of a refusal by a Trigger service, which has none of its own."""
        for known in (self._latched, self.state):
            if known and known.message == message:
                return known.code
        return Code.BAD_REQUEST if self.is_idle else Code.BUSY

    def silent(self, *nodes: str) -> list[str]:
        now, health = self._now(), self._health
        return [name for name in nodes if name not in health or now - health[name][0] > SILENT]

    def health(self) -> list[dict[str, str]]:
        lines = []
        for name in self._peers:
            if not self.silent(name):
                _, level, message = self._health[name]
            elif self._is_connecting():
                level, message = "unknown", "Asking…"
            else:
                level, message = "error", "Does not answer."
            lines.append({"name": name, "level": level, "message": message})
        return lines

    def status(self) -> dict[str, str]:
        """The headline: whatever matters most just now."""
        state, silent, latched = self.state, self.silent(*VITAL), self._latched
        if (silent and self._is_connecting()) or not (silent or self._has_state):
            return _status("unknown", "Connecting to the cell…")
        if silent:
            return _status(
                "error",
                "The cell does not answer",
                f"Nothing is heard from {' or '.join(silent)}, so the arm's state is unknown.",
                "Keep clear of the arm. A part that has died is started again by itself. If the "
                "arm must stop, use the emergency stop.",
            )
        if latched:
            level = "warning" if latched.code == Code.STOPPED else "error"
            return {"level": level} | explain(latched.code, latched.message)
        if not self.is_idle:
            doing = PHASES.get(state.phase, state.phase)
            if state.waiting:
                return _status("busy", "Waiting for a step", f"Next: {doing}.", "Press Step.")
            return _status("busy", doing, advice="Keep clear of the arm.")
        if state.holding:
            return {"level": "warning"} | explain(Code.HOLDING, f"It holds '{state.holding}'.")
        if ill := next((line for line in self.health() if line["level"] == "error"), None):
            told = f"{ill['name']}: {ill['message']}"
            return _status("warning", "Idle, with a problem", told, "See Health, below.")
        if (fault := self.last_fault()) and not fault["over"]:
            told = f"{fault['title']}."
            return _status("warning", "Idle: the last request failed", told, fault["advice"])
        return _status("ok", "Ready", advice="Press Pick one or Clear table.")

    def last_fault(self) -> dict[str, Any] | None:
        if (last := self._last) is None:
            return None
        needs_reset = last.latched or last.code == Code.STOPPED
        is_over = not self._latched and (needs_reset or self.state.code != last.code)
        return {**explain(last.code, last.message), "time": last.time, "over": is_over}

    def _is_connecting(self) -> bool:
        return self._now() - self._listening_since < SILENT


def _status(level: str, title: str, message: str = "", advice: str = "") -> dict[str, str]:
    return {"level": level, "title": title, "message": message, "advice": advice}
