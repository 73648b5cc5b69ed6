"""A pinhole camera with plumb-bob distortion.

The optical frame has x to the right, y down and z ahead. Pixel centres lie at whole coordinates.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.errors import Code, Failure
from cell_core.poses import invert, transform

# Real lenses have their principal point within a few percent of the image's middle. Camera info
# left over from another resolution has it much further out.
MAX_CENTRE_OFFSET = 0.1
UNDISTORT_STEPS = 12
MAX_DEPTH_SKEW = 0.1
"""Seconds. Colour and depth that were taken further apart may show different scenes."""


@dataclass(frozen=True)
class Intrinsics:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0, 0.0)
    """k1, k2, p1, p2, k3."""

    def project(self, points: Floats) -> Floats:
        """Pixels (..., 2) of points (..., 3) in the optical frame."""
        x, y = points[..., 0] / points[..., 2], points[..., 1] / points[..., 2]
        gain, shift_x, shift_y = self._distort(x, y)
        u, v = (x * gain + shift_x) * self.fx + self.cx, (y * gain + shift_y) * self.fy + self.cy
        return np.stack([u, v], -1)

    def rays(self, pixels: Floats) -> Floats:
        """The points (..., 3) at z = 1 in the optical frame that are seen at these pixels."""
        seen_x, seen_y = (pixels[..., 0] - self.cx) / self.fx, (pixels[..., 1] - self.cy) / self.fy
        x, y = seen_x, seen_y
        for _ in range(UNDISTORT_STEPS):
            gain, shift_x, shift_y = self._distort(x, y)
            x, y = (seen_x - shift_x) / gain, (seen_y - shift_y) / gain
        return np.stack([x, y, np.ones_like(x)], -1)

    def check_fits(self, width: int, height: int, origin: str = "camera info") -> None:
        """Refuse intrinsics that cannot belong to an image of this size."""
        fix = "Calibrate the camera at the resolution that it runs at."
        if (width, height) != (self.width, self.height):
            raise Failure(
                Code.BAD_CAMERA,
                f"The image is {width} x {height}, but its {origin} is for "
                f"{self.width} x {self.height}. {fix}",
            )
        offsets = np.abs([self.cx / width - 0.5, self.cy / height - 0.5])
        finite = np.isfinite([self.fx, self.fy, *self.distortion]).all()
        if not (finite and min(self.fx, self.fy) > 0 and offsets.max() <= MAX_CENTRE_OFFSET):
            raise Failure(
                Code.BAD_CAMERA,
                f"The {origin} (fx {self.fx:g}, fy {self.fy:g}, cx {self.cx:g}, cy {self.cy:g}) "
                f"does not fit a {width} x {height} image. {fix}",
            )

    def _distort(self, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        k1, k2, p1, p2, k3 = self.distortion
        xx, yy, xy = x * x, y * y, x * y
        r2 = xx + yy
        gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        return gain, 2 * p1 * xy + p2 * (r2 + 2 * xx), p1 * (r2 + 2 * yy) + 2 * p2 * xy


@dataclass(frozen=True, eq=False)
class View:
    """A camera at one pose in the world."""

    intrinsics: Intrinsics
    world_from_camera: Floats

    @cached_property
    def camera_from_world(self) -> Floats:
        return invert(self.world_from_camera)

    @property
    def position(self) -> Floats:
        return self.world_from_camera[:3, 3]

    def project(self, points: Floats) -> Floats:
        """Pixels of world points."""
        return self.intrinsics.project(transform(self.camera_from_world, points))

    def on_plane(self, pixels: Floats, z: float) -> Floats:
        """The world points at height z that are seen at these pixels."""
        directions = self.intrinsics.rays(pixels) @ self.world_from_camera[:3, :3].T
        drop = z - self.position[2]
        if not (drop * directions[..., 2] > 0).all():
            raise Failure(
                Code.BAD_CAMERA,
                f"The camera does not look at the plane z = {z:g} m. Check camera.pose.",
            )
        points: Floats = self.position + directions * (drop / directions[..., 2:])
        return points


@dataclass(frozen=True, eq=False)
class Shot:
    stamp: float
    image: Image
    view: View
