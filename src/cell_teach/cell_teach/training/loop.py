"""Training against the clock, with checkpoints that survive a kill."""

import copy
import math
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file, save, save_file
from torch import Tensor, nn

from cell_core.arrays import Image
from cell_core.parts import Part
from cell_teach.course import Course
from cell_teach.synthetic.dataset import Dataset
from cell_teach.training.backbone import as_input

CHECKPOINT_SECONDS = 20.0
WARM_UP_SHARE = 0.04
# Of the learning rate. A lower one keeps trained weights from being shaken loose, but a new part
# needs features of its own.
FINE_TUNING = 0.25
FINE_TUNING_WITH_NEW_PARTS = 0.5


class Lesson(ABC):
    """One network, with its way of learning from the generated pictures."""

    model: nn.Module
    learning_rate = 2e-3

    def start_from(self, weights: dict[str, Tensor], old: Sequence[Part], course: Course) -> None:
        """Those that `export` wrote for the `old` parts."""
        state = self.model.state_dict()
        # An ONNX file leaves out how many batches its batch norms have seen, which nothing reads.
        counters = {name: value for name, value in state.items() if name.endswith("_tracked")}
        self.model.load_state_dict(counters | weights | self.carried(weights, old, course.parts))
        self.learning_rate *= FINE_TUNING_WITH_NEW_PARTS if course.new else FINE_TUNING

    def carried(
        self, weights: dict[str, Tensor], old: Sequence[Part], new: Sequence[Part]
    ) -> dict[str, Tensor]:
        """Those of the weights that depend on the parts, made over for the `new` ones."""
        return {}

    def prepare(self, dataset: Dataset, store: Path, seconds: float) -> None:  # noqa: B027
        """What must come before the first step, in some of this time. `store` survives a kill."""

    @abstractmethod
    def loss(self, rng: Generator, dataset: Dataset, numbers: Sequence[int]) -> Tensor:
        """Of one random batch."""

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Write the network's files into a bundle."""


def save_weights(model: nn.Module, path: Path) -> None:
    path.write_bytes(save({name: value.contiguous() for name, value in model.state_dict().items()}))


def augment(rng: Generator, images: Sequence[Image]) -> Tensor:
    """A batch with new colours. Never mirrored: a mirrored part is another part."""
    batch = as_input(torch.from_numpy(np.stack(images)))[:, rng.permutation(3).tolist()]
    gains = torch.empty(len(batch), 3, 1, 1).uniform_(0.85, 1.15)
    gains *= torch.empty(len(batch), 1, 1, 1).uniform_(0.7, 1.25)
    batch = (batch * gains + torch.empty(len(batch), 1, 1, 1).uniform_(-0.05, 0.08)).clamp_(0, 1)
    return batch.contiguous(memory_format=torch.channels_last)


def train(lesson: Lesson, dataset: Dataset, checkpoint: Path, seconds: float, seed: int) -> int:
    """Finish the learning-rate schedule in this time, and return the steps taken in all."""
    deadline = time.monotonic() + seconds
    lesson.prepare(dataset, checkpoint.with_suffix(""), 0 if checkpoint.exists() else seconds)
    model = lesson.model.to(memory_format=torch.channels_last).train()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.02, fused=True)
    steps, begun = _restore(model, optimiser, checkpoint) if checkpoint.exists() else (0, 0.0)
    rng = np.random.default_rng([seed, steps])
    numbers = dataset.numbers()
    start = saved = time.monotonic()
    progress = begun
    while progress < 1:
        rate = min(1, 0.05 + progress / WARM_UP_SHARE) * (1 + math.cos(math.pi * progress)) / 2
        optimiser.param_groups[0]["lr"] = lesson.learning_rate * rate
        optimiser.zero_grad()
        torch.autograd.backward(lesson.loss(rng, dataset, numbers))
        nn.utils.clip_grad_norm_(parameters, 10.0, error_if_nonfinite=True)
        optimiser.step()
        steps += 1
        now = time.monotonic()
        progress = begun + (1 - begun) * (now - start) / max(deadline - start, 1e-3)
        if progress >= 1 or now - saved > CHECKPOINT_SECONDS:
            _save(model, optimiser, steps, progress, checkpoint)
            saved = now
    return steps


def _save(
    model: nn.Module, optimiser: torch.optim.Optimizer, steps: int, progress: float, path: Path
) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    tensors["position"] = torch.tensor([steps, progress], dtype=torch.float64)
    draft = path.with_suffix(".draft")
    save_file({name: value.contiguous() for name, value in tensors.items()}, draft)
    draft.replace(path)


def _restore(model: nn.Module, optimiser: torch.optim.Optimizer, path: Path) -> tuple[int, float]:
    tensors = load_file(path)
    model.load_state_dict({name: tensors[f"model/{name}"] for name in model.state_dict()})
    state = optimiser.state_dict()
    parameters = optimiser.param_groups[0]["params"]
    for key, value in tensors.items():
        if key.startswith("optimiser/"):
            _, index, name = key.split("/")
            # The fused optimiser walks memory, so moments need their parameter's layout.
            laid_out = (
                torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
            )
            state["state"].setdefault(int(index), {})[name] = laid_out
    optimiser.load_state_dict(state)
    steps, progress = tensors["position"].tolist()
    return int(steps), progress


class _FromBytes(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        output: Tensor = self.model(as_input(images))
        return output


def export_onnx(
    model: nn.Module, height: int, width: int, path: Path, *, batched: bool, folded: bool = True
) -> None:
    """In the form that `cell_core.networks.Network` runs.

    Unless `folded`, every weight keeps its name and value, and ONNX Runtime folds them as it loads.
    """
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes a second where its successor takes twenty.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _FromBytes(copy.deepcopy(model)).eval(),
            (torch.zeros(1, height, width, 3, dtype=torch.uint8),),
            path,
            input_names=["images"],
            dynamic_axes={"images": {0: "batch"}} if batched else None,
            do_constant_folding=folded,
            dynamo=False,
        )
