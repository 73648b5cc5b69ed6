"""Where an image has edges that run the way the model's do."""

from dataclasses import dataclass

import cv2
import numpy as np

from cell_core.arrays import Floats, Image

# Grey levels per pixel, over three channels. An edge this faint counts half in a clean image; in a
# noisy or textured one it must also stand out from the median gradient.
FAINT_GRADIENT = 1.5
NOISE_MULTIPLE = 1.5
# An edge counts half when it is turned by about 20 degrees from the model's.
MISALIGNMENT_PENALTY = 8.0


@dataclass(frozen=True, eq=False)
class Crossings:
    """Image edges met along each model point's normal: a row per point, a column per pixel."""

    offsets: Floats
    """From the model point, in pixels."""
    strengths: Floats
    """0 to 1, and 0 where there is no edge."""


class Gradients:
    """Of the part of an image about one box."""

    def __init__(self, image: Image, box: Floats) -> None:
        margin = 12 + 0.1 * (box[2:] - box[:2]).max()
        left, top = np.maximum(box[:2] - margin, 0).astype(int)
        right, bottom = (box[2:] + margin).astype(int)
        patch = image[top:bottom, left:right]
        self._origin = np.array([left, top])
        self._dx = cv2.Sobel(patch, cv2.CV_32F, 1, 0, scale=1 / 8)
        self._dy = cv2.Sobel(patch, cv2.CV_32F, 0, 1, scale=1 / 8)
        typical = float(np.median(_energy(self._dx[::4, ::4]) + _energy(self._dy[::4, ::4])))
        self._floor = FAINT_GRADIENT**2 + NOISE_MULTIPLE**2 * typical

    def crossings(self, pixels: Floats, normals: Floats, reach: int) -> Crossings:
        steps = np.arange(-reach - 1, reach + 2, dtype=np.float32)
        start = (pixels - self._origin).astype(np.float32)
        nx, ny = normals.astype(np.float32).T[:, :, None]
        xs, ys = start[:, :1] + nx * steps, start[:, 1:] + ny * steps
        dx = cv2.remap(self._dx, xs, ys, cv2.INTER_LINEAR)
        dy = cv2.remap(self._dy, xs, ys, cv2.INTER_LINEAR)
        across = _energy(dx * nx[..., None] + dy * ny[..., None])
        along = np.maximum(_energy(dx) + _energy(dy) - across, 0)
        strengths = (across / (across + MISALIGNMENT_PENALTY * along + self._floor))[:, 1:-1]

        # An edge lies at a peak of the gradient; a parabola places it between pixels.
        size = np.sqrt(across)
        before, here, after = size[:, :-2], size[:, 1:-1], size[:, 2:]
        peak = (here > before) & (here >= after)
        shift = (after - before) / np.maximum(4 * here - 2 * (before + after), 1e-6)
        return Crossings(steps[1:-1] + shift * peak, strengths * peak)


def _energy(colours: cv2.typing.MatLike) -> Floats:
    return np.asarray(np.square(colours) @ np.ones(3, np.float32))
