"""One environment and its own copy of the policy, so that no action waits for the learner."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import erf

from cell_core.arrays import Floats
from cell_core.errors import UserError
from cell_core.policies import Layout
from cell_geometry.games import RecordedGame
from cell_learn.agents.encoders import as_tensors
from cell_learn.agents.networks import Actor
from cell_learn.collection.stones import SteppingStone
from cell_learn.environments.adapter import Environment, Step
from cell_learn.experience import OWN_GOAL, Arrays, Episode, Outcome, transitions
from cell_learn.recipe import Recipe
from cell_learn.replay.hindsight import with_hindsight


@dataclass(frozen=True)
class Job:
    """One training episode. The same job gives the same episode."""

    seed: int
    weights: Arrays | None
    """The actor's. None acts at random."""
    spread: float = 1.0
    stones: NDArray[Any] | None = None
    """Goals that have been achieved before."""


def correlated_noise(
    shape: tuple[int, int], correlation: float, rng: np.random.Generator
) -> Floats:
    """Standard normal rows, each correlated with the last: jitter would cancel itself out."""
    noise = rng.standard_normal(shape, np.float32)
    for row in range(1, len(noise) if correlation else 0):
        noise[row] = correlation * noise[row - 1] + math.sqrt(1 - correlation**2) * noise[row]
    return noise


def roll_out(
    environment: Environment,
    act: Callable[[Arrays, int, dict[str, Any]], Floats],
    seed: int,
    spread: float = 1.0,
) -> tuple[Episode, list[dict[str, Any]]]:
    """An episode and each frame's info. `act` takes a frame, its number and its info."""
    observation, info = environment.reset(seed, spread)
    frames, infos = [observation], [info]
    actions: list[Floats] = []
    steps: list[Step] = []
    while True:
        actions.append(act(frames[-1], len(steps), infos[-1]))
        steps.append(step := environment.step(actions[-1]))
        frames.append(step.observation)
        infos.append(step.info)
        if step.terminated or step.truncated:
            break
    success = step.info.get("is_success", step.info.get("success"))
    outcome = Outcome(
        steps=sum(each.steps for each in steps),
        total_reward=sum(each.reward * each.steps for each in steps),
        success=None if success is None else bool(success),
    )
    rewards, ended = [each.reward for each in steps], [each.terminated for each in steps]
    real = transitions(np.arange(len(steps)), OWN_GOAL, rewards, ended)
    observations = {name: np.stack([frame[name] for frame in frames]) for name in observation}
    return Episode(observations, np.array(actions, np.float32), real, outcome), infos


class Collector:
    def __init__(self, recipe: Recipe) -> None:
        cv2.setNumThreads(1)  # On an environment's small pictures, more only spin.
        self._recipe = recipe
        self._environment = Environment(recipe.environment)
        if recipe.curriculum and not self._environment.has_spread:
            raise UserError(
                f"{recipe.environment.id} has no set_spread method, so its starts cannot be "
                "narrowed. Add one through environment.wrappers, or set curriculum to null."
            )
        self._actor = Actor(self._environment.layout, recipe.network, recipe.agent).eval()

    def describe(self) -> tuple[Layout, int]:
        """The layout, and the most steps that an episode takes."""
        return self._environment.layout, self._environment.max_steps

    def explore(self, job: Job) -> Episode:
        environment, her = self._environment, self._recipe.replay.her
        # The environment draws from the bare seed, and must not share its numbers.
        rng = np.random.default_rng([1, job.seed])
        shape = environment.max_steps, environment.layout.action_size
        noise = correlated_noise(shape, self._recipe.collection.noise_correlation, rng)
        if job.weights is not None:
            self._actor.load_state_dict(as_tensors(job.weights))
        guided = rng.random() < self._recipe.collection.stepping_stones
        stone = SteppingStone(job.stones if guided else None, environment)

        def act(observation: Arrays, frame: int, info: dict[str, Any]) -> Floats:
            if job.weights is None:
                return np.asarray(erf(noise[frame] / math.sqrt(2)))  # uniform in [-1, 1]
            return self._act(stone.shown(observation, info), torch.from_numpy(noise[frame]))

        episode, infos = roll_out(environment, act, job.seed, job.spread)
        if her and environment.has_goals:
            return with_hindsight(episode, infos, environment, her, rng)
        return episode

    def evaluate(self, weights: Arrays, seeds: Sequence[int]) -> list[Outcome]:
        """Without noise, on the whole task. Only outcomes leave, so nothing is learnt from them."""
        self._actor.load_state_dict(as_tensors(weights))
        return [
            roll_out(self._environment, lambda seen, *_: self._act(seen), seed)[0].outcome
            for seed in seeds
        ]

    def examples(self, seed: int, count: int, labels: Sequence[str]) -> Arrays:
        return self._environment.examples(seed, count, labels)

    def recall(self, game: RecordedGame) -> Episode:
        """With the rewards that this recipe would have given."""
        rewards = self._environment.recorded_rewards(game.actions, touched=game.touched)
        frames = np.arange(len(rewards))
        steps = transitions(frames, OWN_GOAL, rewards, game.touched & (frames == frames[-1]))
        outcome = Outcome(len(rewards), float(rewards.sum()), None)
        return Episode(game.observations, game.actions, steps, outcome)

    def close(self) -> None:
        self._environment.close()

    @torch.inference_mode()
    def _act(self, observation: Arrays, noise: torch.Tensor | None = None) -> Floats:
        batch = as_tensors({name: values[None] for name, values in observation.items()})
        action: Floats = self._actor(batch, noise).numpy()[0]
        return action
