"""What a run has before its first episode: a trained perception, levels, and recorded games."""

import time
from pathlib import Path

import torch

from cell_core.errors import UserError
from cell_core.photos import list_files
from cell_geometry.games import SUFFIX, read_game
from cell_geometry.steering import IMAGE, Steering
from cell_learn import runs
from cell_learn.agents.devices import download
from cell_learn.agents.encoders import PretrainedEncoder, as_tensors
from cell_learn.checkpoints import load_checkpoint, save_checkpoint
from cell_learn.collection.pool import Pool
from cell_learn.experience import Episode, State
from cell_learn.perception.network import Perception
from cell_learn.perception.pretraining import Pretraining, labels_for
from cell_learn.recipe import PerceptionSettings, Recipe
from cell_learn.trained import TrainedRun
from cell_learn.training import Trainer


class HeadStart:
    def __init__(self, recipe: Recipe, trainer: Trainer, pool: Pool, resumed: Path | None) -> None:
        """Reads and checks all that the recipe names, and writes nothing."""
        self._settings, self._trainer, self._pool = recipe.network.perception, trainer, pool
        self._episodes = _recorded(recipe, pool)
        if transfer := recipe.transfer:
            source = TrainedRun(Path(transfer.folder))
            for level in range(transfer.levels):
                source.hand_over(level, trainer.levels[level].agent)
        self._ready: State | None = None
        if self._settings and resumed and (resumed / runs.PERCEPTION).exists():
            self._ready = load_checkpoint(resumed / runs.PERCEPTION)
        elif self._settings and self._settings.folder:
            self._ready = self._borrowed(self._settings, Path(self._settings.folder))

    def give(self, seed: int, folder: Path) -> tuple[float, float]:
        """Returns the seconds that training the perception took, on the wall and of the CPU."""
        encoder, seconds = self._trainer.agent.actor.encoder, (0.0, 0.0)
        if self._settings and isinstance(encoder, PretrainedEncoder):
            state = self._ready or self._trained(self._settings, seed)
            encoder.perception.load_state_dict(as_tensors(state["weights"]))
            save_checkpoint(folder / runs.PERCEPTION, state)
            seconds = tuple(state["seconds"])
        self._trainer.recall(self._episodes)
        return seconds

    def _trained(self, settings: PerceptionSettings, seed: int) -> State:
        wall, cpu = time.monotonic(), time.process_time()
        examples = self._pool.examples(seed, settings.examples, labels_for(settings))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            perception = Perception(self._trainer.layout, settings)
            figures = Pretraining(perception, settings, examples[IMAGE].shape[1]).fit(examples)
        return {
            "kind": self._kind(settings),
            "weights": download(perception.state_dict()),
            "figures": figures,
            "seconds": [time.monotonic() - wall, time.process_time() - cpu],
        }

    def _borrowed(self, settings: PerceptionSettings, folder: Path) -> State:
        if not (folder / runs.PERCEPTION).is_file():
            raise UserError(f"{folder} has no {runs.PERCEPTION}. Name a run's folder, as seed-0.")
        state = load_checkpoint(folder / runs.PERCEPTION)
        if (found := state.get("kind")) != (wanted := self._kind(settings)):
            raise UserError(
                f"The perception in {folder} has {found}, but the recipe has {wanted}. "
                "Change the recipe, or set network.perception.folder to null."
            )
        return state

    def _kind(self, settings: PerceptionSettings) -> str:
        pixels = self._trainer.layout.observations[IMAGE].shape[0]
        return f"target {settings.target}, rollout {settings.rollout} and {pixels} pixels"


def _recorded(recipe: Recipe, pool: Pool) -> list[Episode]:
    if not recipe.experience:
        return []
    if not (paths := list_files(Path(recipe.experience.folder), [SUFFIX])):
        raise UserError(f"{recipe.experience.folder} holds no recorded game. Check the folder.")
    wanted, episodes = Steering.of(recipe.environment.options), []
    for path in paths:
        if (game := read_game(path)).steering != wanted:
            raise UserError(
                f"{path} was played with {game.steering}, but the recipe has {wanted}. "
                "Change environment.options, or move it away."
            )
        episodes.append(pool.recall(game))
    return episodes
