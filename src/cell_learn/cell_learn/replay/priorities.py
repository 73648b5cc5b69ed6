"""Proportional prioritised experience replay (PER; Schaul et al., 2016)."""

import numpy as np

from cell_core.arrays import Floats, Ints
from cell_learn.experience import State
from cell_learn.recipe import PrioritySettings
from cell_learn.schedules import ramp

FLOOR = 1e-5
"""Added to every error, so that no transition is shut out for good."""


class Priorities:
    """A sum tree over a buffer's slots: node n has the children 2n and 2n + 1."""

    def __init__(self, settings: PrioritySettings, slots: int) -> None:
        self._settings = settings
        self._depth = (slots - 1).bit_length()
        self._first_leaf = 1 << self._depth
        self._tree = np.zeros(2 * self._first_leaf)
        self._highest = 1.0

    def replace(self, left: Ints, came: Ints) -> None:
        """New transitions get the highest priority so far, so that each is soon seen."""
        self._set(left, 0.0)
        self._set(came, self._highest)

    def update(self, slots: Ints, errors: Floats) -> None:
        priorities = (np.abs(errors, dtype=float) + FLOOR) ** self._settings.alpha
        self._highest = float(priorities.max(initial=self._highest))
        self._set(slots, priorities)

    def draw(self, count: int, progress: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Slots, and their importance weights scaled to at most 1."""
        mass = (np.arange(count) + rng.random(count)) * self._tree[1] / max(count, 1)
        nodes = np.ones(count, np.intp)
        for _ in range(self._depth):
            nodes *= 2
            left = self._tree[nodes]
            # Rounding must not lead into an empty branch.
            right = (mass >= left) & (self._tree[nodes + 1] > 0)
            mass -= left * right
            nodes += right
        beta = ramp(self._settings.beta, 1.0, progress, self._settings.saturation)
        weights = self._tree[nodes] ** -beta
        return nodes - self._first_leaf, (weights / weights.max(initial=0)).astype(np.float32)

    def _set(self, slots: Ints, priorities: Floats | float) -> None:
        nodes = slots + self._first_leaf
        self._tree[nodes] = priorities
        for _ in range(self._depth):
            nodes >>= 1
            self._tree[nodes] = self._tree[2 * nodes] + self._tree[2 * nodes + 1]

    def state(self) -> State:
        leaves = np.trim_zeros(self._tree[self._first_leaf :], "b")
        return {"leaves": leaves, "highest": self._highest}

    def restore(self, state: State) -> None:
        self._set(np.arange(len(state["leaves"])), state["leaves"])
        self._highest = state["highest"]
