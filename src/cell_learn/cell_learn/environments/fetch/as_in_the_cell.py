"""FetchPickAndPlace, with the observations and the two-state gripper that the cell has."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cell_core.arrays import Floats
from cell_core.subgoals import DESIRED, Observation
from cell_geometry.block_state import OBSERVATIONS, closes, observe

ORIGIN = np.array([1.342, 0.749, 0.4])
"""In Fetch's world: the table's surface, under the tool's start."""


class AsInTheCell(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.observation_space = spaces.Dict(
            {name: spaces.Box(-np.inf, np.inf, each.shape) for name, each in OBSERVATIONS.items()}
        )
        self._closed = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        seen, info = self.env.reset(seed=seed, options=options)
        self._closed = True
        return self._mapped(seen), info

    def step(self, action: Floats) -> tuple[Observation, Any, bool, bool, dict[str, Any]]:
        fingers = -1.0 if closes(action) else 1.0
        if closes(action) != self._closed:
            # The cell's arm waits for its fingers. That is no step of the episode.
            self.unwrapped.step(np.array([0, 0, 0, fingers]))
            self._closed = closes(action)
        seen, *rest = self.env.step(np.array([*action[:3], fingers]))
        return self._mapped(seen), *rest  # type: ignore[return-value]

    def _mapped(self, seen: Observation) -> Observation:
        tool, block = seen["observation"][:6].reshape(2, 3) - ORIGIN
        return observe(tool, block, seen[DESIRED] - ORIGIN, closed=self._closed)
