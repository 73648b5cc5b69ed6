"""Step mode: a person confirms each phase that moves, before it begins."""

import threading
import time
from collections.abc import Callable

from cell_core.errors import Code, Failure

PATIENCE = 120.0
"""Wall seconds. After this long, the last look at the table is too old to act on."""
POLL = 0.02


class Stepper:
    """One thread waits, and another lets it go on."""

    def __init__(self, on_change: Callable[[bool], None]) -> None:
        """`on_change` hears when a wait begins and ends."""
        self._on_change = on_change
        self._permitted: threading.Event | None = None

    def permit(self) -> bool:
        """Whether a phase was waiting. A step is never saved up for a later one."""
        permitted = self._permitted
        if permitted is None or permitted.is_set():
            return False
        permitted.set()
        return True

    def wait(self, cancelled: threading.Event) -> None:
        """Returns when permitted or cancelled."""
        deadline = time.monotonic() + PATIENCE
        permitted = self._permitted = threading.Event()
        self._on_change(True)
        try:
            while not (permitted.wait(POLL) or cancelled.is_set()):
                if time.monotonic() > deadline:
                    raise Failure(Code.TIMEOUT, f"No step was called within {PATIENCE:g} s.")
        finally:
            self._permitted = None
            self._on_change(False)
