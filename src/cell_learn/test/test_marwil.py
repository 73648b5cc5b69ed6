import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import MultiInputActorCriticPolicy

from cell_learn.imitation import marwil
from cell_learn.imitation.marwil import Demonstration


def test_returns_are_discounted_sums():
    rewards = np.random.default_rng(0).normal(size=7)
    sums = [sum(0.9**n * each for n, each in enumerate(rewards[start:])) for start in range(7)]
    assert Demonstration({}, rewards, rewards).returns(0.9) == pytest.approx(sums)


@pytest.mark.parametrize(("beta", "action"), [(0, 0), (1, 0.5 * np.tanh(1))])
def test_the_better_of_two_actions_weighs_more(monkeypatch, beta, action):
    """Their advantages are ±1 once scaled, so the mean that fits best is known."""
    monkeypatch.setattr(marwil, "BETA", beta)
    torch.manual_seed(0)
    box, seen = spaces.Box(-1, 1, (1,)), {"observation": np.ones((1, 1))}
    policy = MultiInputActorCriticPolicy(spaces.Dict(observation=box), box, lambda _: 0.0, [8])
    shown = [Demonstration(seen, np.array([[a]]), np.array([r])) for a, r in ((0.5, 1), (-0.5, 0))]
    marwil.pretrain(policy, shown, 0.9, 600)
    best, value, _ = policy({"observation": torch.ones(1, 1)}, deterministic=True)
    assert (best.item(), value.item()) == pytest.approx((action, 0.5), abs=0.03)
