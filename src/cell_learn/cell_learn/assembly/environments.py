"""Putting a part in and taking it out, as Gymnasium environments over a task's folder."""

import math
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from cell_core.arrays import Floats
from cell_geometry.assembly.insertion import advance
from cell_geometry.assembly.task import SEATED_SHIFT, STEP, observed, read_task
from cell_learn.assembly.planner import MARGINS, WIDE
from cell_learn.assembly.sliding import slide

Outcome = tuple[Floats, float, bool, bool, dict[str, Any]]


def reward(distance: float, *, failed: bool, arrived: bool) -> float:
    """Equation 4.3, with the distance between the two offsets, so that turns count too."""
    if failed:
        return -1.0
    return 1.0 if arrived else 0.1 * (math.exp(-10 * distance) - 1)


class Assembly(gymnasium.Env[Floats, Floats]):
    """Any contact ends the episode."""

    def __init__(self, task: str) -> None:
        self.task = read_task(Path(task))
        self.offset: Floats = np.zeros(6)
        self._goal: Floats = np.zeros(6)
        self.action_space = Box(-1, 1, (6,))
        self.observation_space = Box(-1, 1, observed(self.offset).shape)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self.offset = self._first_offset()
        return observed(self.offset), {"offset": self.offset.copy()}

    def step(self, action: Floats) -> Outcome:
        self.offset, ending = advance(self.task, self.offset, action)
        return self._outcome(failed=ending not in (None, "seated"), arrived=ending == "seated")

    def _first_offset(self) -> Floats:
        return self.task.random_start(self.np_random)

    def _outcome(self, *, failed: bool, arrived: bool) -> Outcome:
        earned = reward(math.dist(self._goal, self.offset), failed=failed, arrived=arrived)
        info = {"is_success": arrived, "offset": self.offset.copy()}
        return observed(self.offset), earned, failed or arrived, False, info


class Disassembly(Assembly):
    """It ends once the part is in the open, with a straight way to where an insertion starts.

    The part slides along what it meets. That can take it round a corner in one step, which no
    straight step could undo: such a step fails, as a collision does in assembly.
    """

    def __init__(self, task: str) -> None:
        super().__init__(task)
        self._goal = self.task.start
        self._margin = MARGINS[0] * min(self.task.pair.clearance(self.task.seat), SEATED_SHIFT)

    def step(self, action: Floats) -> Outcome:
        pair, before = self.task.pair, self.offset
        after = slide(pair, before, STEP * np.clip(action, -1, 1), self._margin)
        if not (self.task.is_near(after) and pair.passes(after, before)):
            return self._outcome(failed=True, arrived=False)
        self.offset = after
        arrived = pair.is_clear(after, WIDE) and pair.passes(after, self._goal, WIDE / 2)
        return self._outcome(failed=False, arrived=arrived)

    def _first_offset(self) -> Floats:
        return self.task.seat
