"""Fits a perception to labelled pictures, and scores it on others."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from cell_geometry.steering import IMAGE, MOTION
from cell_learn.experience import LATER, OUTLINE, OUTLINE_UNIT, SEGMENTATION, Arrays
from cell_learn.perception.network import CHANNELS, FEATURES, SHRINKAGE, Perception, as_pictures
from cell_learn.perception.rollout import Discriminator, Generator, doubling
from cell_learn.recipe import PerceptionSettings

Tensors = dict[str, Tensor]

BATCH = 64
PEAK_RATE = 3e-3
HELD_BACK = 0.02
"""The share of the examples that only scores."""
FIDELITY = 100.0
"""Pix2pix's weight on the absolute error, against the discriminators' verdict."""
WIRE = 1


def labels_for(settings: PerceptionSettings) -> list[str]:
    labels = [] if settings.target == "picture" else [str(settings.target)]
    return labels + [LATER] * (settings.rollout in ("warp", "model"))


class Pretraining:
    def __init__(self, perception: Perception, settings: PerceptionSettings, pixels: int) -> None:
        self._perception, self._settings = perception, settings
        side = pixels // SHRINKAGE
        self._decoder: nn.Module = nn.Identity()
        if settings.target != OUTLINE:
            self._decoder = nn.Sequential(
                nn.Linear(FEATURES, CHANNELS[2] * side**2),
                nn.Unflatten(1, (CHANNELS[2], side, side)),
                nn.LeakyReLU(0.2),
                doubling(CHANNELS[2], CHANNELS[1]),
                doubling(CHANNELS[1], CHANNELS[0]),
                nn.ConvTranspose2d(CHANNELS[0], 3, 4, 2, 1),
            )
        self._whole = nn.ModuleList([perception, self._decoder])

    def fit(self, examples: Arrays) -> dict[str, float]:
        """Gives its figures on the examples that it held back."""
        tensors = {name: torch.from_numpy(values) for name, values in examples.items()}
        held = max(2, round(HELD_BACK * len(tensors[IMAGE])))
        training = {name: values[:-held] for name, values in tensors.items()}
        self._whole.requires_grad_().train()
        if isinstance(generator := self._perception.rollout, Generator):
            self._fit_generator(generator, training)
            generator.requires_grad_(False).eval()
        for batch in self._batches("perception", training, [self._whole]):
            torch.autograd.backward(self._loss(batch))
        self._whole.requires_grad_(False).eval()
        return self._figures(_prepared({name: values[-held:] for name, values in tensors.items()}))

    def decoded(self, pictures: Tensor, motion: Tensor) -> Tensor:
        """The outline, the picture again, or each kind's score for each pixel."""
        perception = self._perception
        rolled, told = perception.rolled(pictures, motion), motion * perception.get_buffer("told")
        decoded: Tensor = self._decoder(perception.features(rolled, told))
        return decoded

    def _loss(self, batch: Tensors) -> Tensor:
        decoded = self.decoded(batch[IMAGE], batch[MOTION])
        if self._settings.target == OUTLINE:
            return functional.smooth_l1_loss(decoded, batch[OUTLINE], beta=0.1)
        if self._settings.target == SEGMENTATION:
            return functional.cross_entropy(decoded, batch[SEGMENTATION].long())
        return functional.mse_loss(decoded, batch.get(LATER, batch[IMAGE]))

    def _fit_generator(self, generator: Generator, training: Tensors) -> None:
        judge = Discriminator()
        for batch in self._batches("rollout", training, [generator, judge]):
            earlier, later = batch[IMAGE], batch[LATER]
            made = generator(earlier, batch[MOTION])
            loss = _off(judge(earlier, made), 1) + FIDELITY * functional.l1_loss(made, later)
            torch.autograd.backward(loss, inputs=list(generator.parameters()))
            fooled = _off(judge(earlier, later), 1) + _off(judge(earlier, made.detach()), 0)
            torch.autograd.backward(fooled)

    def _batches(
        self, name: str, training: Tensors, networks: Sequence[nn.Module]
    ) -> Iterator[Tensors]:
        """After each, the networks take a step along the gradients that the caller left."""
        count = len(training[IMAGE])
        steps = self._settings.epochs * (count // BATCH)
        parameters = [each for net in networks for each in net.parameters() if each.requires_grad]
        optimiser = torch.optim.AdamW(parameters, weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, PEAK_RATE, steps + 20, pct_start=0.1
        )
        for _ in tqdm(range(steps), name, disable=None):
            rows = torch.randint(count, (BATCH,))
            batch = _prepared({key: values[rows] for key, values in training.items()})
            yield self._varied(batch)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()

    def _varied(self, batch: Tensors) -> Tensors:
        order = torch.randperm(3) if self._settings.shuffle_colours else torch.arange(3)
        varied = {}
        for name, values in batch.items():
            varied[name] = torch.cat([mirrored(name, values[: BATCH // 2]), values[BATCH // 2 :]])
            if name in (IMAGE, LATER):
                varied[name] = varied[name][:, order].contiguous(memory_format=torch.channels_last)
        return varied

    def _figures(self, batch: Tensors) -> dict[str, float]:
        decoded, figures = self.decoded(batch[IMAGE], batch[MOTION]), {}
        if self._settings.target == OUTLINE:
            short, left, *_ = (decoded - batch[OUTLINE]).chunk(4, 1)
            figures["outline_error_mm"] = short.hypot(left).mean() * OUTLINE_UNIT * 1000
        elif self._settings.target == SEGMENTATION:
            figures["wire_overlap"] = overlap(decoded, batch[SEGMENTATION] == WIRE)
        else:
            figures["picture_error"] = (decoded - batch.get(LATER, batch[IMAGE])).abs().mean()
        if LATER in batch:
            rolled = self._perception.rolled(batch[IMAGE], batch[MOTION])
            figures["rollout_error"] = (rolled - batch[LATER]).abs().mean()
            figures["no_rollout_error"] = (batch[IMAGE] - batch[LATER]).abs().mean()
        return {name: round(float(value), 4) for name, value in figures.items()}


def mirrored(name: str, values: Tensor) -> Tensor:
    """Left for right, as the loop and its camera are symmetric."""
    if name == MOTION:
        return values * torch.tensor([1, -1, -1, -1])
    if name == OUTLINE:
        short, left, on_left, on_right = values.chunk(4, 1)
        return torch.cat([short, -left, on_right, on_left], 1)
    return values.flip(-1)


def overlap(scores: Tensor, is_wire: Tensor) -> Tensor:
    """Intersection over union, of all pixels together."""
    found = scores.argmax(1) == WIRE
    return (found & is_wire).sum() / (found | is_wire).sum()


def _prepared(batch: Tensors) -> Tensors:
    return batch | {name: as_pictures(batch[name]) for name in batch.keys() & {IMAGE, LATER}}


def _off(verdicts: list[Tensor], wanted: float) -> Tensor:
    return torch.stack([(each - wanted).square().mean() for each in verdicts]).mean()
