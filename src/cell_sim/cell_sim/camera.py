"""The cell's camera, fixed or on the wrist: a lens and a sensor in front of the renderer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics, View
from cell_core.config import CellConfig
from cell_core.parts import Part
from cell_geometry.kinematics import Kinematics
from cell_sim.renderer import Renderer, to_image
from cell_sim.scenes import Sensor
from cell_sim.state import State

ARM_DETAIL = 0.01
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
    """Metres along the optical axis at each pixel of the image; 0 where nothing is seen."""


class Camera:
    def __init__(self, config: CellConfig, parts: Mapping[str, Part]) -> None:
        lens = replace(config.camera.nominal, distortion=config.simulation.distortion)
        self.intrinsics = lens
        self._kinematics = Kinematics(config)
        self._renderer = Renderer(config, parts, ARM_DETAIL)

        # The renderer draws an undistorted picture, just large enough to hold all that is seen.
        pixels = np.indices((lens.width, lens.height), np.float32).T
        ideal = lens.rays(pixels)[..., :2] * np.array([lens.fx, lens.fy], np.float32)
        corner = np.floor(ideal.min((0, 1))) - 1.5
        self._sources = np.ascontiguousarray(ideal - corner, np.float32)
        width, height = (self._sources.max((0, 1)) + 3).astype(int).tolist()
        self._canvas = Intrinsics(width, height, lens.fx, lens.fy, *(-corner).tolist())
        radii = np.square(ideal).sum(-1, keepdims=True)
        self._off_axis = radii / radii.max()

    def close(self) -> None:
        self._renderer.close()

    def view(self, joints: Floats) -> View:
        return View(self.intrinsics, self._kinematics.camera_pose(joints))

    def shoot(self, state: State, number: int, depth: bool = False) -> Frame:
        """The frame's number in its scene seeds the noise."""
        canvas = View(self._canvas, self._kinematics.camera_pose(state.joints))
        colour, distances = self._renderer.render(state, canvas)
        random = np.random.default_rng([state.scene.seed, number])
        image = self._expose(self._distort(colour, cv2.INTER_LINEAR), state.scene.sensor, random)
        aligned = self._distort(distances, cv2.INTER_NEAREST) if depth else None
        return Frame(state.time, image, self.intrinsics, state.joints, aligned)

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
