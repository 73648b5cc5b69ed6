"""Each update is checked against the papers' losses, written plainly and left to autograd."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from cell_learn.agents.algorithms import make_agent
from cell_learn.agents.encoders import Standardiser, as_tensors
from cell_learn.agents.networks import squashed_sample
from cell_learn.experience import Diverged
from cell_learn.recipe import AgentSettings, NetworkSettings

PLAIN_SAC = {"pessimistic": True, "entropy_in_target": True, "bound_targets": False, "critics": 2}


def agent_for(layout, network=(), **settings):
    network = NetworkSettings(**{"hidden": (16, 16), "precision": "fp32"} | dict(network))
    return make_agent(layout, network, AgentSettings(**{"actor_every": 1} | settings), 0)


def one_by_one(networks, inputs, layer_norm):
    weights = list(networks.parameters())
    for member in range(len(weights[0])):
        values = inputs
        for weight, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            values = values @ weight[member] + bias[member]
            if layer_norm:
                spread = (values.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
                values = (values - values.mean(1, keepdim=True)) / spread
            values = values.clamp(min=0)
        yield values @ weights[-2][member] + weights[-1][member]


def gradients_of(agent, batch):
    """What the optimisers are given in one update, with their steps made harmless."""
    seen = {}

    def note(*_):
        named = agent.named_parameters()
        seen.update({name: each.grad.clone() for name, each in named if each.grad is not None})

    for optimiser in (agent.critic_optimiser, agent.actor_optimiser):
        optimiser.param_groups[0]["lr"] = 0
        optimiser.register_step_pre_hook(note)
    agent.update(batch)
    return seen, agent.errors()


@pytest.mark.parametrize(
    "settings",
    [PLAIN_SAC, {"critics": 3, "bound_targets": False}]
    + [{"algorithm": name, "bound_targets": False} for name in ("td3", "ddpg")],
    ids=["plain sac", "mean of three", "td3", "ddpg"],
)
def test_gradients_match_the_published_losses(layout, batch, settings):
    agent = agent_for(layout, target_noise=1, **settings)
    algorithm = agent.settings.algorithm
    for name, each in agent.named_parameters():
        if name.startswith("target"):
            each.mul_(1.5)  # or a mix-up with the trained networks would go unseen
    plain = copy.deepcopy(agent)
    found, errors = gradients_of(agent, batch)

    def q(critics, features, actions):
        return torch.cat(list(one_by_one(critics, torch.cat([features, actions], 1), True)), 1)

    def verdict(values):
        return (
            values.min(1).values if settings is PLAIN_SAC or algorithm == "td3" else values.mean(1)
        )

    def policy(head, features):
        (output,) = one_by_one(head, features, False)
        noise = torch.randn(64, 2, generator=plain.generator)
        if algorithm != "sac":
            return output.tanh(), noise
        normal = Normal(output[:, :2], output[:, 2:].exp())
        actions = (normal.loc + normal.scale * noise).tanh()
        return actions, TransformedDistribution(normal, TanhTransform()).log_prob(actions).sum(1)

    now, then = (
        plain.actor.encoder(as_tensors(each))
        for each in (batch.observations, batch.next_observations)
    )
    actions, extra = policy(plain.actor.head if algorithm == "sac" else plain.target_head, then)
    if algorithm == "td3":
        actions = (actions + extra.clamp(-0.5, 0.5)).clamp(-1, 1)
    future = verdict(q(plain.target_critics, then, actions))
    if settings is PLAIN_SAC:
        future = future - 0.1 * extra
    discounts = torch.tensor(plain.settings.discount * ~batch.terminated).float()
    targets = (torch.tensor(batch.rewards) + discounts * future).detach()
    misses = q(plain.critics, now, torch.tensor(batch.actions)) - targets[:, None]
    assert misses.shape[1] == {"td3": 2, "ddpg": 1}.get(algorithm, settings.get("critics"))
    (torch.tensor(batch.weights)[:, None] * misses**2).mean(0).sum().backward()

    actions, extra = policy(plain.actor.head, now)
    loss = -verdict(q(plain.critics, now, actions))
    if algorithm == "sac":
        loss = loss + 0.1 * extra
        (
            -plain.log_temperature * (extra.detach() + 2 * agent.settings.target_entropy)
        ).mean().backward()
    else:
        loss = loss + 0.05 * (actions.atanh() ** 2).mean(1)
    loss.mean().backward(inputs=list(plain.actor.parameters()))

    expected = {name: each.grad for name, each in plain.named_parameters() if each.requires_grad}
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-3)
    np.testing.assert_allclose(errors, misses.detach().abs().mean(1), atol=1e-5)


def test_targets_trail_and_the_actor_waits(layout, batch):
    agent = agent_for(layout, algorithm="td3", actor_every=2, target_rate=0.25)
    for actor_moves in (False, True):
        before = copy.deepcopy(agent)
        agent.update(batch)
        assert torch.equal(agent.actor.head.weight0, before.actor.head.weight0) != actor_moves
        for name, trained in (("target_critics", agent.critics), ("target_head", agent.actor.head)):
            expected = 0.75 * getattr(before, name).weight1 + 0.25 * trained.weight1
            torch.testing.assert_close(getattr(agent, name).weight1, expected)


@pytest.mark.parametrize(("bias", "future"), [(1000, 0), (-1000, -10)])
def test_targets_stay_within_what_the_rewards_allow(layout, batch, random_episode, bias, future):
    agent, episode = agent_for(layout, discount=0.9), random_episode(3)
    episode.transitions["reward"] = -1
    agent.observe(episode)
    agent.target_critics.bias2.fill_(bias)
    expected = batch.rewards + 0.9 * future * ~batch.terminated
    inputs = as_tensors(agent.inputs(batch, with_actor=False))
    np.testing.assert_allclose(agent.targets(inputs), expected, atol=1e-5)


def test_the_density_stays_finite_where_the_action_saturates():
    actions, log_density = squashed_sample(torch.tensor([[50.0, -50, 0, 0]]), torch.zeros(1, 2))
    assert actions.tolist() == [[1, -1]]
    assert log_density.item() == pytest.approx(2 * (100 - np.log(4 * np.sqrt(2 * np.pi))))


def test_bf16_gives_nearly_the_gradients_of_fp32(layout, batch):
    exact, rough = (
        gradients_of(agent_for(layout, {"hidden": (64, 64, 64), "precision": each}), batch)[0]
        for each in ("fp32", "bf16")
    )
    assert not torch.equal(exact["critics.weight1"], rough["critics.weight1"])
    for name, gradient in exact.items():
        assert (rough[name] - gradient).norm() < 0.1 * gradient.norm(), name


def test_the_standardiser_matches_numpy_over_several_episodes():
    values = np.random.default_rng(0).normal([100, 0], [0.5, 3], (90, 2)).astype("f")
    standardiser = Standardiser(2)
    for part in np.split(values, [7, 50]):
        standardiser.observe(torch.tensor(part))
    expected = (values - values.mean(0)) / values.std(0)
    np.testing.assert_allclose(standardiser(torch.tensor(values)), expected, atol=1e-3)


def test_divergence_is_named(layout, batch):
    agent = agent_for(layout)
    agent.update(batch)
    agent.check(50)
    agent.critics.bias2.detach().fill_(1e6)
    agent.update(batch)
    with pytest.raises(Diverged, match=r"mean value is 1e\+06.*learning_rate"):
        agent.check(50)
    agent.update(replace(batch, rewards=batch.rewards * np.nan))
    with pytest.raises(Diverged, match="is nan after 3 updates"):
        agent.check(50)


def test_an_adopted_actor_waits_for_its_critic(layout, batch):
    agent = agent_for(layout, algorithm="td3", actor_after=2)
    other = copy.deepcopy(agent.actor)
    torch.nn.init.constant_(other.head.bias0, 0.3)
    agent.adopt(other)
    assert all(map(torch.equal, agent.target_head.parameters(), other.head.parameters()))
    for unchanged in (True, True, False):
        agent.update(batch)
        assert torch.equal(agent.actor.head.bias0, other.head.bias0) == unchanged
