"""Admits requests: one at a time, each once, and each answered."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cell_core.errors import Code, Failure
from cell_grasping.journal import Journal
from cell_grasping.rate import RateLimit
from cell_ros.answers import answering
from cell_ros.calls import wait_until
from cell_ros.plain import fill, to_plain
from cell_ros.runtime import CellNode

MAX_TEXT = 1000
"""Characters in a name, a path or an id."""
EXIT_TIMEOUT = 3.0
"""Wall seconds."""

Work = Callable[[Any, Any], None]
"""Takes a request and fills in its response, in a worker thread. It may raise `Failure`."""


class Desk:
    def __init__(self, node: CellNode, journal: Journal, on_end: Callable[[Any], None]) -> None:
        """`on_end` gets the response of each request that ran."""
        self._node, self._journal, self._on_end = node, journal, on_end
        self._rate = RateLimit()
        self._running: tuple[str, dict[str, Any], Any] | None = None
        """A request's id, what it asks, and the future of its answer."""
        self.cancelled = threading.Event()

    @property
    def busy(self) -> bool:
        return self._running is not None

    def is_running(self, request_id: str) -> bool:
        return bool(request_id and self._running and self._running[0] == request_id)

    def refuse_if_busy(self) -> None:
        if self.busy:
            raise Failure(
                Code.BUSY, "The cell is working on another request. Ask again when it is done."
            )

    async def serve(
        self,
        work: Work,
        request: Any,
        response: Any,
        *,
        logged: bool = False,
        on_start: Callable[[], None] = lambda: None,
    ) -> Any:
        """A `logged` request has a `request_id`. `on_start` is called only if the work runs."""
        with answering(response):
            self._rate.admit(time.monotonic())
            asked = to_plain(request)
            _check_lengths(asked)
            request_id = asked.pop("request_id", "")
            if (answer := await self._earlier_answer(request_id, asked)) is not None:
                return fill(response, answer)
            self.refuse_if_busy()
            answered = self._node.future()
            self._running = request_id, asked, answered
            self.cancelled.clear()
            on_start()
            with answering(response):
                if logged:
                    await self._node.in_thread(self._log, work, request, response, asked)
                else:
                    await self._node.in_thread(work, request, response)
            response.success = response.code == Code.OK
            self._running = None
            answered.set_result(to_plain(response))
            self._on_end(response)
        return response

    def close(self) -> None:
        """Blocks until the running request has been cancelled."""
        self.cancelled.set()
        with suppress(Failure):
            wait_until(lambda: not self.busy, EXIT_TIMEOUT, "The request did not end.")

    async def _earlier_answer(self, request_id: str, asked: dict[str, Any]) -> Any:
        if self._running and self.is_running(request_id):
            _, first, answered = self._running
            _check_same(request_id, first, asked)
            return await answered
        if earlier := self._journal.recall(request_id):
            _check_same(request_id, earlier.asked, asked)
            return earlier.answer
        return None

    def _log(self, work: Work, request: Any, response: Any, asked: dict[str, Any]) -> None:
        self._journal.begin(request.request_id, asked)
        with answering(response):
            work(request, response)
        response.success = response.code == Code.OK
        fill(response, self._journal.finish(to_plain(response)))


def _check_lengths(asked: dict[str, Any]) -> None:
    for name, value in asked.items():
        if isinstance(value, str) and len(value) > MAX_TEXT:
            raise Failure(Code.BAD_REQUEST, f"{name} is longer than {MAX_TEXT} characters.")


def _check_same(request_id: str, first: dict[str, Any], asked: dict[str, Any]) -> None:
    if first != asked:
        raise Failure(Code.BAD_REQUEST, f"The id '{request_id}' was used for another request.")
