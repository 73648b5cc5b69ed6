"""One lamp, as cheap effects on the flat picture. Covers are height x width x 3, from 0 to 1."""

import cmath
import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# The most of each effect. Lengths are shares of the picture's side.
SHADOW_DEPTH, SHADOW_REACH, SHADOW_SOFTNESS = 0.6, 0.3, 0.04
SHADING, SHADING_WIDTH = 0.5, 0.03
BLUR = 0.015
DIMMING, SLOPE = 0.4, 0.3
BLOTS = 4
"""Across the picture, of the arm's own soft shadow."""
NEARER = 0.7
"""The size of a shadow on the board, as a share of what casts it."""


class Light:
    def __init__(self, pixels: int, strength: float, rng: np.random.Generator) -> None:
        depth, reach, softness, shading, blur, dimming, slope = strength * rng.random(7)
        self._pixels, self._direction = pixels, rng.uniform(-math.pi, math.pi)
        self._depth, self._shading = np.float32(SHADOW_DEPTH * depth), np.float32(SHADING * shading)
        self._reach, self._softness = SHADOW_REACH * reach, SHADOW_SOFTNESS * softness
        self._blur = BLUR * blur
        across, down = np.meshgrid(*[np.linspace(-1, 1, pixels)] * 2)
        tilt = cmath.rect(SLOPE * slope, rng.uniform(-math.pi, math.pi))
        gain = (1 - DIMMING * dimming) * (1 + tilt.real * across + tilt.imag * down)
        self._gain = np.repeat(gain[..., None], 3, axis=2).astype(np.float32)
        blots = 1 - SHADOW_DEPTH * depth * rng.random((BLOTS, BLOTS, 1), np.float32) ** 3
        self._under_arm = cv2.resize(blots.repeat(3, 2).astype(np.float32), (pixels, pixels))

    def shadow(self, cover: NDArray[Any], heading: float) -> NDArray[Any]:
        """The share of the light that reaches the board."""
        cast = self._moved(cover, self._reach, heading, NEARER)
        return np.asarray(self._under_arm * (1 - self._depth * self._blurred(cast, self._softness)))

    def shading(self, cover: NDArray[Any], heading: float) -> NDArray[Any]:
        """A gain, above 1 on the side that faces the lamp and below 1 on the other."""
        return 1 + self._shading * (0.5 - self._moved(cover, SHADING_WIDTH, heading, 1.0))

    def exposed(self, image: NDArray[Any]) -> NDArray[Any]:
        return self._blurred(image * self._gain, self._blur)

    def _moved(self, cover: NDArray[Any], by: float, heading: float, scale: float) -> NDArray[Any]:
        """Away from the lamp, which stands still while the camera turns."""
        shift = self._pixels * (
            cmath.rect(by, self._direction + heading) + (1 - scale) * (1 + 1j) / 2
        )
        matrix = np.array([[scale, 0, shift.real], [0, scale, shift.imag]])
        return cv2.warpAffine(cover, matrix, (self._pixels, self._pixels))

    def _blurred(self, image: NDArray[Any], by: float) -> NDArray[Any]:
        return cv2.GaussianBlur(image, (0, 0), by * self._pixels) if by else image
