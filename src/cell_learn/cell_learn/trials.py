"""Short trainings that answer one question each, for the benchmarks."""

from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from cell_core.arrays import Image, Mask
from cell_learn import runs
from cell_learn.checkpoints import load_checkpoint
from cell_learn.collection.pool import Pool
from cell_learn.export import write_trained
from cell_learn.head_start import HeadStart
from cell_learn.perception.network import Perception, as_pictures
from cell_learn.perception.pretraining import Pretraining, labels_for, overlap
from cell_learn.recipe import Recipe
from cell_learn.training import Purpose, Trainer

TEST_EVERY, TESTS, PASSES = 10, 10, 9
"""A task is learned once the policy, without noise, succeeds in so many of so many episodes."""


def episodes_to_learn(recipe: Recipe, seed: int, folder: Path) -> dict[str, Any]:
    """`episodes` is None if the recipe's steps did not suffice. Leaves the policy in `folder`."""
    torch.set_num_threads(1)
    with closing(Pool(recipe)) as pool:
        trainer, episodes, learned = Trainer(recipe, seed, pool), 0, False
        seconds, _ = HeadStart(recipe, trainer, pool, folder).give(seed, folder)
        while not (learned or trainer.finished):
            episodes += len(trainer.advance())
            if not episodes % TEST_EVERY:
                rate = trainer.evaluate(Purpose.CURVE, TESTS).success_rate or 0
                learned = round(rate * TESTS) >= PASSES
    write_trained(trainer, {}, folder)
    figures = {
        "episodes": episodes if learned else None,
        "episodes_played": episodes,
        "steps": trainer.counts.steps,
    }
    if recipe.network.perception:
        figures["pretraining_s"] = round(seconds)
        figures |= load_checkpoint(folder / runs.PERCEPTION)["figures"]
    return figures


def segmentation_overlaps(
    recipe: Recipe, seed: int, images: Image, wires: Mask
) -> dict[str, float]:
    """Trains the recipe's perception, and scores it on its own pictures and on these."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    settings = recipe.network.perception
    assert settings
    with closing(Pool(recipe)) as pool:
        training = Pretraining(Perception(pool.describe()[0], settings), settings, images.shape[1])
        figures = training.fit(pool.examples(seed, settings.examples, labels_for(settings)))
    scores = training.decoded(as_pictures(torch.from_numpy(images)), torch.zeros(len(images), 4))
    real = round(float(overlap(scores, torch.from_numpy(wires))), 3)
    return {"overlap_simulated": figures["wire_overlap"], "overlap_real": real}
