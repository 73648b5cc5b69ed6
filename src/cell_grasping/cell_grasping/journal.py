"""Writes requests and picks to the pick log, and keeps what a full disk has refused."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from cell_core.errors import Code, Failure, UserError
from cell_core.evidence import Evidence
from cell_core.pick_log import Pick, PickLog, Request, Transaction

HELD, PROBED = "held", "probed"
CUT_OFF = (
    "The cell was cut off during this request, and does not run it again. "
    "Check the gripper and the targets, then send a new one."
)


@dataclass(frozen=True)
class Held:
    part: str
    width: float
    """Between the fingers, m."""


class Journal:
    """A request is on the disk before anything moves, and its outcome before it is answered."""

    def __init__(self, log: PickLog) -> None:
        self._log = log
        self._lock = threading.RLock()
        self._unwritten: list[Callable[[Transaction], None]] = []
        self._request: Request | None = None
        """The latest. No other can have an answer that is not yet written."""
        self._cut_off = log.unanswered()
        held = log.note(HELD)
        self.held = Held(**held) if held else None
        self.fault = ""
        """Why the last write failed, if it did."""
        for request in self._cut_off:
            self._close(request)

    @property
    def was_cut_off(self) -> bool:
        return bool(self._cut_off)

    def recall(self, request_id: str) -> Request | None:
        with _recording():
            found = self._log.request(request_id) if request_id else None
        if found is None or found.answer:
            return found
        if self._request and self._request.number == found.number:
            return self._request
        return replace(found, answer=_interrupted())

    def begin(self, request_id: str, asked: dict[str, Any]) -> None:
        with self._lock:
            self.flush()
            now = time.time()
            with self._writing() as log:
                number = log.begin(request_id, now, asked)
            self._request = Request(number, request_id, now, asked, None)

    def add(self, pick: Pick, evidence: Evidence | None = None) -> None:
        """Written by the next `flush`."""
        pick = replace(pick, request_id=self._request.id if self._request else "")
        with self._lock:
            self._unwritten.append(lambda log: log.add(pick, evidence))

    def note_held(self, held: Held | None) -> None:
        """Fails if a part that is about to be gripped cannot be noted."""
        with self._lock:
            if held == self.held:
                return
            if held:
                # Not queued, as the fingers stay open if this fails.
                self.flush()
                with self._writing() as log:
                    log.note(HELD, vars(held))
            else:
                self._unwritten.append(lambda log: log.note(HELD, None))
                self.try_flush()
            self.held = held

    def finish(self, answer: dict[str, Any]) -> dict[str, Any]:
        """The answer to give: no success is acknowledged that is not on the disk."""
        with self._lock:
            assert self._request
            answer = dict(answer)
            request = self._request = replace(self._request, answer=answer)
            self._unwritten.append(lambda log: log.answer(request.number, answer))
            try:
                self.flush()
            except Failure as failure:
                if failure.message not in answer["message"]:
                    answer["message"] += f" {failure}"
                answer |= {"success": False, "code": answer["code"] or int(failure.code)}
            return answer

    def flush(self) -> None:
        with self._lock:
            if self._unwritten:
                with self._writing() as log:
                    for write in self._unwritten:
                        write(log)
                self._unwritten = []

    def try_flush(self) -> None:
        """Also finds out whether a fault has passed, where nothing waits to be written."""
        with self._lock, suppress(Failure):
            if self.fault and not self._unwritten:
                self._unwritten.append(lambda log: log.note(PROBED, time.time()))
            self.flush()

    def _close(self, request: Request) -> None:
        part, code = request.asked.get("part", ""), int(Code.INTERRUPTED)
        part = self.held.part if self.held else part
        pick = Pick(time.time(), part, "", code, CUT_OFF, counts=False, request_id=request.id)
        self._unwritten.append(lambda log: log.add(pick))
        self._unwritten.append(lambda log: log.answer(request.number, _interrupted()))
        self.try_flush()

    @contextmanager
    def _writing(self) -> Iterator[Transaction]:
        try:
            with _recording(), self._log.transaction() as log:
                yield log
        except Failure as failure:
            self.fault = failure.message
            raise
        self.fault = ""


def _interrupted() -> dict[str, Any]:
    return {"success": False, "code": int(Code.INTERRUPTED), "message": CUT_OFF}


@contextmanager
def _recording() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        advice = "Nothing is picked until the log can be written."
        raise Failure(Code.NOT_RECORDED, f"{error} {advice}") from error
