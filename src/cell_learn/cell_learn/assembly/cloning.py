"""Behaviour cloning: an actor that does what the demonstrations did."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from cell_geometry.assembly.task import observed
from cell_learn.agents.networks import Actor
from cell_learn.assembly.demonstrations import Demonstration

BATCH = 256
LEARNING_RATE = 3e-3
EPOCHS = 150
FEWEST_UPDATES, MOST_UPDATES = 2000, 20_000
EXACT = 0.003
"""An error in an action counts by its size down to this, since a fit forgives no small ones."""


def clone(actor: Actor, demonstrations: Sequence[Demonstration], seed: int) -> None:
    offsets = np.concatenate([each.offsets for each in demonstrations])
    seen = torch.from_numpy(observed(offsets))
    done = torch.from_numpy(np.concatenate([each.actions for each in demonstrations])).float()
    updates = min(max(EPOCHS * len(seen) // BATCH, FEWEST_UPDATES), MOST_UPDATES)
    optimiser = torch.optim.Adam(actor.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, updates, pct_start=0.1)
    generator = torch.Generator().manual_seed(seed)
    for _ in range(updates):
        rows = torch.randint(len(seen), (BATCH,), generator=generator)
        actions = actor({"observation": seen[rows]})
        torch.autograd.backward(functional.smooth_l1_loss(actions, done[rows], beta=EXACT))
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
