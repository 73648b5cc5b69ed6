"""Random materials, light and camera faults."""

import math
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from cell_core.arrays import Floats, Image
from cell_teach.synthetic.renderer import Light, Material


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _colour(rng: Generator) -> Floats:
    """Greys as often as colours, as in a workshop."""
    saturation = rng.random() if rng.random() < 0.55 else rng.uniform(0, 0.12)
    return np.asarray(
        rng.uniform(0.08, 0.95) * (1 - saturation * rng.permutation([0, rng.random(), 1]))
    )


def random_material(rng: Generator, textures: int, span: float, *, ground: bool) -> Material:
    """`span` is the width of table in view, m."""
    base = _colour(rng)
    other = _colour(rng) if rng.random() < 0.5 else base * rng.uniform(0.3, 1.7)
    contrast = rng.uniform(0, 1) if ground or rng.random() < 0.15 else rng.uniform(0, 0.15)
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0][:2] / (span * log_uniform(rng, 0.25, 1.5))
    return Material(
        colours=np.stack([base, base + contrast * (other - base)]),
        texture=int(rng.integers(textures)),
        texture_axes=np.c_[axes, rng.random(2)],
        gloss=rng.uniform(0, 0.15 if ground else 0.6),
        shininess=log_uniform(rng, 2, 80),
        metal=rng.uniform(0, 0.4) if not ground and rng.random() < 0.3 else 0.0,
    )


def random_light(rng: Generator) -> Light:
    azimuth, elevation = rng.uniform(0, math.tau), rng.uniform(0.45, 1.55)
    flat = math.cos(elevation)
    diffuse_share = rng.uniform(0.25, 0.8)
    tint = rng.uniform(0.85, 1.15, (2, 3)) * rng.uniform(0.7, 1.35)
    fill = np.array([*rng.normal(0, 0.15, 2), rng.uniform(0, 0.3), 0.85])
    return Light(
        direction=np.array(
            [flat * math.cos(azimuth), flat * math.sin(azimuth), math.sin(elevation)]
        ),
        colour=tint[0] * (1.1 - diffuse_share),
        ambient=np.outer(tint[1] * diffuse_share, fill),
        shadow=rng.uniform(0.1, 1),
        softness=rng.uniform(0, 2.5),
    )


def degrade(rng: Generator, image: Image) -> Image:
    """Uneven light, blur, sensor noise and pepper-and-salt."""
    height, width = image.shape[:2]
    blurred = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.5, 1.1))
    shaded = rng.random((6, 8, 1)) < rng.choice([0, 0.2])
    gains = np.repeat(rng.uniform(110, 145, (6, 8, 1)) * (1 - 0.4 * shaded), 3, 2).astype(np.uint8)
    lit = cv2.multiply(blurred, cv2.resize(gains, (width, height)), scale=1 / 128)
    noise = rng.integers(0, 256, image.shape, np.uint8)
    spread = log_uniform(rng, 0.01, 0.12)
    noisy = cast(Image, cv2.addWeighted(lit, 1, noise, spread, -127.5 * spread))
    if rng.random() < 0.15:
        count = int(rng.uniform(0, 0.004) * height * width)
        rows, columns = rng.integers(height, size=count), rng.integers(width, size=count)
        noisy[rows, columns] = rng.choice([0, 255], (count, 1))
    return noisy
