"""Gripping, judged by the measured gap alone: drivers disagree on what their statuses mean."""

import math

from cell_core.config import ToolConfig
from cell_core.errors import Code, Failure
from cell_core.protocols import Clock, Fingers
from cell_motion.executor import POLL, REST_TIMEOUT, is_fresh
from cell_motion.latch import Latch

STEADY = 0.0001
"""The gap of fingers that stand still varies by less than this, m."""
ARRIVED = 0.0003
STARTED = 0.0005
START_TIME = 0.4
"""Fingers that have not moved this long after a command are blocked, s."""
QUIET_AT_GOAL = 0.015
QUIET_ON_PART = 0.08
"""Seconds. Longer than a 15 Hz driver repeats one reading while the fingers move."""
SPARE_TIME = 2.0


class Hand:
    def __init__(self, tool: ToolConfig, fingers: Fingers, clock: Clock, latch: Latch) -> None:
        self._tool, self._fingers, self._clock, self._latch = tool, fingers, clock, latch

    def gap(self) -> float:
        """A fresh reading, waiting a moment for one if need be."""
        deadline = self._clock.now() + REST_TIMEOUT
        while True:
            try:
                return self._sample()[1]
            except Failure:
                if self._clock.now() > deadline:
                    raise
            self._clock.sleep(POLL)

    def grip(self, gap: float) -> float:
        """A stop does not halt the fingers: any new command could drop what they hold."""
        if not 0 <= gap <= self._tool.stroke:
            raise Failure(
                Code.BAD_REQUEST, f"The gap is {gap:g} m; use 0 to {self._tool.stroke:g} m."
            )
        start = self.gap()
        self._latch.checkpoint()
        try:
            self._fingers.command(gap, self._tool.force)
            settled = self._settle(start, gap)
        except Failure as failure:
            raise self._latch.trip(Code.GRIPPER_FAULT, failure.message) from failure
        self._latch.checkpoint()
        return settled

    def _settle(self, start: float, goal: float) -> float:
        commanded = self._clock.now()
        deadline = commanded + SPARE_TIME + abs(goal - start) / self._tool.speed
        level, since = start, commanded
        while self._clock.now() < deadline:
            stamp, gap = self._sample()
            if abs(gap - level) > STEADY:
                level, since = gap, max(stamp, commanded)
            elif abs(gap - goal) <= ARRIVED:
                if stamp - since >= QUIET_AT_GOAL:
                    return gap
            elif stamp - since >= QUIET_ON_PART and (
                abs(gap - start) > STARTED or stamp - commanded >= START_TIME
            ):
                return gap
            self._clock.sleep(POLL)
        raise Failure(Code.GRIPPER_FAULT, "The fingers did not come to rest.")

    def _sample(self) -> tuple[float, float]:
        before = self._clock.now()
        stamp, gap = self._fingers.sample()
        if not (is_fresh(stamp, before, self._clock.now()) and math.isfinite(gap)):
            raise Failure(Code.GRIPPER_FAULT, "The gripper's position is stale or not a number.")
        # Squeezed or fully open fingers read a hair beyond their stroke.
        return stamp, min(max(gap, 0.0), self._tool.stroke)
