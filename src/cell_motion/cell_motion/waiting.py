"""Fresh readings, and waiting for them on the cell's clock."""

from collections.abc import Callable

from cell_core.errors import Failure
from cell_core.protocols import Clock

POLL = 0.005
MAX_AGE = 0.25
"""Of a reading, s."""
MOMENT = 1.0
"""For a fresh reading to come, or for the arm to come to rest, s."""


def is_fresh(stamp: float, before: float, after: float) -> bool:
    """Whether a sample read between two times is current. One from the future has another clock."""
    return before - MAX_AGE <= stamp <= after + MAX_AGE


def patiently[T](attempt: Callable[[], T], clock: Clock, timeout: float = MOMENT) -> T:
    """Repeat a call until it no longer fails. After the timeout, its failure stands."""
    deadline = clock.now() + timeout
    while True:
        try:
            return attempt()
        except Failure:
            if clock.now() > deadline:
                raise
        clock.sleep(POLL)
