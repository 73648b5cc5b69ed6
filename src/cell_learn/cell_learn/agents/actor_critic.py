"""What SAC, TD3 and DDPG share: critics that follow a target, and an actor that climbs them."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from cell_core.arrays import Floats
from cell_core.policies import Layout
from cell_learn.agents.devices import download, repeated, upload
from cell_learn.agents.encoders import PretrainedEncoder, Tensors, as_tensors
from cell_learn.agents.networks import Actor, Perceptrons, training_dtype
from cell_learn.experience import Arrays, Batch, Diverged, Episode, State
from cell_learn.recipe import AgentSettings, NetworkSettings

RUNAWAY = 100.0
"""A mean value this many times beyond what the rewards could add up to will not come back."""
NOW, NEXT = "now.", "next."
"""Prefixes of the observations among an update's inputs."""


class ActorCritic(nn.Module, ABC):
    def __init__(
        self,
        layout: Layout,
        network: NetworkSettings,
        settings: AgentSettings,
        seed: int,
        device: torch.device,
    ) -> None:
        super().__init__()
        self.settings, self.device = settings, device
        self.dtype = training_dtype(network, device)
        # The CPU draws every random number, so a seed or a checkpoint means the same on a GPU.
        self.generator = torch.Generator().manual_seed(seed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.actor = Actor(layout, network, settings)
            sizes = [self.actor.encoder.size + layout.action_size, *network.hidden, 1]
            self.critics = Perceptrons(settings.critics, sizes, layer_norm=network.layer_norm)
        self.to(device)
        self._followed: list[Tensor] = []
        self._followers: list[Tensor] = []
        self.target_critics = self.follower(self.critics)
        self.critic_optimiser = self._adam(
            [*self.critics.parameters(), *filter(_learns, self.actor.encoder.parameters())]
        )
        self.actor_optimiser = self._adam(self.actor.head.parameters())
        self.updates = 0
        # 0 is always inside, because that is what follows the end of an episode.
        self._reward_range = [0.0, 0.0]
        self._latest: Tensors = {}
        # A user's encoder may branch in Python, which a recording would silently freeze.
        self._recordable = network.encoder is None
        self._steps: dict[bool, Callable[[Arrays], Tensors]] = {}
        """By whether the actor takes part."""
        self._complete()

    @abstractmethod
    def _complete(self) -> None:
        """Add what only this algorithm has."""

    @abstractmethod
    def next_value(self, features: Tensor, noise: Tensor) -> Tensor:
        """What the target critics expect from these states on. `noise` is standard normal."""

    @abstractmethod
    def actor_loss(self, features: Tensor, noise: Tensor) -> tuple[Tensor, Tensors]:
        """The loss, and figures for the log."""

    def follower(self, network: Perceptrons) -> Perceptrons:
        """A copy that trails the network by Polyak averaging."""
        target = copy.deepcopy(network).requires_grad_(False)
        self._followed += [each.detach() for each in network.parameters()]
        self._followers += target.parameters()
        return target

    def adopt(self, actor: Actor) -> None:
        """Before the first update: start from this policy."""
        self.actor.load_state_dict(actor.state_dict())
        torch._foreach_copy_(self._followers, self._followed)

    def value(self, critics: Perceptrons, features: Tensor, actions: Tensor) -> Tensor:
        """The ensemble's verdict. Gradients reach the actions only."""
        values: Tensor = critics(torch.cat([features, actions], 1), self.dtype, frozen=True)[..., 0]
        return values.amin(0) if self.settings.pessimistic else values.mean(0)

    @torch.no_grad()
    def digested(self, observations: Arrays) -> Arrays:
        """As the buffers hold them."""
        if not isinstance(self.actor.encoder, PretrainedEncoder):
            return observations
        return download(self.actor.encoder.digest(upload(observations, self.device)))

    def observe(self, episode: Episode) -> None:
        """Take in the scale of a stored episode's observations and rewards."""
        self.actor.encoder.observe(upload(episode.observations, self.device))
        rewards = episode.transitions["reward"]
        low, high = self._reward_range
        self._reward_range = [min(low, float(rewards.min())), max(high, float(rewards.max()))]

    def anneal(self, progress: float) -> None:
        """The learning rate is level for half the run, then falls in a line."""
        fall = (1 - self.settings.final_learning_rate) * max(0.0, 2 * progress - 1)
        for optimiser in (self.critic_optimiser, self.actor_optimiser):
            optimiser.param_groups[0]["lr"].fill_(self.settings.learning_rate * (1 - fall))

    def update(self, batch: Batch) -> None:
        """One gradient step, on a batch of the same size as the last. A GPU is not waited for."""
        self.updates += 1
        settings = self.settings
        with_actor = self.updates > settings.actor_after and not self.updates % settings.actor_every
        if with_actor not in self._steps:
            step = partial(self._learn, with_actor=with_actor)
            self._steps[with_actor] = repeated(step, self.device, recordable=self._recordable)
        self._latest |= self._steps[with_actor](self.inputs(batch, with_actor=with_actor))

    def inputs(self, batch: Batch, *, with_actor: bool) -> Arrays:
        """All that differs from one update to the next, but for the networks and optimisers."""
        size = len(batch.rewards)
        inputs = {NOW + name: each for name, each in batch.observations.items()}
        inputs |= {NEXT + name: each for name, each in batch.next_observations.items()}
        inputs |= {
            "actions": batch.actions,
            "rewards": batch.rewards,
            "terminated": batch.terminated,
            "weights": batch.weights * (2 / size),
        }
        if self.settings.bound_targets and (discount := self.settings.discount) < 1:
            inputs["bounds"] = (np.array(self._reward_range) / (1 - discount)).astype(np.float32)
        inputs["target_noise"] = self._noise(batch)
        if with_actor:
            samples = self.settings.algorithm == "sac"
            inputs["actor_noise"] = self._noise(batch) if samples else np.zeros_like(batch.actions)
        return inputs

    def _noise(self, batch: Batch) -> Floats:
        return torch.randn(batch.actions.shape, generator=self.generator).numpy()

    @torch.no_grad()
    def targets(self, inputs: Tensors) -> Tensor:
        future = self.next_value(self._features(inputs, NEXT), inputs["target_noise"])
        if "bounds" in inputs:
            future = future.clamp(*inputs["bounds"])
        future = future.masked_fill(inputs["terminated"], 0.0)
        return inputs["rewards"].add(future, alpha=self.settings.discount)

    def _features(self, inputs: Tensors, when: str) -> Tensor:
        observations = {
            name.removeprefix(when): each for name, each in inputs.items() if name.startswith(when)
        }
        features: Tensor = self.actor.encoder(observations)
        return features

    def _learn(self, inputs: Tensors, *, with_actor: bool) -> Tensors:
        """It must stay recordable, as `repeated` defines that."""
        features = self._features(inputs, NOW)
        targets = self.targets(inputs)
        values = self.critics(torch.cat([features, inputs["actions"]], 1), self.dtype)[..., 0]
        errors = values.detach() - targets
        # The gradient of each critic's weighted mean squared error, given directly.
        values.backward(errors * inputs["weights"])
        _step(self.critic_optimiser)
        figures = {"value": values.detach(), "td_error": errors.abs().mean(0)}

        if with_actor:
            loss, more = self.actor_loss(features.detach(), inputs["actor_noise"])
            torch.autograd.backward(loss)
            _step(self.actor_optimiser)
            figures |= more | {"actor_loss": loss.detach()}
        torch._foreach_lerp_(self._followers, self._followed, self.settings.target_rate)
        return figures

    def errors(self) -> Floats:
        """The absolute TD error of each transition in the last batch."""
        return download({"errors": self._latest["td_error"]})["errors"]

    def figures(self) -> dict[str, float]:
        """Means over the last batch."""
        means = download({name: values.mean() for name, values in self._latest.items()})
        return {name: float(mean) for name, mean in means.items()}

    def check(self, horizon: int) -> None:
        """Raises `Diverged`. Episodes last at most `horizon` transitions."""
        advice = (
            "Lower agent.learning_rate, and keep network.layer_norm and agent.bound_targets on."
        )
        figures = self.figures()
        for name, figure in figures.items():
            if not math.isfinite(figure):
                raise Diverged(f"The {name} is {figure} after {self.updates} updates. {advice}")
        discount = self.settings.discount
        # The 1 leaves room for entropy, and for the critics' first guesses.
        most = (1 + max(map(abs, self._reward_range))) * (
            1 / (1 - discount) if discount < 1 else horizon
        )
        if abs(value := figures.get("value", 0.0)) > RUNAWAY * most:
            raise Diverged(
                f"The critics' mean value is {value:.3g} after {self.updates} updates, but the "
                f"rewards cannot add up to more than {most:.3g} in size. {advice}"
            )

    def _adam(self, parameters: Iterable[Tensor]) -> torch.optim.Adam:
        on_gpu = self.device.type == "cuda"
        # A recording would freeze a plain number. Each device's kernel has a precision for it.
        dtype = torch.float32 if on_gpu else torch.float64
        rate = torch.tensor(self.settings.learning_rate, dtype=dtype, device=self.device)
        return torch.optim.Adam(parameters, rate, fused=True, capturable=on_gpu)

    def state(self) -> State:
        return {
            "networks": download(self.state_dict()),
            "critic_moments": _moments(self.critic_optimiser),
            "actor_moments": _moments(self.actor_optimiser),
            "generator": self.generator.get_state().numpy(),
            "updates": self.updates,
            "reward_range": self._reward_range,
        }

    def restore(self, state: State) -> None:
        self.load_state_dict(as_tensors(state["networks"]))
        for optimiser, moments in (
            (self.critic_optimiser, state["critic_moments"]),
            (self.actor_optimiser, state["actor_moments"]),
        ):
            loaded = {int(number): as_tensors(each) for number, each in moments.items()}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": loaded})
        self.generator.set_state(torch.from_numpy(state["generator"]))
        self.updates, self._reward_range = state["updates"], state["reward_range"]
        self._steps.clear()  # a recording would go on with the optimisers' former tensors


def _learns(parameter: Tensor) -> bool:
    return parameter.requires_grad


def _step(optimiser: torch.optim.Optimizer) -> None:
    optimiser.step()
    optimiser.zero_grad()


def _moments(optimiser: torch.optim.Optimizer) -> State:
    return {
        str(number): download(moments)
        for number, moments in optimiser.state_dict()["state"].items()
    }
