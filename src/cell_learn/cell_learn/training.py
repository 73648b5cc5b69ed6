"""The off-policy loop (Algorithm 2 of the thesis). It touches no files."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import IntEnum
from statistics import fmean

import numpy as np

from cell_core.errors import UserError
from cell_learn.agents.devices import open_device
from cell_learn.agents.networks import Actor
from cell_learn.collection.collector import Job
from cell_learn.collection.pool import Pool
from cell_learn.curriculum import Curriculum
from cell_learn.experience import Episode, Outcome, State
from cell_learn.hierarchy.levels import levels_of
from cell_learn.learner import Learner
from cell_learn.recipe import Recipe

LEVEL_SEEDS = 10**7
"""Between the seeds of one level and the next: more than any run's."""


class Purpose(IntEnum):
    TRAINING = 0
    CURVE = 1
    SCORE = 2


def episode_seed(run_seed: int, purpose: Purpose, number: int) -> int:
    """No two purposes share one, in any runs. It fits 31 bits: some environments keep no more."""
    first = int(np.random.SeedSequence(run_seed).generate_state(1)[0])
    return (first + number) % 2**29 * len(Purpose) + purpose


@dataclass
class Counts:
    steps: int = 0
    jobs: int = 0


@dataclass(frozen=True)
class Score:
    episodes: int
    mean_return: float
    success_rate: float | None


class Trainer:
    def __init__(self, recipe: Recipe, seed: int, pool: Pool) -> None:
        self._recipe, self._seed, self._pool = recipe, seed, pool
        layout, self._max_steps = pool.describe()
        self.layout = layout.model_copy(update={"subgoals": recipe.subgoals})
        self._round_steps = self._max_steps * recipe.collection.workers
        for key, value, least in (
            ("steps", recipe.steps, self._round_steps),
            ("replay.capacity", recipe.replay.capacity, self._max_steps + 1),
        ):
            if value < least:
                raise UserError(
                    f"{key} is {value}, too few for whole episodes. Give {least} or more."
                )
        device = open_device(recipe.device)
        self.levels = [
            Learner(*level, seed + number * LEVEL_SEEDS, device)
            for number, level in enumerate(levels_of(recipe, layout))
        ]
        self.agent = self.levels[0].agent
        self.curriculum = Curriculum(recipe.curriculum) if recipe.curriculum else None
        self.counts = Counts()

    @property
    def progress(self) -> float:
        return self.counts.steps / self._recipe.steps

    @property
    def finished(self) -> bool:
        """True once another round of episodes could overrun the recipe's steps."""
        return self.counts.steps + self._round_steps > self._recipe.steps

    def advance(self) -> list[Outcome]:
        """Collect a round of episodes, then make the updates that they have earned."""
        episodes = self._pool.collect(self._next_job)
        for episode in episodes:
            self._store(episode)
        for level in self.levels:
            level.learn(self.progress)
            level.agent.check(self._max_steps)
        return [episode.outcome for episode in episodes]

    def evaluate(self, purpose: Purpose, episodes: int) -> Score:
        seeds = [episode_seed(self._seed, purpose, number) for number in range(episodes)]
        weights = [actor.weights() for actor in self.actors]
        score = summarise(self._pool.evaluate(weights, seeds))
        if self.curriculum and purpose == Purpose.CURVE and score.success_rate is not None:
            self.curriculum.note_evaluation(score.success_rate)
        return score

    def figures(self) -> dict[str, float]:
        parts = {}
        for number, level in enumerate(self.levels):
            suffix = f"_{number}" if number else ""
            parts[f"agent{suffix}"] = level.agent.figures()
            parts[f"replay{suffix}"] = level.memory.figures()
        if self.curriculum:
            parts["curriculum"] = {"spread": self.curriculum.spread}
        return {f"{part}/{key}": each[key] for part, each in parts.items() for key in each}

    def recall(self, episodes: Iterable[Episode]) -> None:
        """Experience from elsewhere. It earns updates, but is not counted among the steps."""
        for episode in episodes:
            self.levels[0].remember(episode, self.progress)
            self.levels[0].earn(episode)

    @property
    def actors(self) -> list[Actor]:
        return [level.agent.actor for level in self.levels]

    def _next_job(self) -> Job:
        settings, transfer = self._recipe.collection, self._recipe.transfer
        seed = episode_seed(self._seed, Purpose.TRAINING, self.counts.jobs)
        self.counts.jobs += 1
        skilled = len(self.levels)
        if self.counts.steps < settings.random_steps:
            skilled = transfer.levels if transfer else 0
        weights = [each.weights() if n < skilled else None for n, each in enumerate(self.actors)]
        spread = self.curriculum.spread if self.curriculum else 1.0
        stones = None
        if settings.stepping_stones:
            stones = [level.memory.achieved_goals() for level in self.levels]
        return Job(seed, weights, spread, stones)

    def _store(self, episode: Episode) -> None:
        steps = self.counts.steps = self.counts.steps + episode.outcome.steps
        transfer = self._recipe.transfer
        frozen = transfer.levels if transfer and steps <= transfer.frozen_steps else 0
        if frozen == len(self.levels):
            frozen = 0  # No new level needs time to settle.
        for number, own in enumerate((episode, *episode.above)):
            self.levels[number].remember(own, self.progress, frozen=number < frozen)
            if steps > self._recipe.updates_after and number >= frozen:
                self.levels[number].earn(own)
        if self.curriculum:
            if episode.outcome.success is None and self.curriculum.follows_success:
                raise UserError(
                    "The curriculum follows the success rate, but the environment's info has no "
                    "'is_success'. Add it, or set curriculum.mode to predefined."
                )
            self.curriculum.note_episode(bool(episode.outcome.success), self.progress)

    def state(self) -> State:
        return {
            "counts": asdict(self.counts),
            "levels": [level.state() for level in self.levels],
            "curriculum": self.curriculum.state() if self.curriculum else None,
        }

    def restore(self, state: State) -> None:
        self.counts = Counts(**state["counts"])
        for level, own in zip(self.levels, state["levels"], strict=True):
            level.restore(own)
        if self.curriculum:
            self.curriculum.restore(state["curriculum"])


def summarise(outcomes: list[Outcome]) -> Score:
    told = any(each.success is not None for each in outcomes)
    rate = fmean(bool(each.success) for each in outcomes) if told else None
    return Score(len(outcomes), fmean(each.total_reward for each in outcomes), rate)
