"""The segments of one `stream` goal, on their way from their topic to the goal's thread."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence

from cell_core.streams import Headway, Segment
from cell_interfaces import msg
from cell_interfaces.action import FollowStream
from cell_ros.streams import from_segment

REPORT_PERIOD = 0.02
"""Wall seconds."""


class Inbox:
    """A `Source`. Being asked is what makes it report."""

    def __init__(self, report: Callable[[FollowStream.Feedback], None]) -> None:
        self._report, self._reported = report, -math.inf
        self.messages: deque[msg.Segment] = deque()

    def __call__(self, headway: Headway) -> Sequence[Segment]:
        if (now := time.monotonic()) - self._reported >= REPORT_PERIOD:
            self._reported = now
            self._report(
                FollowStream.Feedback(segments=headway.segments, seconds_left=headway.seconds_left)
            )
        return [from_segment(self.messages.popleft())] if self.messages else []
