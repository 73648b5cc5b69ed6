"""An environment made of a robot and a task, so that either can be exchanged (Bitter, 4.1)."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from cell_core.arrays import Floats, Mask
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.experience import Arrays


class Robot(ABC):
    """Turns actions into movement."""

    action_space: spaces.Box
    observation_spaces: dict[str, spaces.Box]

    @abstractmethod
    def reset(self, rng: np.random.Generator, spread: float) -> None:
        """`spread` scales the range of starts about its centre, from 0 to 1."""

    @abstractmethod
    def act(self, action: Floats) -> None: ...

    @abstractmethod
    def observe(self) -> Arrays: ...

    @abstractmethod
    def tool_position(self) -> Floats:
        """In metres, in the task's frame."""

    def close(self) -> None:  # noqa: B027
        """Let go of the simulator or the hardware."""


class Task(ABC):
    """The robot's surroundings, sensors and goal. Its observations include both goals.

    The rewards are sparse unless `rewards` is overridden: 0 at the goal and -1 elsewhere.
    """

    observation_spaces: dict[str, spaces.Box]

    @abstractmethod
    def reset(self, robot: Robot, rng: np.random.Generator, spread: float) -> None: ...

    @abstractmethod
    def observe(self, robot: Robot) -> Arrays: ...

    @abstractmethod
    def reached(self, achieved: NDArray[Any], desired: NDArray[Any]) -> Mask:
        """For one pair of goals, or for rows of them."""

    def rewards(self, achieved: NDArray[Any], desired: NDArray[Any], infos: Any) -> Floats:
        return self.reached(achieved, desired).astype(np.float32) - 1

    def failed(self, robot: Robot) -> bool:
        """Whether the episode is over for any goal, as after a collision."""
        return False


class RobotTaskEnv(gymnasium.Env[Any, Any]):
    def __init__(self, robot: Robot, task: Task) -> None:
        if shared := robot.observation_spaces.keys() & task.observation_spaces.keys():
            raise ValueError(f"The robot and the task both observe '{min(shared)}'. Rename one.")
        self.robot, self.task = robot, task
        self.action_space = robot.action_space
        self.observation_space = spaces.Dict(
            {**robot.observation_spaces, **task.observation_spaces}
        )
        self.compute_reward = task.rewards
        self._spread = 1.0

    def set_spread(self, spread: float) -> None:
        self._spread = spread

    def compute_terminated(self, achieved: NDArray[Any], desired: NDArray[Any], info: Any) -> bool:
        return bool(self.task.reached(achieved, desired))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        self.robot.reset(self.np_random, self._spread)
        self.task.reset(self.robot, self.np_random, self._spread)
        return self._observe(), {"failed": False}

    def step(self, action: Floats) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        self.robot.act(action)
        observation = self._observe()
        goals = observation[ACHIEVED], observation[DESIRED]
        failed = self.task.failed(self.robot)
        success = bool(self.task.reached(*goals)) and not failed
        info = {"is_success": success, "failed": failed}
        return observation, float(self.task.rewards(*goals, info)), success or failed, False, info

    def close(self) -> None:
        self.robot.close()

    def _observe(self) -> Arrays:
        return self.robot.observe() | self.task.observe(self.robot)
