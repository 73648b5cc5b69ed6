"""What is done to a rendered image: the thesis's post-processing, and a camera's faults."""

import math
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from cell_core.arrays import Floats, Image
from cell_teach.synthetic.chance import happens, log_uniform, whole_between
from cell_teach.synthetic.recipe import CutoutSettings, NoiseSettings

GAMMAS = (0.5, 1.5)


def degrade(rng: Generator, settings: NoiseSettings, image: Image, depth: Floats | None) -> Image:
    """Spoils both arguments. Cutouts and pepper-and-salt leave holes in the depth, which read 0."""
    height, width = image.shape[:2]
    if settings.exposure:
        image = _exposed(image, rng.uniform(*settings.exposure))
    if settings.cutouts:
        _cut_out(rng, settings.cutouts, image, depth)
    if (pepper := settings.pepper_and_salt) and happens(rng, pepper.probability):
        count = round(rng.uniform(*pepper.share) * height * width)
        hit = np.divmod(rng.choice(height * width, count, replace=False, shuffle=False), width)
        image[hit] = 255 * rng.integers(0, 2, (count, 3), np.uint8)
        if depth is not None:
            depth[hit] = 0
    if (blur := settings.blur) and happens(rng, blur.probability):
        sigma = rng.uniform(*blur.sigma)
        side = 2 * max(2, round(2 * sigma)) + 1
        image = cast(Image, cv2.GaussianBlur(image, (side, side), sigma))
    if settings.uneven_light:
        shaded = rng.random((6, 8, 1)) < rng.choice([0, 0.2])
        gains = np.repeat(rng.uniform(110, 145, (6, 8, 1)) * (1 - 0.4 * shaded), 3, 2)
        field = cv2.resize(gains.astype(np.uint8), (width, height))
        image = cast(Image, cv2.multiply(image, field, scale=1 / 128))
    if settings.grain:
        grain = np.frombuffer(rng.bytes(image.size), np.uint8).reshape(image.shape)
        spread = log_uniform(rng, *settings.grain)
        image = cast(Image, cv2.addWeighted(image, 1, grain, spread, -127.5 * spread))
    if (specks := settings.specks) and happens(rng, specks.probability):
        count = int(rng.uniform(*specks.share) * height * width)
        rows, columns = rng.integers(height, size=count), rng.integers(width, size=count)
        image[rows, columns] = rng.choice([0, 255], (count, 1))
    return image


def _exposed(image: Image, brightness: float) -> Image:
    """As a camera's own exposure and tone curve would: with its mean near this share of white."""
    mean = np.clip(image[::8, ::8].mean() / 255, 0.01, 0.99)
    gamma = np.clip(math.log(brightness) / math.log(mean), *GAMMAS)
    return cast(Image, cv2.LUT(image, (255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)))


def _cut_out(rng: Generator, settings: CutoutSettings, image: Image, depth: Floats | None) -> None:
    height, width = image.shape[:2]
    counts = {"rectangle": settings.rectangles, "circle": settings.circles, "line": settings.lines}
    for kind, ends in counts.items():
        for _ in range(whole_between(rng, *ends)):
            centre = rng.random(2) * [width, height]
            half = rng.uniform(*settings.size, 2) * min(width, height) / 2
            mask = np.zeros((height, width), np.uint8)
            if kind == "rectangle":
                cv2.rectangle(mask, _pixel(centre - half), _pixel(centre + half), 1, cv2.FILLED)
            elif kind == "circle":
                cv2.circle(mask, _pixel(centre), round(half[0]), 1, cv2.FILLED)
            else:
                angle = rng.uniform(0, math.pi)
                half = half[0] * np.array([math.cos(angle), math.sin(angle)])
                thickness = whole_between(rng, *settings.thickness)
                cv2.line(mask, _pixel(centre - half), _pixel(centre + half), 1, thickness)
            covered = np.divmod(np.flatnonzero(mask.view(bool)), width)
            opacity, colour = rng.uniform(*settings.opacity), rng.integers(0, 256, 3)
            image[covered] = np.rint(opacity * colour + (1 - opacity) * image[covered])
            if depth is not None:
                depth[covered] = 0


def _pixel(point: Floats) -> tuple[int, int]:
    return round(point[0]), round(point[1])
