"""The smallest robot and task: a point in a plane moves to a goal. It is learnt in seconds."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from cell_core.arrays import Floats, Mask
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.environments.composed import Robot, RobotTaskEnv, Task
from cell_learn.experience import Arrays

REACH = 0.5
"""Half the side of the square workspace, in metres."""
STRIDE = 0.1
TOLERANCE = 0.06
PIXELS = 16
_PLANE = spaces.Box(-REACH, REACH, (2,))


def _somewhere(rng: np.random.Generator, spread: float) -> Floats:
    return (spread * rng.uniform(-REACH, REACH, 2)).astype(np.float32)


class PointRobot(Robot):
    def __init__(self) -> None:
        self.action_space = spaces.Box(-STRIDE, STRIDE, (2,))
        self.observation_spaces = {"observation": _PLANE}

    def reset(self, rng: np.random.Generator, spread: float) -> None:
        self._position = _somewhere(rng, spread)

    def act(self, action: Floats) -> None:
        self._position = np.clip(self._position + action, -REACH, REACH)

    def observe(self) -> Arrays:
        return {"observation": self._position}

    def tool_position(self) -> Floats:
        return self._position


class ReachTask(Task):
    """With `camera`, it also gives a picture from above: the tool in red, the goal in green."""

    def __init__(self, *, camera: bool = False) -> None:
        self.observation_spaces = {ACHIEVED: _PLANE, DESIRED: _PLANE}
        if camera:
            self.observation_spaces["image"] = spaces.Box(0, 255, (PIXELS, PIXELS, 3), np.uint8)

    def reset(self, robot: Robot, rng: np.random.Generator, spread: float) -> None:
        self._goal = _somewhere(rng, spread)

    def observe(self, robot: Robot) -> Arrays:
        observation: Arrays = {ACHIEVED: robot.tool_position(), DESIRED: self._goal}
        if "image" in self.observation_spaces:
            image = np.zeros((PIXELS, PIXELS, 3), np.uint8)
            for channel, point in enumerate(observation.values()):
                x, y = np.exp(-(((np.linspace(-REACH, REACH, PIXELS) - point[:, None]) / 0.1) ** 2))
                image[..., channel] = 255 * np.outer(y, x)
            observation["image"] = image
        return observation

    def reached(self, achieved: NDArray[Any], desired: NDArray[Any]) -> Mask:
        return np.asarray(np.linalg.norm(achieved - desired, axis=-1) < TOLERANCE)


def point_reach(*, camera: bool = False) -> RobotTaskEnv:
    return RobotTaskEnv(PointRobot(), ReachTask(camera=camera))
