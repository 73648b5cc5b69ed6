"""MARWIL (Wang et al., 2018): cloning that favours the steps which did better than expected."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.signal import lfilter
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor

from cell_core.arrays import Floats
from cell_learn.experience import Arrays

BATCH = 256
LEARNING_RATE = 3e-3
BETA = 1.0
"""0 would be plain behaviour cloning."""
MAX_WEIGHT = 20.0
"""One lucky step must not outweigh a batch."""


@dataclass(frozen=True)
class Demonstration:
    """A row for each step."""

    observations: Arrays
    actions: Floats
    rewards: Floats

    def returns(self, discount: float) -> Floats:
        returns: Floats = lfilter([1], [1, -discount], self.rewards[::-1])[::-1]
        return returns


def weights(advantages: Tensor) -> Tensor:
    """The advantages are scaled by their root mean square, so β suits any reward."""
    scale = advantages.square().mean().sqrt() + 1e-8
    return (BETA * advantages / scale).exp().clamp(max=MAX_WEIGHT)


def pretrain(
    policy: ActorCriticPolicy, shown: Sequence[Demonstration], discount: float, updates: int
) -> None:
    """Both the actor and the critic, so that PPO can go on from them."""

    def joined(parts: list[Floats]) -> Tensor:
        return torch.from_numpy(np.concatenate(parts)).float()

    seen = {k: joined([each.observations[k] for each in shown]) for k in shown[0].observations}
    actions = joined([each.actions for each in shown])
    returns = joined([each.returns(discount) for each in shown])
    optimiser = torch.optim.Adam(policy.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, updates, pct_start=0.1)
    for _ in range(updates):
        rows = torch.randint(len(actions), (BATCH,))
        batch = {name: each[rows] for name, each in seen.items()}
        values, log_densities, _ = policy.evaluate_actions(batch, actions[rows])
        advantages = returns[rows] - values[:, 0]
        imitation = weights(advantages.detach()) * log_densities
        torch.autograd.backward(advantages.square().mean() - imitation.mean())
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
