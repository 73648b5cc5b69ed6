"""Gripping, judged by the measured gap alone: drivers disagree on what their statuses mean."""

import math

from cell_core.config import ToolConfig
from cell_core.errors import Code, Failure
from cell_core.moves import Block
from cell_core.protocols import Clock, Fingers
from cell_motion.latch import Latch
from cell_motion.waiting import POLL, is_fresh, patiently

STEADY = 0.0001
"""The gap of fingers that stand still varies by less than this and one count of the gripper, m."""
ARRIVED = 0.0003
STARTED = 0.0005
START_TIME = 0.4
"""Fingers that have not moved this long after a command are blocked, s."""
QUIET_AT_GOAL = 0.015
QUIET_ON_PART = 0.08
"""Seconds. Longer than a 15 Hz driver repeats one reading while the fingers move."""
SPARE_TIME = 3.0


class Hand:
    def __init__(self, tool: ToolConfig, fingers: Fingers, clock: Clock, latch: Latch) -> None:
        self._tool, self._fingers, self._clock, self._latch = tool, fingers, clock, latch
        self._width = 0.0

    def gap(self) -> float:
        """A fresh reading, waiting a moment for one if need be. NaN if the gripper cannot tell."""
        return patiently(self._sample, self._clock)[1]

    def span(self, held: Block | None) -> float:
        """The gap for collision checks."""
        gap = self.gap()
        if held is None and self._tool.opens_fully:
            return self._tool.stroke
        return (self._width or self._tool.stroke) if math.isnan(gap) else gap

    def grip(self, gap: float, width: float, force: float) -> float:
        """A stop does not halt the fingers: any new command could drop what they hold."""
        tool = self._tool
        for name, value, most, unit in (
            ("gap", gap, tool.stroke, "m"),
            ("width", width, tool.stroke, "m"),
            ("force", force, tool.force, "N"),
        ):
            if not 0 <= value <= most:
                raise Failure(
                    Code.BAD_REQUEST, f"The {name} is {value:g} {unit}; use 0 to {most:g} {unit}."
                )
        start = self.gap()
        self._latch.checkpoint()
        self._width = width
        try:
            self._fingers.command(gap, width, force or tool.force)
            settled = self._settle(start, gap)
        except Failure as failure:
            raise self._latch.trip(Code.GRIPPER_FAULT, failure.message) from failure
        self._latch.checkpoint()
        return settled

    def _settle(self, start: float, goal: float) -> float:
        commanded, count = self._clock.now(), self._tool.resolution
        deadline = commanded + SPARE_TIME + self._tool.stroke / self._tool.speed
        level, since = start, commanded
        while self._clock.now() < deadline:
            busy = self._fingers.busy()
            stamp, gap = self._sample()
            if busy:
                level, since = gap, self._clock.now()
            elif math.isnan(gap):
                return gap
            elif not abs(gap - level) <= STEADY + count:
                level, since = gap, max(stamp, commanded)
            elif abs(gap - goal) <= ARRIVED + count:
                if stamp - since >= QUIET_AT_GOAL:
                    return gap
            elif stamp - since >= QUIET_ON_PART and (
                abs(gap - start) > STARTED + count or stamp - commanded >= START_TIME
            ):
                return gap
            self._clock.sleep(POLL)
        raise Failure(Code.GRIPPER_FAULT, "The fingers did not come to rest. Check the gripper.")

    def _sample(self) -> tuple[float, float]:
        before = self._clock.now()
        stamp, gap = self._fingers.sample()
        if not is_fresh(stamp, before, self._clock.now()):
            raise Failure(
                Code.GRIPPER_FAULT, "The gripper's state is stale. Check its driver and its cable."
            )
        # Squeezed or fully open fingers read a hair beyond their stroke.
        return stamp, gap if math.isnan(gap) else min(max(gap, 0.0), self._tool.stroke)
