"""A real camera's lens and sensors, behind any renderer that draws through a pinhole."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics
from cell_core.config import CellConfig
from cell_sim.renderer import to_image
from cell_sim.scenes import Sensor
from cell_sim.state import State
from cell_sim.stereo import read_depth

MAX_BURNT_SHARE = 0.03
READ_NOISE_SHARE = 0.3
"""Of the noise's variance at mid grey. The rest is shot noise, which grows with the light."""


@dataclass(frozen=True, eq=False)
class Frame:
    stamp: float
    image: Image
    intrinsics: Intrinsics
    joints: Floats
    """The arm's, measured at the stamp."""
    depth: Floats | None = None
    """Metres along the optical axis at each pixel of the image; 0 where there is no reading."""


class Optics:
    def __init__(self, config: CellConfig, centred: bool = False) -> None:
        """`centred` is for a renderer whose principal point must be its picture's middle."""
        lens = replace(config.camera.nominal, distortion=config.simulation.distortion)
        self.intrinsics = lens
        pixels = np.indices((lens.width, lens.height), np.float32).T
        ideal = lens.rays(pixels)[..., :2] * np.array([lens.fx, lens.fy], np.float32)
        corner = np.floor(-np.abs(ideal).max((0, 1)) if centred else ideal.min((0, 1))) - 1.5
        self._sources = np.ascontiguousarray(ideal - corner, np.float32)
        size = 1 - 2 * corner if centred else self._sources.max((0, 1)) + 3
        width, height = size.astype(int).tolist()
        self.canvas = Intrinsics(width, height, lens.fx, lens.fy, *(-corner).tolist())
        """What the renderer draws: undistorted, and just large enough to hold all that is seen."""
        radii = np.square(ideal).sum(-1, keepdims=True)
        self._off_axis = radii / radii.max()

    def develop(self, state: State, number: int, colour: Floats, depth: Floats | None) -> Frame:
        """From the canvas: RGB from 0 to about 1, and metres, 0 or infinite where nothing is.

        The frame's number in its scene seeds the noise.
        """
        random = np.random.default_rng([state.scene.seed, number])
        image = self._expose(self._distort(colour, cv2.INTER_LINEAR), state.scene.sensor, random)
        if depth is not None:
            depth = self._distort(np.where(np.isfinite(depth), depth, 0), cv2.INTER_NEAREST)
            depth = read_depth(depth, self.intrinsics.fx, state.scene.seed, random)
        return Frame(state.time, image, self.intrinsics, state.joints, depth)

    def _distort(self, picture: Floats, interpolation: int) -> Floats:
        u, v = cv2.split(self._sources)
        return np.asarray(cv2.remap(picture, u, v, interpolation), np.float32)

    def _expose(self, light: Floats, sensor: Sensor, random: np.random.Generator) -> Image:
        gain = sensor.exposure * (1 - sensor.vignetting * self._off_axis)
        light = np.asarray(cv2.GaussianBlur(light, (0, 0), sensor.blur), np.float32) * gain
        # Automatic exposure: a white table may burn out in places, but not all over.
        light /= max(1.0, float(np.quantile(light[::8, ::8].max(-1), 1 - MAX_BURNT_SHARE)))
        spread = sensor.noise * np.sqrt(READ_NOISE_SHARE + (1 - READ_NOISE_SHARE) * 2 * light)
        return to_image(light + spread / 255 * random.standard_normal(light.shape, np.float32))
