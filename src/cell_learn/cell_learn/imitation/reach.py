"""Any of the cell's arms brings its tool to a point, by steps of its joints (Bitter, 8.1)."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from cell_core.arrays import Floats, Mask
from cell_core.moves import Move
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.environments.composed import Robot, RobotTaskEnv, Task
from cell_learn.experience import Arrays
from cell_learn.imitation.rules import ARRIVED, GOALS, MAX_ACTION, MAX_STEPS, START_SPREAD
from cell_motion.scene import CLEARANCE, Layout, Scene

CRASH = -10.0
"""A step costs the distance to the goal in metres, so this is worse than never arriving."""


class JointRobot(Robot):
    """It goes where it is told. Actions are shares of the longest step."""

    def __init__(self, layout: Layout) -> None:
        self._arm, self._home = layout.kinematics, np.array(layout.config.arm.home)
        self._scene = Scene(layout, Move(self._home, gap=layout.config.tool.stroke))
        self.action_space = spaces.Box(-1, 1, self._home.shape)
        self.observation_spaces = {"observation": spaces.Box(-np.inf, np.inf, self._home.shape)}

    def reset(self, rng: np.random.Generator, spread: float) -> None:
        while True:
            self._joints = self._home + spread * START_SPREAD * rng.uniform(-1, 1, len(self._home))
            if not self.has_crashed():
                return

    def act(self, action: Floats) -> None:
        self._joints = self._joints + MAX_ACTION * np.clip(action, -1, 1)

    def observe(self) -> Arrays:
        return {"observation": self._joints.astype(np.float32)}

    def tool_position(self) -> Floats:
        return self._arm.tool_pose(self._joints)[:3, 3].astype(np.float32)

    def has_crashed(self) -> bool:
        """Into a joint's limit, the table or itself, as the cell's gate judges that."""
        inside = ((self._arm.lower <= self._joints) & (self._joints <= self._arm.upper)).all()
        return not inside or self._scene.collision(self._joints[None], CLEARANCE) is not None


class ArmReach(Task):
    def __init__(self) -> None:
        point = spaces.Box(-np.inf, np.inf, (3,))
        self.observation_spaces = {ACHIEVED: point, DESIRED: point}

    def reset(self, robot: Robot, rng: np.random.Generator, spread: float) -> None:
        self._goal = rng.uniform(*GOALS).astype(np.float32)

    def observe(self, robot: Robot) -> Arrays:
        return {ACHIEVED: robot.tool_position(), DESIRED: self._goal}

    def reached(self, achieved: NDArray[Any], desired: NDArray[Any]) -> Mask:
        return np.asarray(np.linalg.norm(achieved - desired, axis=-1) < ARRIVED)

    def rewards(self, achieved: NDArray[Any], desired: NDArray[Any], infos: Any) -> Floats:
        crashed = np.vectorize(lambda info: info["failed"])(infos)
        rewards: Floats = CRASH * crashed - np.linalg.norm(achieved - desired, axis=-1)
        return rewards

    def failed(self, robot: Robot) -> bool:
        assert isinstance(robot, JointRobot)
        return robot.has_crashed()


def arm_reach(layout: Layout) -> gymnasium.Env[Any, Any]:
    return gymnasium.wrappers.TimeLimit(RobotTaskEnv(JointRobot(layout), ArmReach()), MAX_STEPS)
