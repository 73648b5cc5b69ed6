"""Random grey patterns. The renderer blends two random colours by them."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from cell_core.arrays import Floats

SIZE = 256


def _clouds(rng: Generator) -> Floats:
    """Noise of many scales, often drawn out into a grain."""
    stretch = int(rng.choice([1, 1, 4, 16]))
    roughness = rng.uniform(-0.9, 0.3)
    total = np.zeros((SIZE, SIZE), np.float32)
    for cells in (4, 8, 16, 32, 64, 128, 256):
        noise = rng.standard_normal((cells, max(2, cells // stretch)), np.float32)
        total += cells**roughness * cv2.resize(noise, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    return total


def _veins(rng: Generator) -> Floats:
    clouds = _clouds(rng)
    ramp = np.linspace(0, rng.uniform(0, 120), SIZE)[:, None]
    return np.asarray(np.sin(ramp + rng.uniform(0.3, 3) * clouds / clouds.std()))


def _patches(rng: Generator) -> Floats:
    clouds = _clouds(rng)
    return np.asarray(np.tanh(rng.uniform(1, 8) * (clouds / clouds.std() - rng.uniform(0, 1.5))))


def _tiles(rng: Generator) -> Floats:
    """Stripes and checks."""
    wave = np.sin(np.linspace(0, np.pi * rng.integers(3, 40), SIZE)) > rng.uniform(0, 0.98)
    combine = (np.logical_or, np.logical_xor, np.logical_and)[rng.integers(3)]
    return np.asarray(combine(wave[:, None], wave * (rng.random() < 0.8)), np.float32)


def _rulings(rng: Generator) -> Floats:
    """Thin lines, some bolder, as on mats, slotted tables and grout."""
    canvas = np.zeros((SIZE, SIZE), np.float32)
    pitch = int(rng.choice([4, 8, 8, 16, 16, 32]))
    for _ in range(rng.integers(1, 3)):
        canvas[::pitch] += 1
        canvas[:, ::pitch] += rng.random() < 0.85
        pitch *= int(rng.choice([2, 4, 8]))
    return np.minimum(canvas, 2) ** 0.5


def _marks(rng: Generator) -> Floats:
    """Scratches, rings, dots and print."""
    canvas = np.full((SIZE, SIZE), 128, np.uint8)
    for _ in range(rng.integers(5, 120)):
        x, y, x_end, y_end, grey = rng.integers(0, SIZE, 5).tolist()
        kind = rng.random()
        if kind < 0.3:
            cv2.line(canvas, (x, y), (x_end, y_end), grey, 1, cv2.LINE_AA)
        elif kind < 0.4:
            cv2.circle(canvas, (x, y), x_end // 6, grey, 1, cv2.LINE_AA)
        elif kind < 0.9:
            cv2.circle(canvas, (x, y), x_end // 100, grey, -1, cv2.LINE_AA)
        else:
            cv2.putText(canvas, str(x_end), (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.3, grey)
    return canvas.astype(np.float32)


_FAMILIES: tuple[Callable[[Generator], Floats], ...] = (
    _clouds,
    _clouds,
    _veins,
    _patches,
    _tiles,
    _rulings,
    _marks,
)


def random_texture(rng: Generator) -> Floats:
    """SIZE x SIZE, from 0 to 1."""
    layers = [_FAMILIES[index](rng) for index in rng.integers(len(_FAMILIES), size=2)]
    first, second = ((layer - layer.min()) / (np.ptp(layer) + 1e-6) for layer in layers)
    return np.asarray(first + rng.uniform(0, 0.5) * (second - first), np.float32)
