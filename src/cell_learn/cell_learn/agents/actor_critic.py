"""What SAC, TD3 and DDPG share: critics that follow a target, and an actor that climbs them."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from cell_core.arrays import Floats
from cell_core.policies import Layout
from cell_learn.agents.encoders import as_tensors
from cell_learn.agents.networks import Actor, Perceptrons, training_dtype
from cell_learn.experience import Batch, Diverged, Episode, State
from cell_learn.recipe import AgentSettings, NetworkSettings

RUNAWAY = 100.0
"""A mean value this many times beyond what the rewards could add up to will not come back."""


class ActorCritic(nn.Module, ABC):
    def __init__(
        self, layout: Layout, network: NetworkSettings, settings: AgentSettings, seed: int
    ) -> None:
        super().__init__()
        self.settings = settings
        self.dtype = training_dtype(network)
        self.generator = torch.Generator().manual_seed(seed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.actor = Actor(layout, network, settings)
            sizes = [self.actor.encoder.size + layout.action_size, *network.hidden, 1]
            self.critics = Perceptrons(settings.critics, sizes, layer_norm=network.layer_norm)
        self._followed: list[Tensor] = []
        self._followers: list[Tensor] = []
        self.target_critics = self.follower(self.critics)
        self.critic_optimiser = self._adam(
            [*self.critics.parameters(), *self.actor.encoder.parameters()]
        )
        self.actor_optimiser = self._adam(self.actor.head.parameters())
        self.updates = 0
        # 0 is always inside, because that is what follows the end of an episode.
        self._reward_range = [0.0, 0.0]
        self._latest: dict[str, Tensor] = {}

    @abstractmethod
    def next_value(self, features: Tensor) -> Tensor:
        """What the target critics expect from these states on."""

    @abstractmethod
    def actor_loss(self, features: Tensor) -> Tensor: ...

    def follower(self, network: Perceptrons) -> Perceptrons:
        """A copy that trails the network by Polyak averaging."""
        target = copy.deepcopy(network).requires_grad_(False)
        self._followed += [each.detach() for each in network.parameters()]
        self._followers += target.parameters()
        return target

    def value(self, critics: Perceptrons, features: Tensor, actions: Tensor) -> Tensor:
        """The ensemble's verdict. Gradients reach the actions only."""
        values: Tensor = critics(torch.cat([features, actions], 1), self.dtype, frozen=True)[..., 0]
        return values.amin(0) if self.settings.pessimistic else values.mean(0)

    def observe(self, episode: Episode) -> None:
        """Take in the scale of a stored episode's observations and rewards."""
        self.actor.encoder.observe(as_tensors(episode.observations))
        rewards = episode.transitions["reward"]
        low, high = self._reward_range
        self._reward_range = [min(low, float(rewards.min())), max(high, float(rewards.max()))]

    def anneal(self, progress: float) -> None:
        """The learning rate is level for half the run, then falls in a line."""
        fall = (1 - self.settings.final_learning_rate) * max(0.0, 2 * progress - 1)
        for optimiser in (self.critic_optimiser, self.actor_optimiser):
            optimiser.param_groups[0]["lr"] = self.settings.learning_rate * (1 - fall)

    @torch.no_grad()
    def targets(self, batch: Batch) -> Tensor:
        discount = self.settings.discount
        future = self.next_value(self.actor.encoder(as_tensors(batch.next_observations)))
        if self.settings.bound_targets and discount < 1:
            low, high = self._reward_range
            future = future.clamp(low / (1 - discount), high / (1 - discount))
        future = future.masked_fill(torch.from_numpy(batch.terminated), 0.0)
        return torch.from_numpy(batch.rewards).add(future, alpha=discount)

    def update(self, batch: Batch) -> Floats:
        """One gradient step. Returns each transition's absolute TD error."""
        features = self.actor.encoder(as_tensors(batch.observations))
        inputs = torch.cat([features, torch.from_numpy(batch.actions)], 1)
        targets = self.targets(batch)
        values = self.critics(inputs, self.dtype)[..., 0]
        errors = values.detach() - targets
        # The gradient of each critic's weighted mean squared error, given directly.
        values.backward(errors * torch.from_numpy(batch.weights * (2 / len(targets))))
        _step(self.critic_optimiser)
        self._latest |= {"value": values.detach(), "td_error": errors.abs().mean(0)}

        self.updates += 1
        if self.updates % self.settings.actor_every == 0:
            loss = self.actor_loss(features.detach())
            torch.autograd.backward(loss)
            _step(self.actor_optimiser)
            self._latest["actor_loss"] = loss.detach()
        torch._foreach_lerp_(self._followers, self._followed, self.settings.target_rate)
        return self._latest["td_error"].numpy()

    def figures(self) -> dict[str, float]:
        """Means over the last batch."""
        return {name: float(values.mean()) for name, values in self._latest.items()}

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
        return torch.optim.Adam(parameters, self.settings.learning_rate, fused=True)

    def state(self) -> State:
        return {
            "networks": {name: each.numpy() for name, each in self.state_dict().items()},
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


def _step(optimiser: torch.optim.Optimizer) -> None:
    optimiser.step()
    optimiser.zero_grad()


def _moments(optimiser: torch.optim.Optimizer) -> State:
    return {
        str(number): {name: each.numpy() for name, each in moments.items()}
        for number, moments in optimiser.state_dict()["state"].items()
    }
