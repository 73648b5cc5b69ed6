"""From the tool camera's picture to a few features."""

import torch
from torch import Tensor, nn

from cell_core.errors import UserError
from cell_core.policies import Layout
from cell_geometry.steering import IMAGE, MOTION
from cell_learn.perception.rollout import MOTION_UNITS, Generator, Warp
from cell_learn.recipe import PerceptionSettings

FEATURES = 32
CHANNELS = (16, 32, 48)
WIDTH = 256
SHRINKAGE = 2 ** len(CHANNELS)


class Perception(nn.Module):
    def __init__(self, layout: Layout, settings: PerceptionSettings) -> None:
        super().__init__()
        entries = layout.observations
        if entries.keys() != {IMAGE, MOTION} or entries[IMAGE].shape[0] % SHRINKAGE:
            raise UserError(
                f"network.perception needs the wire loop's observations, with pixels a multiple of "
                f"{SHRINKAGE}. Change the environment, or set it to null."
            )
        pixels = entries[IMAGE].shape[0]
        self.rollout: nn.Module | None = None
        if settings.rollout in ("warp", "model"):
            self.rollout = Warp(pixels) if settings.rollout == "warp" else Generator()
        # Only the heading's lag is of any use once the picture counts as that at the segment's end.
        self.register_buffer("told", torch.tensor([settings.rollout == "motion"] * 3 + [True]))
        self.register_buffer("units", torch.tensor(MOTION_UNITS))
        layers: list[nn.Module] = []
        for inputs, outputs in zip((3, *CHANNELS), CHANNELS, strict=False):
            convolution = nn.Conv2d(inputs, outputs, 4 if inputs == 3 else 3, 2, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
        self.convolutions = nn.Sequential(*layers)
        self.seeing = nn.Linear(CHANNELS[-1] * (pixels // SHRINKAGE) ** 2, WIDTH)
        self.feeling = nn.Linear(len(MOTION_UNITS), WIDTH)
        self.head = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU(),
            nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, FEATURES),
        )  # fmt: skip

    def forward(self, images: Tensor, motion: Tensor) -> tuple[Tensor, Tensor]:
        """The features, and what the agent is told of the motion."""
        told = motion * self.get_buffer("told")
        return self.features(self.rolled(as_pictures(images), motion), told), told

    def rolled(self, pictures: Tensor, motion: Tensor) -> Tensor:
        rolled: Tensor = self.rollout(pictures, motion) if self.rollout else pictures
        return rolled

    def features(self, pictures: Tensor, motion: Tensor) -> Tensor:
        # The mean is nearly the board's colour, so all that is not board stands out from zero.
        centred = pictures - pictures.mean((2, 3), keepdim=True)
        spread = centred.square().mean((1, 2, 3), keepdim=True).sqrt()
        maps = self.convolutions(centred / (spread + 0.01))
        felt = self.feeling(motion / self.get_buffer("units"))
        features: Tensor = self.head(self.seeing(maps.flatten(1)) + felt)
        return features


def as_pictures(images: Tensor) -> Tensor:
    """Bytes of n x height x width x 3, as shares of white with the channels first."""
    return images.permute(0, 3, 1, 2).float() / 255
