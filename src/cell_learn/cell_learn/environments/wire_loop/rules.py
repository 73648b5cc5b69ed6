"""Checkpoints, the end of a game, and the reward of Bitter's equation 4.1."""

from typing import Literal

from cell_learn.environments.wire_loop.wire import LENGTH

CHECKPOINT_SPACING = 0.05
"""Along the wire, so going back and forth earns nothing."""

Ending = Literal["goal", "contact", "timeout"]


class Referee:
    def __init__(self, beta: float, patience: int) -> None:
        self._beta, self._patience = beta, patience
        self._checkpoints = self._steps_since = 0
        self.ending: Ending | None = None

    def judge(self, place: float, forward: float, *, touched: bool) -> float:
        """The reward for an action that ends at this place and goes `forward`, from 0 to 1."""
        self._steps_since += 1
        if touched or self._steps_since > self._patience:
            self.ending = "contact" if touched else "timeout"
            return -1.0
        if place >= LENGTH:
            self.ending = "goal"
            return 1.0
        if (passed := int(place / CHECKPOINT_SPACING)) > self._checkpoints:
            self._checkpoints, self._steps_since = passed, 0
            return 1.0
        return self._beta * forward - (1 - self._beta) * self._steps_since / self._patience
