"""Procedural table tops."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cell_core.arrays import Floats

Colour = tuple[float, float, float]
"""Red, green and blue, 0 to 1."""

TILE = 800
"""Texels along the side of a texture, which is mirrored to cover the table."""
TEXEL = 0.00065
"""m."""


@dataclass(frozen=True)
class Surface:
    family: str
    colour: Colour
    heading: float
    """Of the grain."""
    seed: int

    def texture(self) -> Floats:
        """TILE x TILE x 3."""
        random = np.random.default_rng(self.seed)
        pattern = _FAMILIES[self.family].pattern(random)
        wear = 1 + 0.03 * _noise(random, 150, 150) - _scratches(random)
        texture: Floats = np.clip(np.multiply.outer(pattern * wear, self.colour), 0, 1)
        return texture.astype(np.float32)


def draw_surface(random: np.random.Generator) -> Surface:
    family = str(random.choice(list(_FAMILIES)))
    return Surface(
        family,
        draw_colour(random, _FAMILIES[family].colours),
        random.uniform(-np.pi, np.pi),
        int(random.integers(2**31)),
    )


def draw_colour(random: np.random.Generator, palette: tuple[Colour, ...]) -> Colour:
    """One of the palette, a little lighter or darker and a little off its hue."""
    shade = random.uniform(0.82, 1.12) * random.uniform(0.96, 1.04, 3)
    red, green, blue = np.minimum(random.choice(palette) * shade, 0.95).tolist()
    return red, green, blue


def _noise(random: np.random.Generator, along: float, across: float) -> Floats:
    """Smooth noise of about unit spread, with features of this many texels."""
    shape = (round(TILE / across) + 2, round(TILE / along) + 2)
    coarse = random.standard_normal(shape, np.float32)
    return np.asarray(cv2.resize(coarse, (TILE, TILE), interpolation=cv2.INTER_CUBIC), np.float32)


def _scratches(random: np.random.Generator) -> Floats:
    marks = np.zeros((TILE, TILE), np.uint8)
    for _ in range(random.integers(0, 25)):
        start = random.integers(0, TILE, 2)
        end = start + random.integers(-120, 120, 2)
        cv2.line(marks, start.tolist(), end.tolist(), int(random.integers(8, 40)), 1, cv2.LINE_AA)
    return marks.astype(np.float32) / 255


def _wood(random: np.random.Generator) -> Floats:
    across = np.arange(TILE, dtype=np.float32)[:, None]
    plank = random.integers(110, 300)
    board = (across // plank).astype(int)
    tones = random.uniform(0.9, 1.1, board.max() + 1)
    rings = across / random.uniform(9, 28) + 0.9 * _noise(random, 420, 55) + 7.3 * tones[board]
    latewood = (rings % 1) ** 3
    grain = 1.05 - random.uniform(0.1, 0.28) * latewood + 0.035 * _noise(random, 30, 1.5)
    pattern: Floats = grain * tones[board] * np.where(across % plank < 1, 0.7, 1)
    return pattern


def _brushed_steel(random: np.random.Generator) -> Floats:
    streaks = random.uniform(0.025, 0.06) * _noise(random, 90, 1.2)
    pattern: Floats = 1 + streaks + 0.02 * _noise(random, 300, 8) + 0.07 * _noise(random, 700, 220)
    return pattern


def _rubber_mat(random: np.random.Generator) -> Floats:
    wave = np.sin(np.arange(TILE) * 2 * np.pi / random.uniform(6, 22))
    ribs, studs = wave[:, None], np.tanh(4 * np.outer(wave, wave))
    relief = (ribs, studs)[random.integers(2)] * random.uniform(0.02, 0.16)
    dust = np.maximum(_noise(random, 60, 60), 0) * 0.08
    pattern: Floats = 1 + relief + dust + 0.05 * _noise(random, 1.5, 1.5)
    return pattern


def _speckled_laminate(random: np.random.Generator) -> Floats:
    size = random.uniform(1.8, 5)
    dark, pale = (np.clip(2 * (_noise(random, size, size) - 1.1), 0, 1) for _ in range(2))
    pattern: Floats = 1 - random.uniform(0.15, 0.5) * dark + random.uniform(0.05, 0.2) * pale
    return pattern


def _cutting_mat(random: np.random.Generator) -> Floats:
    ink = np.zeros((TILE, TILE), np.uint8)
    pitch = random.choice([0.01, 0.0127, 0.02]) / TEXEL
    for number in range(int(TILE / pitch) + 1):
        at, major = round(number * pitch), number % 5 == 0
        ink[at : at + 1 + major] = ink[:, at : at + 1 + major] = 255 if major else 150
        if major:
            cv2.putText(ink, str(number), (at + 4, TILE // 2), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255)
    for rise in (0.577, 1.0, 1.732):
        cv2.line(ink, (0, 0), (TILE, round(TILE * rise)), 200, 1, cv2.LINE_AA)
    pattern: Floats = 1 + ink / 255 * random.uniform(0.5, 1.2) + 0.02 * _noise(random, 2, 2)
    return pattern


def _stained_paint(random: np.random.Generator) -> Floats:
    blots = _noise(random, 90, 90) + 0.35 * _noise(random, 22, 22) + 0.12 * _noise(random, 5, 5)
    stains = np.clip((blots - 0.9) * random.uniform(1, 4), 0, 1) * random.uniform(0.1, 0.35)
    chips = np.clip(4 * (_noise(random, 6, 6) - 2.5), 0, 1)
    pattern: Floats = 1 - stains - 0.4 * chips + 0.015 * _noise(random, 3, 3)
    return pattern


@dataclass(frozen=True)
class _Family:
    pattern: Callable[[np.random.Generator], Floats]
    """The brightness of each texel, about 1."""
    colours: tuple[Colour, ...]


_FAMILIES = {
    "wood": _Family(_wood, ((0.78, 0.63, 0.43), (0.62, 0.43, 0.26), (0.42, 0.28, 0.18))),
    "brushed steel": _Family(_brushed_steel, ((0.62, 0.63, 0.65), (0.47, 0.48, 0.5))),
    "rubber mat": _Family(_rubber_mat, ((0.16, 0.16, 0.17), (0.2, 0.33, 0.55), (0.35, 0.37, 0.38))),
    "speckled laminate": _Family(
        _speckled_laminate, ((0.84, 0.83, 0.79), (0.62, 0.63, 0.63), (0.74, 0.68, 0.57))
    ),
    "cutting mat": _Family(_cutting_mat, ((0.13, 0.4, 0.3), (0.15, 0.3, 0.5), (0.25, 0.26, 0.27))),
    "stained paint": _Family(
        _stained_paint, ((0.45, 0.55, 0.47), (0.36, 0.46, 0.6), (0.8, 0.79, 0.74), (0.5, 0.5, 0.5))
    ),
}
