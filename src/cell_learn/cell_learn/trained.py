"""Reads the agents of an earlier run from its checkpoint."""

from pathlib import Path

from cell_core.errors import UserError
from cell_core.policies import Layout
from cell_learn import runs
from cell_learn.agents.actor_critic import ActorCritic
from cell_learn.agents.algorithms import make_agent
from cell_learn.checkpoints import load_checkpoint
from cell_learn.experience import State
from cell_learn.hierarchy.levels import levels_of
from cell_learn.recipe import Recipe


class TrainedRun:
    def __init__(self, folder: Path) -> None:
        if not (folder / runs.CHECKPOINT).is_file():
            raise UserError(f"{folder} has no {runs.CHECKPOINT}. Name a run's folder, as seed-0.")
        self._folder = folder
        record = runs.read_record(folder)
        self.seed, self.recipe = record.seed, Recipe.model_validate(record.recipe)
        levels = load_checkpoint(folder / runs.CHECKPOINT)["trainer"]["levels"]
        self._states: list[State] = [level["agent"] for level in levels]

    def agents(self, layout: Layout) -> list[ActorCritic]:
        """From the lowest level, for the run's own environment."""
        levels = levels_of(self.recipe, layout)
        agents = [make_agent(own, each.network, each.agent, self.seed) for each, own in levels]
        for level, agent in enumerate(agents):
            self.hand_over(level, agent)
        return agents

    def hand_over(self, level: int, agent: ActorCritic) -> None:
        """The agent takes this level's networks and optimisers, and keeps its random numbers."""
        if level >= len(self._states):
            raise UserError(
                f"{self._folder} has {len(self._states)} levels. Lower transfer.levels."
            )
        state = self._states[level]
        wanted = {name: tuple(each.shape) for name, each in agent.state_dict().items()}
        if wanted != {name: each.shape for name, each in state["networks"].items()}:
            raise UserError(
                f"Level {level} of {self._folder} has other networks than the recipe needs. Use "
                "its agent and network settings and the same observations and actions; name any "
                "new observation in hierarchy.top_only."
            )
        agent.restore(state | {"generator": agent.generator.get_state().numpy()})
