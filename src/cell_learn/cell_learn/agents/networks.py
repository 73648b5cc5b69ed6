"""The perceptrons of the actor and the critics."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cell_core.arrays import Floats
from cell_core.policies import Layout
from cell_learn.agents.devices import download
from cell_learn.agents.encoders import Tensors, as_tensors, make_encoder
from cell_learn.experience import Arrays
from cell_learn.recipe import AgentSettings, NetworkSettings

LOG_DEVIATION_RANGE = (-10.0, 2.0)


def has_bf16() -> bool:
    abilities = torch.cpu.get_capabilities()
    return bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))


def training_dtype(settings: NetworkSettings, device: torch.device) -> torch.dtype:
    # In narrower layers, converting the numbers is not expected to repay itself. Nor is it on a
    # GPU, where an update's time goes by the number of its kernels.
    worthwhile = device.type == "cpu" and has_bf16() and min(settings.hidden) >= 128
    wanted = settings.precision == "bf16" or (settings.precision == "auto" and worthwhile)
    return torch.bfloat16 if wanted else torch.float32


class Perceptrons(nn.Module):
    """Several networks of one shape, run by one batched product for each layer."""

    def __init__(self, count: int, sizes: Sequence[int], *, layer_norm: bool = False) -> None:
        super().__init__()
        self._count = count
        self._layer_norm = layer_norm
        # ParameterList is slow to index, so the layers are also kept in a plain list.
        self._layers: list[tuple[Tensor, Tensor]] = []
        for number, (inputs, outputs) in enumerate(pairwise(sizes)):
            limit = inputs**-0.5
            weight = nn.Parameter(torch.empty(count, inputs, outputs).uniform_(-limit, limit))
            bias = nn.Parameter(torch.empty(count, 1, outputs).uniform_(-limit, limit))
            self.register_parameter(f"weight{number}", weight)
            self.register_parameter(f"bias{number}", bias)
            self._layers.append((weight, bias))

    def forward(
        self, inputs: Tensor, dtype: torch.dtype = torch.float32, *, frozen: bool = False
    ) -> Tensor:
        """(batch, inputs) to (count, batch, outputs). No gradient reaches `frozen` weights."""
        layers = [(w.detach(), b.detach()) for w, b in self._layers] if frozen else self._layers
        values = inputs.expand(self._count, -1, -1)
        # The first and last layers are cheap, and bf16 would blur positions and values.
        for number, (weight, bias) in enumerate(layers[:-1]):
            if number and dtype != torch.float32:
                values, weight, bias = values.to(dtype), weight.to(dtype), bias.to(dtype)
            values = torch.baddbmm(bias, values, weight)
            if self._layer_norm:
                values = functional.layer_norm(values, values.shape[-1:])
            values = values.relu_()
        weight, bias = layers[-1]
        if self._count == 1:
            return torch.baddbmm(bias, values.float(), weight)
        # With a single output, a batched product takes several times as long as separate ones.
        members = zip(bias.unbind(), values.float().unbind(), weight.unbind(), strict=True)
        return torch.stack([torch.addmm(*member) for member in members])


class Actor(nn.Module):
    """The encoder and the policy: all that a collector needs. SAC's gives a deviation too."""

    def __init__(self, layout: Layout, network: NetworkSettings, agent: AgentSettings) -> None:
        super().__init__()
        self._gaussian = agent.algorithm == "sac"
        self._action_noise = agent.action_noise
        self.encoder = make_encoder(layout, network)
        self._size = layout.action_size
        outputs = self._size * (1 + self._gaussian)
        self.head = Perceptrons(1, [self.encoder.size, *network.hidden, outputs])

    def forward(self, observations: Tensors, noise: Tensor | None = None) -> Tensor:
        """The best action, or with standard normal `noise` an exploring one."""
        output: Tensor = self.head(self.encoder(self.encoder.digest(observations)))[0]
        if noise is None:
            return output[:, : self._size].tanh()
        if self._gaussian:
            return unsquashed(output, noise)[0].tanh()
        return (output.tanh() + self._action_noise * noise).clamp(-1, 1)

    @torch.inference_mode()
    def act(self, observation: Arrays, noise: Floats | None = None) -> Floats:
        """For one observation, on the CPU."""
        batch = as_tensors({name: values[None] for name, values in observation.items()})
        action: Floats = self(batch, None if noise is None else torch.from_numpy(noise)).numpy()[0]
        return action

    def weights(self) -> Arrays:
        return download(self.state_dict())


def unsquashed(output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """A Gaussian head's sample before tanh, and the logarithm of its deviation."""
    mean, log_deviation = output.chunk(2, 1)
    log_deviation = log_deviation.clamp(*LOG_DEVIATION_RANGE)
    return torch.addcmul(mean, log_deviation.exp(), noise), log_deviation


def squashed_sample(output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Actions and the logarithms of their densities."""
    sample, log_deviation = unsquashed(output, noise)
    # log(1 - tanh(u)^2) = 2 (log 2 + u - softplus(2u)), which stays finite where tanh saturates.
    constant = -0.5 * noise.square() - math.log(4 * math.sqrt(2 * math.pi))
    log_density = constant - log_deviation + 2 * (functional.softplus(2 * sample) - sample)
    return sample.tanh(), log_density.sum(1)
