"""How the actors behave in one training episode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

from cell_core.arrays import Floats
from cell_core.subgoals import DESIRED, Hierarchy
from cell_learn.agents.networks import Actor
from cell_learn.collection.stones import SteppingStone
from cell_learn.experience import Arrays
from cell_learn.hierarchy.lessons import Decision
from cell_learn.recipe import Recipe
from cell_learn.replay.hindsight import GoalRules


@dataclass(frozen=True)
class Explorer:
    """One level's part."""

    actor: Actor | None
    """None acts at random."""
    noise: Floats
    """A row for each frame."""
    stones: NDArray[Any] | None
    rules: GoalRules


def correlated_noise(
    shape: tuple[int, int], correlation: float, rng: np.random.Generator
) -> Floats:
    """Standard normal rows, each correlated with the last: jitter would cancel itself out."""
    noise = rng.standard_normal(shape, np.float32)
    for row in range(1, len(noise) if correlation else 0):
        noise[row] = correlation * noise[row - 1] + math.sqrt(1 - correlation**2) * noise[row]
    return noise


class Exploration:
    def __init__(
        self, recipe: Recipe, levels: Sequence[Explorer], rng: np.random.Generator
    ) -> None:
        self._recipe, self._levels, self._rng = recipe, levels, rng
        self._hierarchy = Hierarchy(recipe.subgoals)
        self._stones = [SteppingStone(level.stones, level.rules) for level in levels]
        self.decisions: list[list[Decision]] = [[] for _ in levels]

    def act(self, observation: Arrays, frame: int, info: dict[str, Any]) -> Floats:
        return self._hierarchy.act(
            observation, lambda level, seen: self._decide(level, seen, frame, info)
        )

    def _decide(self, level: int, seen: Arrays, frame: int, info: dict[str, Any]) -> Floats:
        own = self._levels[level]
        tested = level + 1 < len(self._levels) and self.decisions[level + 1][-1].tested
        if own.actor is None:
            action = np.asarray(erf(own.noise[frame] / math.sqrt(2)))  # uniform in [-1, 1]
        elif tested:
            action = own.actor.act(seen)
        else:
            action = own.actor.act(self._stones[level].shown(seen, info), own.noise[frame])
        if level and self._recipe.hierarchy:
            below = self._levels[level - 1]
            self._stones[level - 1] = SteppingStone(below.stones, below.rules)
            tested |= bool(below.actor) and self._rng.random() < self._recipe.hierarchy.testing
        self.decisions[level].append(Decision(frame, seen.get(DESIRED), action, tested))
        return action * self._recipe.subgoals[level - 1].reach if level else action
