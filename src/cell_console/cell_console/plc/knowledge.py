"""What is known of the rest of the cell, and for how long that holds. Times are monotonic."""

import math
from dataclasses import dataclass

from cell_core.errors import Code

FRESH = 0.5
"""Seconds for which a reading vouches for where the arm is."""
SILENT = 5.0
"""Seconds with no reading, after which the cell is taken for dead. A busy node is not that late."""


@dataclass(frozen=True)
class Reading:
    """Both the motion and the grasping node have answered."""

    asked: float
    fault: Code = Code.OK
    """What keeps the arm from moving."""
    at_view: bool = False


class Knowledge:
    def __init__(self) -> None:
        self.active = False
        """Whether a request or a goal of motion is running, whoever sent it."""
        self._active_until = -math.inf
        self._previous = self._latest = Reading(-math.inf)

    def note_reading(self, reading: Reading) -> None:
        if reading.asked > self._latest.asked:
            self._previous, self._latest = self._latest, reading

    def note_activity(self, active: bool, now: float) -> None:
        if self.active:
            self._active_until = now
        self.active = active

    @property
    def fault(self) -> Code:
        return self._latest.fault

    def is_silent(self, now: float) -> bool:
        return now - self._latest.asked > SILENT

    def arm_stands_at_view(self, now: float) -> bool:
        """It takes two readings, since an arm that is guided by hand could be passing through."""
        latest = self._latest
        current = latest.asked >= max(self._active_until, now - FRESH)
        return not self.active and current and latest.at_view and self._previous.at_view
