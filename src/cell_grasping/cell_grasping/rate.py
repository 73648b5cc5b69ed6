"""The limit on how fast requests may come."""

from collections import deque

from cell_core.errors import Code, Failure

MAX_REQUESTS = 100
"""In any one second, from all clients together. `stop` is never counted or refused."""


class RateLimit:
    def __init__(self) -> None:
        self._admitted: deque[float] = deque(maxlen=MAX_REQUESTS)

    def admit(self, now: float) -> None:
        if len(self._admitted) == MAX_REQUESTS and now - self._admitted[0] < 1:
            raise Failure(
                Code.TOO_MANY, f"The cell takes {MAX_REQUESTS} requests a second. Ask less often."
            )
        self._admitted.append(now)
