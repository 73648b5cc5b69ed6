"""One goal at a time, and the fault that refuses all goals until a reset. Thread-safe."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cell_core.errors import Code, Failure

Cancelled = Callable[[], bool]
"""Asked throughout a goal whether its sender has withdrawn it."""


def never() -> bool:
    return False


class Latch:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._fault: Failure | None = None
        self._busy = False
        self._trips = 0
        self._cancelled: Cancelled = never

    @property
    def fault(self) -> Failure | None:
        return self._fault

    @property
    def busy(self) -> bool:
        return self._busy

    @contextmanager
    def goal(self, cancelled: Cancelled) -> Iterator[None]:
        with self._changed:
            self.refuse_if_latched()
            if self._busy:
                raise Failure(Code.BUSY, "The arm is carrying out another goal.")
            self._busy, self._cancelled = True, cancelled
        try:
            self.checkpoint()
            yield
        finally:
            self._release()

    def refuse_if_latched(self) -> None:
        if fault := self._fault:
            raise Failure(fault.code, fault.message)

    @property
    def interrupted(self) -> bool:
        """Whether the running goal must end."""
        return self._fault is not None or self._cancelled()

    def checkpoint(self) -> None:
        """Raise if the running goal must end."""
        if self.interrupted:
            self.refuse_if_latched()
            raise Failure(Code.STOPPED, "The goal was cancelled.")

    def trip(self, code: Code, reason: str) -> Failure:
        """Latch a fault, and return it. The first cause is kept, but any fault outranks a stop."""
        message = f"{reason} Nothing moves until a reset."
        with self._changed:
            self._trips += 1
            if self._fault is None or self._fault.code is Code.STOPPED:
                self._fault = Failure(code, message)
        return Failure(code, message)

    def wait_until_idle(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._busy, timeout)

    def reset(self, recover: Callable[[Callable[[], None]], None]) -> None:
        """Clear the fault once `recover` has returned. If that fails, its reason is latched."""
        with self._changed:
            if self._busy and self._fault:
                raise Failure(Code.BUSY, "The arm is still stopping. Reset once it stands still.")
            if self._busy:
                return
            self._busy, trips = True, self._trips

        def checkpoint() -> None:
            if self._trips != trips:
                raise Failure(Code.STOPPED, "A later stop overrules this reset.")

        try:
            try:
                recover(checkpoint)
            except Failure as failure:
                with self._changed:
                    checkpoint()
                    self._fault = None
                    raise self.trip(Code.ARM_FAULT, failure.message) from failure
            with self._changed:
                checkpoint()
                self._fault = None
        finally:
            self._release()

    def _release(self) -> None:
        with self._changed:
            self._busy, self._cancelled = False, never
            self._changed.notify_all()
