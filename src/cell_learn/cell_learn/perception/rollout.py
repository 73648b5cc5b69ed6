"""The picture at the end of the present segment, from an earlier one and the motion in between."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cell_geometry.steering import projection, seen_points, standard_view

MOTION_UNITS = (0.01, 0.005, 0.3, 0.3)
"""A typical size of each of its numbers."""


class Warp(nn.Module):
    """Exact for the wire's plane. The board slips, and the loop is left behind."""

    def __init__(self, pixels: int) -> None:
        super().__init__()
        view = standard_view(pixels)
        on_plane = seen_points(pixels)[..., :2]
        to_grid = np.array([[2, 0, 1 - pixels], [0, 2, 1 - pixels], [0, 0, pixels]]) / pixels
        onto = to_grid @ projection(view)[:, [0, 1, 3]]
        self.register_buffer("on_plane", torch.tensor(on_plane, dtype=torch.float32))
        self.register_buffer("onto", torch.tensor(onto.T, dtype=torch.float32))

    def forward(self, pictures: Tensor, motion: Tensor) -> Tensor:
        ahead, left, turn = (motion[:, column, None, None] for column in range(3))
        x, y = self.get_buffer("on_plane").unbind(-1)
        cos, sin = turn.cos(), turn.sin()
        x, y = cos * x - sin * y + ahead, sin * x + cos * y + left
        seen = torch.stack([x, y, torch.ones_like(x)], -1) @ self.get_buffer("onto")
        grid = seen[..., :2] / seen[..., 2:].clamp(min=1e-3)
        return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


class Generator(nn.Module):
    """A U-Net as in pix2pix, with the motion joined to its bottleneck (Bitter, 5.3.1)."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("units", torch.tensor(MOTION_UNITS[:3]))
        self.down = nn.ModuleList(_down(*each) for each in ((3, 16), (16, 32), (32, 48)))
        self.action = nn.Sequential(nn.Linear(3, 48), nn.SiLU(), nn.Linear(48, 48))
        self.middle = nn.Sequential(
            nn.Conv2d(96, 48, 3, padding=1), nn.SiLU(), nn.Conv2d(48, 48, 3, padding=1), nn.SiLU()
        )
        self.up = nn.ModuleList(
            [doubling(96, 32), doubling(64, 16), nn.ConvTranspose2d(32, 3, 4, 2, 1)]
        )

    def forward(self, pictures: Tensor, motion: Tensor) -> Tensor:
        board = pictures.mean((2, 3), keepdim=True)
        values, skipped = pictures - board, []
        for layer in self.down:
            skipped.append(values := layer(values))
        action = self.action(motion[:, :3] / self.get_buffer("units"))
        values = self.middle(torch.cat([values, action[..., None, None].expand_as(values)], 1))
        for layer in self.up:
            values = layer(torch.cat([values, skipped.pop()], 1))
        later: Tensor = board + values
        return later


class Discriminator(nn.Module):
    """Judges a later picture beside the earlier, in patches of three sizes."""

    def __init__(self) -> None:
        super().__init__()
        sizes = ((6, 8), (8, 16), (16, 32))
        self.down = nn.ModuleList(_down(*each) for each in sizes)
        self.verdicts = nn.ModuleList(nn.Conv2d(channels, 1, 1) for _, channels in sizes)

    def forward(self, earlier: Tensor, later: Tensor) -> list[Tensor]:
        values, verdicts = torch.cat([earlier, later], 1) - 0.5, []
        for layer, verdict in zip(self.down, self.verdicts, strict=True):
            verdicts.append(verdict(values := layer(values)))
        return verdicts


def doubling(inputs: int, outputs: int) -> nn.Module:
    layer = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2))


def _down(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2))
