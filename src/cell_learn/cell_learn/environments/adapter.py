"""Any Gymnasium environment with continuous actions, in the form that the learner uses."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from cell_core.arrays import Floats, Mask
from cell_core.errors import UserError
from cell_core.policies import Entry, Layout
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.environments.catalogue import make
from cell_learn.experience import Arrays
from cell_learn.recipe import EnvironmentSettings


@dataclass(frozen=True)
class Step:
    observation: Arrays
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]
    steps: int
    """Of the environment, for which the action was held."""


class Environment:
    """Observations become named vectors and images, and actions lie in [-1, 1]."""

    def __init__(self, settings: EnvironmentSettings) -> None:
        self._settings = settings
        self._env = make(settings)
        actions = self._env.action_space
        if not (isinstance(actions, spaces.Box) and actions.is_bounded()):
            raise UserError(
                f"{settings.id} has the actions {actions}, but SAC, TD3 and DDPG need a bounded "
                "Box. Choose a continuous version, or convert them in environment.wrappers."
            )
        self._actions = actions
        limit = settings.max_steps or (self._env.spec and self._env.spec.max_episode_steps)
        if not limit:
            raise UserError(f"{settings.id} has no time limit. Set environment.max_steps.")
        self.max_steps = limit
        space = self._env.observation_space
        self._named = isinstance(space, spaces.Dict)
        self._spaces = space.spaces if isinstance(space, spaces.Dict) else {"observation": space}
        self.layout = Layout(
            observations={name: _entry(name, each) for name, each in self._spaces.items()},
            action_low=tuple(actions.low.ravel().tolist()),
            action_high=tuple(actions.high.ravel().tolist()),
            hold=settings.hold,
        )
        self._reward = self._method("compute_reward")
        self._terminated = self._method("compute_terminated")
        self._set_spread = self._method("set_spread")
        self.has_goals = bool(self._reward) and {ACHIEVED, DESIRED} <= self._spaces.keys()
        self.has_spread = self._set_spread is not None

    def reset(self, seed: int, spread: float = 1.0) -> tuple[Arrays, dict[str, Any]]:
        if self._set_spread:
            self._set_spread(spread)
        observation, info = self._env.reset(seed=seed)
        return self._convert(observation), info

    def step(self, action: Floats) -> Step:
        """The reward is the mean over the steps for which the action is held."""
        low, high = self._actions.low, self._actions.high
        scaled = low + (action.reshape(low.shape) + 1) / 2 * (high - low)
        scaled = scaled.clip(low, high).astype(self._actions.dtype)
        rewards = []
        for _ in range(self._settings.hold):
            observation, reward, terminated, truncated, info = self._env.step(scaled)
            rewards.append(float(reward) + self._settings.reward_offset)
            if terminated or truncated:
                break
        mean = sum(rewards) / len(rewards)
        self._check("reward", mean)
        ended = bool(terminated), bool(truncated)
        return Step(self._convert(observation), mean, *ended, info, len(rewards))

    def rewards(self, achieved: NDArray[Any], desired: NDArray[Any], infos: Any) -> Floats:
        rewards = np.asarray(self._reward(achieved, desired, infos), np.float32)
        if rewards.shape != (len(achieved),):
            raise UserError(
                f"compute_reward of {self._settings.id} must give one reward for each row of its "
                "arguments. Make it so, or set replay.her to null."
            )
        return rewards + np.float32(self._settings.reward_offset)

    def ends(self, achieved: NDArray[Any], desired: NDArray[Any], infos: Any) -> Mask:
        if not self._terminated:
            return np.zeros(len(achieved), bool)
        # Unlike compute_reward, this commonly takes one goal at a time.
        return np.fromiter(map(self._terminated, achieved, desired, infos), bool, len(achieved))

    def examples(self, seed: int, count: int, labels: Collection[str]) -> Arrays:
        """Observations with labels, for perception to be trained on."""
        source = self._needed("examples", "network.perception")(seed, labels)
        first = next(source)
        found = {name: np.empty((count, *each.shape), each.dtype) for name, each in first.items()}
        for row, example in zip(range(count), source, strict=False):
            for name, values in found.items():
                values[row] = example[name]
        return found

    def recorded_rewards(self, actions: Floats, *, touched: bool) -> Floats:
        rewards = self._needed("recorded_rewards", "experience")(actions, touched=touched)
        return np.asarray(rewards, np.float32) + np.float32(self._settings.reward_offset)

    def close(self) -> None:
        self._env.close()

    def _method(self, name: str) -> Any:
        return self._env.get_wrapper_attr(name) if self._env.has_wrapper_attr(name) else None

    def _needed(self, name: str, setting: str) -> Any:
        if (method := self._method(name)) is None:
            raise UserError(f"{self._settings.id} has no method {name}. Set {setting} to null.")
        return method

    def _convert(self, observation: Any) -> Arrays:
        parts = observation if self._named else {"observation": observation}
        converted = {}
        for name, entry in self.layout.observations.items():
            space = self._spaces[name]
            values = parts[name]
            if not isinstance(space, spaces.Box):
                values = spaces.flatten(space, values)
            converted[name] = np.array(values, entry.dtype).reshape(entry.shape)
            self._check(name, converted[name])
        return converted

    def _check(self, name: str, values: NDArray[Any] | float) -> None:
        if not np.isfinite(values).all():
            raise UserError(
                f"{self._settings.id} gave a {name} that is not finite. Mend it there, then repeat "
                "the command to resume."
            )


def _entry(name: str, space: gymnasium.Space[Any]) -> Entry:
    if isinstance(space, spaces.Box) and space.dtype == np.uint8 and len(space.shape) in (2, 3):
        return Entry(shape=(*space.shape, 1)[:3], dtype="uint8")
    if not space.is_np_flattenable:
        raise UserError(f"'{name}' has no fixed size: {space}. Convert it in environment.wrappers.")
    return Entry(shape=(spaces.flatdim(space),))
