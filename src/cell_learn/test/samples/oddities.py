"""Environments, wrappers and an encoder that the tests' recipes name."""

import os
import signal

import gymnasium
import numpy as np
from gymnasium import spaces
from torch import nn

from cell_learn.agents.encoders import Encoder


class Treadmill(gymnasium.Env):
    """One state, and a reward of 1 for any action."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Box(np.float32([2, -1]), np.float32([4, 0]))

    def __init__(self, ends=False, reward=1.0, fault=None):
        self._ends, self._reward, self._fault = ends, reward, fault

    def reset(self, *, seed=None, options=None):
        return 1, {}

    def step(self, action):
        assert self.action_space.contains(action)
        if self._fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        return 1, self._reward, self._ends, False, {"action": action}


gymnasium.register("Treadmill-v0", Treadmill)


def image_only(env):
    return gymnasium.wrappers.FilterObservation(env, ["image"])


class GoalOnly(Encoder):
    def __init__(self, layout, settings):
        super().__init__()
        self.size = 8
        self.layer = nn.Linear(2, self.size)

    def forward(self, observations):
        return self.layer(observations["desired_goal"] - observations["achieved_goal"])
