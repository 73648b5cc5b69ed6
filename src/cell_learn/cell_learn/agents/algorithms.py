"""SAC (Haarnoja et al., 2018), TD3 (Fujimoto et al., 2018) and DDPG (Lillicrap et al., 2016)."""

import math

import torch
from torch import Tensor, nn

from cell_core.policies import Layout
from cell_learn.agents.actor_critic import ActorCritic
from cell_learn.agents.devices import CPU
from cell_learn.agents.encoders import Tensors
from cell_learn.agents.networks import squashed_sample
from cell_learn.recipe import AgentSettings, NetworkSettings


class Sac(ActorCritic):
    def _complete(self) -> None:
        start = torch.tensor(math.log(self.settings.temperature), device=self.device)
        self.log_temperature = nn.Parameter(start)
        self.actor_optimiser.param_groups[0]["params"].append(self.log_temperature)

    def _sample(self, features: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        return squashed_sample(self.actor.head(features, self.dtype)[0], noise)

    def next_value(self, features: Tensor, noise: Tensor) -> Tensor:
        actions, log_density = self._sample(features, noise)
        value = self.value(self.target_critics, features, actions)
        if self.settings.entropy_in_target:
            return value - self.log_temperature.exp() * log_density
        return value

    def actor_loss(self, features: Tensor, noise: Tensor) -> tuple[Tensor, Tensors]:
        actions, log_density = self._sample(features, noise)
        entropy = -log_density.mean()
        loss = -self.value(self.critics, features, actions).mean()
        loss = loss - self.log_temperature.detach().exp() * entropy
        if (target := self.settings.target_entropy) is not None:
            # The temperature has a loss of its own, whose gradient is the surplus of entropy.
            self.log_temperature.grad = entropy.detach() - target * noise.shape[1]
        return loss, {"entropy": entropy.detach()}

    def figures(self) -> dict[str, float]:
        return super().figures() | {"temperature": float(self.log_temperature.detach().exp())}


class Td3(ActorCritic):
    def _complete(self) -> None:
        self.target_head = self.follower(self.actor.head)

    def next_value(self, features: Tensor, noise: Tensor) -> Tensor:
        actions = self.target_head(features, self.dtype)[0].tanh()
        limit = self.settings.target_noise_limit
        noise = self.settings.target_noise * noise
        actions = (actions + noise.clamp(-limit, limit)).clamp(-1, 1)
        return self.value(self.target_critics, features, actions)

    def actor_loss(self, features: Tensor, noise: Tensor) -> tuple[Tensor, Tensors]:
        output: Tensor = self.actor.head(features, self.dtype)[0]
        # Where tanh saturates the critics' gradient vanishes, and no entropy term leads back.
        penalty = self.settings.saturation_penalty * output.square().mean()
        return penalty - self.value(self.critics, features, output.tanh()).mean(), {}


def make_agent(
    layout: Layout,
    network: NetworkSettings,
    settings: AgentSettings,
    seed: int,
    device: torch.device = CPU,
) -> ActorCritic:
    if settings.algorithm == "sac":
        return Sac(layout, network, settings, seed, device)
    # TD3 is DDPG with three additions: the lower of two critics, a delayed actor, smoothed targets.
    if settings.algorithm == "td3":
        fixed = {"pessimistic": True, "critics": max(2, settings.critics)}
    else:
        fixed = {"critics": 1, "actor_every": 1, "target_noise": 0}
    return Td3(layout, network, settings.model_copy(update=fixed), seed, device)
