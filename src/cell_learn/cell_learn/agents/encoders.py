"""From an observation's named parts to one vector of features."""

import torch
from torch import Tensor, nn

from cell_core.errors import UserError
from cell_core.policies import Entry, Layout
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_geometry.steering import IMAGE, MOTION
from cell_learn.experience import Arrays
from cell_learn.perception.network import FEATURES, Perception
from cell_learn.recipe import NetworkSettings, PerceptionSettings
from cell_learn.recipe_files import import_named

Tensors = dict[str, Tensor]

IMAGE_FEATURES = 64
DIGEST = "digest"
MIN_DEVIATION = 0.01
"""Keeps a value that has hardly varied yet from swamping the rest when it does."""
MAX_DEVIATIONS = 5.0


def as_tensors(arrays: Arrays) -> Tensors:
    """Without a copy, but for the read-only arrays that Ray delivers."""
    return {
        name: torch.from_numpy(values if values.flags.writeable else values.copy())
        for name, values in arrays.items()
    }


class Encoder(nn.Module):
    """Shared by the actor and the critics, and trained by the critics' loss alone.

    A subclass is built from a layout and the network settings, sets `size`, and maps a batch of
    observations to features of that size in `forward`.
    """

    size: int

    def digest(self, observations: Tensors) -> Tensors:
        """What no update will change, and so is worked out once and stored in their place."""
        return observations

    def observe(self, observations: Tensors) -> None:
        """Sees each collected episode once, digested, for statistics."""


class Standardiser(nn.Module):
    """Scales by the mean and deviation of everything observed so far."""

    sums: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("sums", torch.zeros(3, size, dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def observe(self, values: Tensor) -> None:
        self.sums += torch.stack([values.double().pow(power).sum(0) for power in range(3)])
        _, mean, square = self.sums / self.sums[0]
        self.mean.copy_(mean)
        self.scale.copy_((square - mean**2).clamp(min=MIN_DEVIATION**2).rsqrt())

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) * self.scale).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)


class ImageEncoder(nn.Module):
    def __init__(self, entry: Entry) -> None:
        super().__init__()
        height, width, channels = entry.shape
        layers: list[nn.Module] = []
        while not layers or max(height, width) > 8:
            out = 32 if layers else 16
            layers += [nn.Conv2d(channels, out, 3, stride=2, padding=1), nn.ReLU()]
            height, width, channels = (height + 1) // 2, (width + 1) // 2, out
        head = nn.Linear(height * width * channels, IMAGE_FEATURES)
        self.layers = nn.Sequential(
            *layers, nn.Flatten(), head, nn.LayerNorm(IMAGE_FEATURES), nn.Tanh()
        )

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.layers(images.permute(0, 3, 1, 2).float() / 255)
        return features


class DefaultEncoder(Encoder):
    """Vectors side by side, and a small convolutional network for each image."""

    def __init__(self, layout: Layout, settings: NetworkSettings) -> None:
        super().__init__()
        entries = layout.observations
        sizes = {name: entry.shape[0] for name, entry in entries.items() if not entry.is_image}
        self._vectors = sorted(sizes)
        self._images = sorted(entries.keys() - sizes.keys())
        goal = sizes.get(ACHIEVED, 0) if sizes.get(ACHIEVED) == sizes.get(DESIRED) else 0
        self._goal_offset = settings.goal_offset and goal > 0
        self._tool = None
        if (start := settings.tool_position) is not None:
            if not goal or start + goal > sizes.get("observation", 0):
                raise UserError(
                    f"network.tool_position is {start}, but 'observation' has no position of the "
                    "goal's size there. Correct it, or set it to null."
                )
            self._tool = slice(start, start + goal)
        width = sum(sizes.values()) + goal * (self._goal_offset + (self._tool is not None))
        self.standardiser = Standardiser(width) if settings.normalise and width else None
        self.image_encoders = nn.ModuleList(ImageEncoder(entries[name]) for name in self._images)
        self.size = width + IMAGE_FEATURES * len(self._images)

    def _vector(self, observations: Tensors) -> Tensor:
        parts = [observations[name] for name in self._vectors]
        # Contact turns on small differences between large numbers, which a network is slow to find.
        if self._goal_offset:
            parts.append(observations[DESIRED] - observations[ACHIEVED])
        if self._tool:
            parts.append(observations[ACHIEVED] - observations["observation"][:, self._tool])
        return torch.cat(parts, 1)

    def observe(self, observations: Tensors) -> None:
        if self.standardiser:
            self.standardiser.observe(self._vector(observations))

    def forward(self, observations: Tensors) -> Tensor:
        parts = [
            encoder(observations[name])
            for name, encoder in zip(self._images, self.image_encoders, strict=True)
        ]
        if self._vectors:
            vector = self._vector(observations)
            parts.append(self.standardiser(vector) if self.standardiser else vector)
        return torch.cat(parts, 1) if len(parts) > 1 else parts[0]


class PretrainedEncoder(Encoder):
    """Updates see only what the perception makes of a picture, and so cost as little as states."""

    def __init__(self, layout: Layout, settings: PerceptionSettings) -> None:
        super().__init__()
        self.perception = Perception(layout, settings).requires_grad_(False).eval()
        self.size = FEATURES + layout.observations[MOTION].shape[0]
        self.standardiser = Standardiser(self.size)

    def digest(self, observations: Tensors) -> Tensors:
        return {DIGEST: torch.cat(self.perception(observations[IMAGE], observations[MOTION]), 1)}

    def observe(self, observations: Tensors) -> None:
        self.standardiser.observe(observations[DIGEST])

    def forward(self, observations: Tensors) -> Tensor:
        features: Tensor = self.standardiser(observations[DIGEST])
        return features


def make_encoder(layout: Layout, settings: NetworkSettings) -> Encoder:
    if settings.perception:
        return PretrainedEncoder(layout, settings.perception)
    kind = import_named(settings.encoder) if settings.encoder else DefaultEncoder
    if not (isinstance(kind, type) and issubclass(kind, Encoder)):
        raise UserError(f"network.encoder must name a subclass of {__name__}.Encoder.")
    return kind(layout, settings)
