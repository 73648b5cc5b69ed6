"""Admits the page's orders: fresh ones only, each once, one at a time, and never saved up."""

import math
import secrets
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from cell_console.web.advice import explain
from cell_console.web.board import VITAL, Board
from cell_core.errors import Code, Failure

Name = Literal["pick", "clear", "reset", "home", "release", "retreat", "empty", "step"]
Text = Annotated[str, Field(max_length=1000)]

TICKET_LIFETIME = 5.0
"""Seconds. An order that a bad network has held up for longer would take its sender by surprise."""
OFFER_LIFETIME = 60.0
"""Seconds in which a retreat that has been described may be confirmed."""
REMEMBERED = 1000
"""Ids of orders. Those that are forgotten have long lost their tickets."""


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    name: Name
    id: Annotated[str, Field(pattern=r"^[0-9A-Za-z-]{8,64}$")]
    ticket: Text
    """From the state that the operator was looking at."""
    part: Text = ""
    target: Text = ""
    job: Annotated[int, Field(ge=0, lt=2**16)] = 0
    distance: float = 0.05
    """Of a retreat, m."""
    confirms: Text = ""
    """The id of the order whose answer described this retreat."""


@dataclass(frozen=True)
class Answer:
    code: int
    message: str
    remaining: tuple[tuple[str, int, str], ...] = ()
    """What a cleared table still holds: each part, with the code and the message of why."""


CarryOut = Callable[[Order, threading.Event], Answer]
"""Blocks until the order has ended. The event is set by a stop. It may raise `Failure`."""


class Dispatcher:
    """For any thread. No call blocks."""

    def __init__(
        self, board: Board, carry_out: CarryOut, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._board, self._carry_out, self._now = board, carry_out, now
        self._lock = threading.RLock()
        self._epoch = secrets.token_hex(8)
        self._taken: deque[str] = deque(maxlen=REMEMBERED)
        self._running: dict[str, threading.Event] = {}
        """By the order's name. Only a step runs beside another."""
        self._answered: tuple[Order, Answer] | None = None
        self._offer_ends = -math.inf

    @property
    def is_running(self) -> bool:
        return bool(self._running)

    def describe(self) -> dict[str, Any]:
        with self._lock:
            return {
                "ticket": f"{self._epoch}:{self._now()}",
                "allowed": [name for name in get_args(Name) if not self._objection(name)],
                "running": next(iter(self._running), ""),
                "answer": self._last_answer(),
            }

    def submit(self, order: Order) -> None:
        """Starts the order, or raises `Failure`. One that was taken before is not started again."""
        with self._lock:
            if order.id in self._taken:
                return
            self._check_ticket(order.ticket)
            if objection := self._objection(order.name):
                raise objection
            if order.confirms and not self._was_offered(order):
                raise Failure(Code.UNCONFIRMED, "That question has lapsed. Press Retreat again.")
            self._taken.append(order.id)
            self._answered = None
            stopped = self._running[order.name] = threading.Event()
        threading.Thread(target=self._run, args=(order, stopped), daemon=True).start()

    def void_tickets(self) -> None:
        """So that no order, least of all a reset, from before a stop or a fault takes effect."""
        with self._lock:
            self._epoch = secrets.token_hex(8)
            self.withdraw_offer()

    def withdraw_offer(self) -> None:
        self._offer_ends = -math.inf

    def cancel(self) -> None:
        with self._lock:
            self.void_tickets()
            for stopped in self._running.values():
                stopped.set()

    def _check_ticket(self, ticket: str) -> None:
        epoch, _, issued = ticket.partition(":")
        try:
            is_fresh = 0 <= self._now() - float(issued) <= TICKET_LIFETIME
        except ValueError:
            is_fresh = False
        if epoch != self._epoch or not is_fresh:
            raise Failure(
                Code.BAD_REQUEST, "The page was out of date when you pressed, so nothing was done."
            )

    def _objection(self, name: str) -> Failure | None:
        """The grasping node has the last word on who commands. This spares it the question."""
        board = self._board
        # A node that hangs would carry the order out whenever it wakes.
        if silent := board.silent(*(("motion",) if name == "reset" else VITAL)):
            return Failure(Code.TIMEOUT, f"Nothing is heard from {' or '.join(silent)}.")
        if name == "step":
            waits = board.state.waiting and name not in self._running
            return None if waits else Failure(Code.BAD_REQUEST, "Nothing waits for a step.")
        if self._running or not (board.is_idle or name == "reset"):
            return Failure(Code.BUSY, "The cell is working on another request.")
        # A needless reset would occupy the motion node, which a PLC's job may be about to need.
        if name == "reset" and not board.is_latched:
            return Failure(Code.BAD_REQUEST, "There is nothing to reset.")
        if board.is_latched and name not in ("reset", "empty"):
            return Failure(Code.STOPPED, "Nothing moves until a reset.")
        return None

    def _was_offered(self, order: Order) -> bool:
        if self._answered is None or self._now() > self._offer_ends:
            return False
        asked = self._answered[0]
        return (asked.name, asked.id, asked.distance) == (
            order.name,
            order.confirms,
            order.distance,
        )

    def _run(self, order: Order, stopped: threading.Event) -> None:
        try:
            answer = self._carry_out(order, stopped)
        except Failure as failure:
            answer = Answer(failure.code, failure.message)
        except Exception as error:
            traceback.print_exc()
            answer = Answer(Code.INTERNAL, f"The console failed: {error!r}.")
        with self._lock:
            del self._running[order.name]
            if order.name != "step" or answer.code != Code.OK:
                self._answered = order, answer
            offers = answer.code == Code.UNCONFIRMED and not stopped.is_set()
            self._offer_ends = self._now() + OFFER_LIFETIME if offers else -math.inf

    def _last_answer(self) -> dict[str, Any] | None:
        if self._answered is None:
            return None
        order, answer = self._answered
        asks = answer.code == Code.UNCONFIRMED
        if asks and self._now() > self._offer_ends:
            return None
        return {
            **explain(answer.code, answer.message),
            "id": order.id,
            "ok": answer.code == Code.OK,
            "asks": asks,
            "stopped": answer.code == Code.STOPPED,
            "remaining": [
                {"part": part} | explain(code, why) for part, code, why in answer.remaining
            ],
        }
