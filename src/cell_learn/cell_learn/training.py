"""The off-policy loop (Algorithm 2 of the thesis). It touches no files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from enum import IntEnum
from statistics import fmean

import numpy as np
import torch

from cell_core.errors import UserError
from cell_core.policies import Entry, Layout
from cell_learn.agents.algorithms import make_agent
from cell_learn.agents.devices import open_device
from cell_learn.collection.collector import Job
from cell_learn.collection.pool import Pool
from cell_learn.curriculum import Curriculum
from cell_learn.experience import Episode, Outcome, State
from cell_learn.recipe import Recipe
from cell_learn.replay.memory import Memory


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
    updates_owed: float = 0.0


@dataclass(frozen=True)
class Score:
    episodes: int
    mean_return: float
    success_rate: float | None


class Trainer:
    def __init__(self, recipe: Recipe, seed: int, pool: Pool) -> None:
        self._recipe, self._seed, self._pool = recipe, seed, pool
        self.layout, self._max_steps = pool.describe()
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
        self.agent = make_agent(self.layout, recipe.network, recipe.agent, seed, device)
        self.memory = Memory(recipe.replay, self._stored_layout(), seed)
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
        updates, self.counts.updates_owed = divmod(self.counts.updates_owed, 1)
        self.agent.anneal(self.progress)
        with _without_denormals():
            for _ in range(int(updates)):
                self.agent.update(self.memory.sample(self.progress))
                # Otherwise the next batch is drawn while a GPU works on this one.
                if self.memory.follows_errors:
                    self.memory.note_errors(self.agent.errors())
        self.agent.check(self._max_steps)
        return [episode.outcome for episode in episodes]

    def evaluate(self, purpose: Purpose, episodes: int) -> Score:
        seeds = [episode_seed(self._seed, purpose, number) for number in range(episodes)]
        score = summarise(self._pool.evaluate(self.agent.actor.weights(), seeds))
        if self.curriculum and purpose == Purpose.CURVE and score.success_rate is not None:
            self.curriculum.note_evaluation(score.success_rate)
        return score

    def figures(self) -> dict[str, float]:
        parts = {"agent": self.agent.figures(), "replay": self.memory.figures()}
        if self.curriculum:
            parts["curriculum"] = {"spread": self.curriculum.spread}
        return {f"{part}/{key}": each[key] for part, each in parts.items() for key in each}

    def recall(self, episodes: Iterable[Episode]) -> None:
        """Experience from elsewhere. It earns updates, but is not counted among the steps."""
        for episode in episodes:
            self._remember(episode)
            self.counts.updates_owed += len(episode.actions) * self._recipe.updates_per_step

    def _stored_layout(self) -> Layout:
        entries = self.layout.observations.items()
        blank = {name: np.zeros((1, *entry.shape), entry.dtype) for name, entry in entries}
        stored = {
            name: Entry.model_validate({"shape": values.shape[1:], "dtype": values.dtype.name})
            for name, values in self.agent.digested(blank).items()
        }
        return self.layout.model_copy(update={"observations": stored})

    def _remember(self, episode: Episode) -> None:
        episode = replace(episode, observations=self.agent.digested(episode.observations))
        for stored in self.memory.add(episode, self.progress):
            self.agent.observe(stored)

    def _next_job(self) -> Job:
        seed = episode_seed(self._seed, Purpose.TRAINING, self.counts.jobs)
        self.counts.jobs += 1
        at_random = self.counts.steps < self._recipe.collection.random_steps
        weights = None if at_random else self.agent.actor.weights()
        spread = self.curriculum.spread if self.curriculum else 1.0
        stones = self.memory.achieved_goals() if self._recipe.collection.stepping_stones else None
        return Job(seed, weights, spread, stones)

    def _store(self, episode: Episode) -> None:
        self.counts.steps += episode.outcome.steps
        self._remember(episode)
        if self.curriculum:
            if episode.outcome.success is None and self.curriculum.follows_success:
                raise UserError(
                    "The curriculum follows the success rate, but the environment's info has no "
                    "'is_success'. Add it, or set curriculum.mode to predefined."
                )
            self.curriculum.note_episode(bool(episode.outcome.success), self.progress)
        if self.counts.steps > self._recipe.updates_after:
            self.counts.updates_owed += len(episode.actions) * self._recipe.updates_per_step

    def state(self) -> State:
        return {
            "counts": asdict(self.counts),
            "agent": self.agent.state(),
            "memory": self.memory.state(),
            "curriculum": self.curriculum.state() if self.curriculum else None,
        }

    def restore(self, state: State) -> None:
        self.counts = Counts(**state["counts"])
        self.agent.restore(state["agent"])
        self.memory.restore(state["memory"])
        if self.curriculum:
            self.curriculum.restore(state["curriculum"])


def summarise(outcomes: list[Outcome]) -> Score:
    told = any(each.success is not None for each in outcomes)
    rate = fmean(bool(each.success) for each in outcomes) if told else None
    return Score(len(outcomes), fmean(each.total_reward for each in outcomes), rate)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Adam's moments for idle units decay into denormal numbers, which are slow to work on."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
