"""Which level of a hierarchical policy decides when (Bitter, 7.1.1).

Level 0 acts. Each level above it sets the goal of the one below, and the top has the task's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt

from cell_core.arrays import Floats, Mask
from cell_core.documents import Section

ACHIEVED = "achieved_goal"
DESIRED = "desired_goal"

Observation = dict[str, NDArray[Any]]


class Subgoals(Section):
    """How one level is commanded by the next. Lengths are in the goal's units."""

    horizon: PositiveInt = 10
    """The most actions that it may take towards one subgoal."""
    reach: PositiveFloat = 0.3
    """The furthest that a subgoal lies from the achieved goal, along each axis."""
    tolerance: PositiveFloat = 0.05

    def met(self, achieved: NDArray[Any], subgoal: NDArray[Any]) -> Mask:
        """For one pair, or for rows of them."""
        return np.asarray(np.linalg.norm(achieved - subgoal, axis=-1) <= self.tolerance)


@dataclass
class _Attempt:
    subgoal: NDArray[Any]
    is_hold: bool
    """It was met when it was set, and so lasts its whole horizon."""
    actions: int = 0


class Hierarchy:
    """For one episode. With no `subgoals` it is a flat policy."""

    def __init__(self, subgoals: Sequence[Subgoals]) -> None:
        self._subgoals = subgoals
        self._attempts: dict[int, _Attempt] = {}

    def act(self, observation: Observation, decide: Callable[[int, Observation], Floats]) -> Floats:
        """`decide` takes a level and what it sees. Above level 0 it gives a subgoal's offset."""
        for level in range(self._highest_due(observation), 0, -1):
            achieved = observation[ACHIEVED]
            subgoal = achieved + decide(level, self._shown(level, observation))
            is_hold = bool(self._subgoals[level - 1].met(achieved, subgoal))
            self._attempts[level - 1] = _Attempt(subgoal, is_hold)
        return decide(0, self._shown(0, observation))

    def _highest_due(self, observation: Observation) -> int:
        due = 0
        for level, rule in enumerate(self._subgoals):
            attempt = self._attempts.get(level)
            if (
                attempt is None
                or (due == level and attempt.actions == rule.horizon)
                or (not attempt.is_hold and rule.met(observation[ACHIEVED], attempt.subgoal))
            ):
                due = level + 1
        return due

    def _shown(self, level: int, observation: Observation) -> Observation:
        if level == len(self._subgoals):
            return observation
        attempt = self._attempts[level]
        attempt.actions += 1
        return observation | {DESIRED: attempt.subgoal}
