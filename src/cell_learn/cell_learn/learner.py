"""An agent with its memory: the whole of a flat policy, or one level of a hierarchy."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch

from cell_core.policies import Entry, Layout
from cell_learn.agents.algorithms import make_agent
from cell_learn.experience import Episode, State
from cell_learn.recipe import Recipe
from cell_learn.replay.memory import Memory


class Learner:
    def __init__(self, recipe: Recipe, layout: Layout, seed: int, device: torch.device) -> None:
        self.layout, self._rate = layout, recipe.updates_per_step
        self.agent = make_agent(layout, recipe.network, recipe.agent, seed, device)
        self.memory = Memory(recipe.replay, self._stored_layout(), seed)
        self.updates_owed = 0.0

    def remember(self, episode: Episode, progress: float, *, frozen: bool = False) -> None:
        """Even the scaling of its inputs stays as it is in a `frozen` agent."""
        episode = replace(episode, observations=self.agent.digested(episode.observations))
        for stored in self.memory.add(episode, progress):
            if not frozen:
                self.agent.observe(stored)

    def earn(self, episode: Episode) -> None:
        self.updates_owed += len(episode.actions) * self._rate

    def learn(self, progress: float) -> None:
        updates, self.updates_owed = divmod(self.updates_owed, 1)
        self.agent.anneal(progress)
        with _without_denormals():
            for _ in range(int(updates)):
                self.agent.update(self.memory.sample(progress))
                # Otherwise the next batch is drawn while a GPU works on this one.
                if self.memory.follows_errors:
                    self.memory.note_errors(self.agent.errors())

    def state(self) -> State:
        parts = {"agent": self.agent.state(), "memory": self.memory.state()}
        return parts | {"updates_owed": self.updates_owed}

    def restore(self, state: State) -> None:
        self.agent.restore(state["agent"])
        self.memory.restore(state["memory"])
        self.updates_owed = state["updates_owed"]

    def _stored_layout(self) -> Layout:
        entries = self.layout.observations.items()
        blank = {name: np.zeros((1, *entry.shape), entry.dtype) for name, entry in entries}
        stored = {
            name: Entry.model_validate({"shape": values.shape[1:], "dtype": values.dtype.name})
            for name, values in self.agent.digested(blank).items()
        }
        return self.layout.model_copy(update={"observations": stored})


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Adam's moments for idle units decay into denormal numbers, which are slow to work on."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
