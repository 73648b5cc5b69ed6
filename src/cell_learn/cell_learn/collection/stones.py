"""Exploring by way of a goal that is known to be within reach.

Towards a goal unlike any that was ever achieved, all actions are worth the same, and the actor
wanders. Sent first to the nearest goal that was achieved, it explores from the edge of its skill.
Only the actor is shown that goal: the episode keeps the environment's own goal and rewards.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.experience import Arrays
from cell_learn.replay.hindsight import GoalRules, met


class SteppingStone:
    """For one episode."""

    def __init__(self, candidates: NDArray[Any] | None, rules: GoalRules) -> None:
        self._candidates, self._rules = candidates, rules
        self._stone: NDArray[Any] | None = None

    def shown(self, observation: Arrays, info: dict[str, Any]) -> Arrays:
        """The observation, with the stone for its goal until the stone has been reached."""
        if (candidates := self._candidates) is not None:
            self._candidates = None
            goal = observation[DESIRED]
            offsets = (candidates.astype(np.float32) - goal).reshape(len(candidates), -1)
            nearest = candidates[np.square(offsets).sum(1).argmin()]
            self._stone = None if self._met(nearest, goal, info) else nearest
        if self._stone is not None and self._met(observation[ACHIEVED], self._stone, info):
            self._stone = None
        return observation if self._stone is None else observation | {DESIRED: self._stone}

    def _met(self, achieved: NDArray[Any], desired: NDArray[Any], info: dict[str, Any]) -> bool:
        return bool(met(self._rules, achieved[None], desired[None], np.array([info], object))[0])
