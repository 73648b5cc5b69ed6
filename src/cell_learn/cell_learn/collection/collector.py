"""One environment and its own copy of the policy, so that no action waits for the learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats
from cell_core.errors import UserError
from cell_core.policies import Layout
from cell_core.subgoals import ACHIEVED, DESIRED, Hierarchy, Subgoals
from cell_geometry.games import RecordedGame
from cell_learn.agents.encoders import as_tensors
from cell_learn.agents.networks import Actor
from cell_learn.collection.exploration import Exploration, Explorer, correlated_noise
from cell_learn.environments.adapter import Environment, Step
from cell_learn.experience import OWN_GOAL, Arrays, Episode, Outcome, transitions
from cell_learn.hierarchy.lessons import Lessons, SubgoalRules
from cell_learn.hierarchy.levels import levels_of
from cell_learn.recipe import Recipe
from cell_learn.replay.hindsight import GoalRules


@dataclass(frozen=True)
class Job:
    """One training episode. The same job gives the same episode."""

    seed: int
    weights: Sequence[Arrays | None]
    """Of each level's actor. None acts at random."""
    spread: float = 1.0
    stones: Sequence[NDArray[Any] | None] | None = None
    """Goals that each level has achieved before."""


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


def greedy(
    actors: Sequence[Actor], subgoals: Sequence[Subgoals]
) -> Callable[[int, Arrays], Floats]:
    """Each level's best decision, in the form that a `Hierarchy` takes."""
    scales = [1.0, *(each.reach for each in subgoals)]
    return lambda level, seen: actors[level].act(seen) * scales[level]


class Collector:
    def __init__(self, recipe: Recipe) -> None:
        cv2.setNumThreads(1)  # On an environment's small pictures, more only spin.
        self._recipe = recipe
        environment = self._environment = Environment(recipe.environment)
        if recipe.curriculum and not environment.has_spread:
            raise UserError(
                f"{recipe.environment.id} has no set_spread method, so its starts cannot be "
                "narrowed. Add one through environment.wrappers, or set curriculum to null."
            )
        if recipe.hierarchy and not environment.has_goals:
            raise UserError(
                f"{recipe.environment.id} has no goals to take subgoals from. Give it "
                f"{ACHIEVED}, {DESIRED} and compute_reward, or set hierarchy to null."
            )
        self._layouts = [layout for _, layout in levels_of(recipe, environment.layout)]
        self._actors = [Actor(each, recipe.network, recipe.agent).eval() for each in self._layouts]
        self._rules: list[GoalRules] = [*map(SubgoalRules, recipe.subgoals), environment]

    def describe(self) -> tuple[Layout, int]:
        """The layout, and the most steps that an episode takes."""
        return self._environment.layout, self._environment.max_steps

    def explore(self, job: Job) -> Episode:
        environment, settings = self._environment, self._recipe.collection
        # The environment draws from the bare seed, and must not share its numbers.
        rng = np.random.default_rng([1, job.seed])
        shapes = [(environment.max_steps, each.action_size) for each in self._layouts]
        noises = [correlated_noise(shape, settings.noise_correlation, rng) for shape in shapes]
        guided = rng.random() < settings.stepping_stones
        stones = job.stones if guided and job.stones else [None] * len(noises)
        levels = list(map(Explorer, self._loaded(job.weights), noises, stones, self._rules))
        exploration = Exploration(self._recipe, levels, rng)
        episode, infos = roll_out(environment, exploration.act, job.seed, job.spread)
        if not environment.has_goals:
            return episode
        return Lessons(self._recipe, self._rules, episode, infos, exploration.decisions).drawn(rng)

    def evaluate(self, weights: Sequence[Arrays], seeds: Sequence[int]) -> list[Outcome]:
        """Without noise, on the whole task. Only outcomes leave, so nothing is learnt from them."""
        self._loaded(weights)
        decide = greedy(self._actors, self._recipe.subgoals)

        def play(seed: int) -> Outcome:
            act = Hierarchy(self._recipe.subgoals).act
            return roll_out(self._environment, lambda seen, *_: act(seen, decide), seed)[0].outcome

        return [play(seed) for seed in seeds]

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

    def _loaded(self, weights: Sequence[Arrays | None]) -> list[Actor | None]:
        pairs = list(zip(self._actors, weights, strict=True))
        for actor, own in pairs:
            if own is not None:
                actor.load_state_dict(as_tensors(own))
        return [None if own is None else actor for actor, own in pairs]
