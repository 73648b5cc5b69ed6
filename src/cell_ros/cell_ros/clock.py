"""The `Clock` protocol on a node's clock, or on the simulator's."""

import threading
import time

from rclpy.node import Node

from cell_core.errors import Code, Failure
from cell_ros.conversions import to_seconds
from cell_ros.polled import Polled

POLL = 0.002
"""Wall seconds. Simulated time may run at any rate, so the end of a sleep cannot be foreseen."""
SLIGHT = 0.1
"""Seconds. A step back by less only makes a wait that much longer."""


class NodeClock:
    def __init__(self, node: Node, patience: float = 10.0) -> None:
        """``patience``: wall seconds for which the clock may stand still during a sleep."""
        self._clock = node.get_clock()
        self._ticks: Polled | None = getattr(node, "simulator_ticks", None)
        self._patience = patience
        self._seen = threading.local()

    def now(self) -> float:
        if self._ticks:
            tick = self._ticks.latest()
            return to_seconds(tick.clock) if tick else 0.0
        return float(self._clock.now().nanoseconds * 1e-9)

    def sleep(self, seconds: float) -> None:
        """Not for the executor's thread, which it would hold up."""
        latest, advanced_at = self._onward(), time.monotonic()
        end = latest + seconds
        while (now := self._onward()) < end:
            if now > latest:
                latest, advanced_at = now, time.monotonic()
            elif time.monotonic() - advanced_at > self._patience:
                raise Failure(
                    Code.TIMEOUT,
                    f"The clock has stood still for {self._patience:g} s. "
                    "Is the simulator running?",
                )
            time.sleep(POLL)

    def _onward(self) -> float:
        """Fails once after a step back, which would put off every deadline of this thread."""
        now = self.now()
        before, self._seen.time = getattr(self._seen, "time", now), now
        if now < before - SLIGHT:
            raise Failure(Code.TIMEOUT, f"The clock jumped back by {before - now:.1f} s.")
        return now
