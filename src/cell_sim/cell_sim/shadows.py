"""Soft shadows from a depth picture taken at the lamp.

TinyRenderer's own shadows are hard, faint and blind to anything under 5 cm.
"""

import itertools

import cv2
import numpy as np

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics, View
from cell_sim.scenes import Light
from cell_sim.stage import Lamp, Stage

LAMP_DISTANCE = 3.0
FAR_AWAY = 100.0
MARGIN = 0.05
"""Around the area that is to be lit, m."""
BIAS = 3.0
"""In the map's pixels. A surface must lie this far behind another to be shaded by it."""
LAYERS = ((0.0, 0.005), (0.012, 0.025), (0.045, 0.07), (0.15, 0.4))
"""From how far off the table each layer starts, and the distance that sets its blur, m."""


def looking_at(position: Floats, target: Floats) -> Floats:
    """The pose of an upright optical frame."""
    ahead = (target - position) / np.linalg.norm(target - position)
    right = np.cross(ahead, [0, 0, 1])
    right /= np.linalg.norm(right)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(ahead, right), ahead, position])
    return pose


def unproject(view: View, depth: Floats) -> tuple[Floats, Floats, Floats]:
    """x, y and z in the world of each pixel of a view without distortion."""
    lens = view.intrinsics
    across = (np.arange(lens.width, dtype=np.float32) - np.float32(lens.cx)) / lens.fx
    down = (np.arange(lens.height, dtype=np.float32)[:, None] - np.float32(lens.cy)) / lens.fy
    x, y, z = (
        (a * across + (b * down + c)) * depth + offset
        for a, b, c, offset in view.world_from_camera[:3].tolist()
    )
    return x, y, z


def plane_depth(view: View, height: float) -> Floats:
    """Of a level plane, at each pixel; FAR_AWAY where the ray never meets it."""
    rise = unproject(view, np.ones(1, np.float32))[2] - float(view.position[2])
    per_metre = rise / (height - float(view.position[2]))
    return 1 / np.maximum(per_metre, 1 / FAR_AWAY)


class Shadows:
    def __init__(self, stage: Stage, light: Light, area: Floats, resolution: float) -> None:
        """For a level area, given by its corners (n, 3). `resolution` is in metres."""
        centre = (area.min(0) + area.max(0)) / 2
        pose = looking_at(centre + LAMP_DISTANCE * light.direction, centre)
        focal = LAMP_DISTANCE / resolution
        reach = np.abs(View(Intrinsics(0, 0, focal, focal, 0, 0), pose).project(area)).max(0)
        width, height = (2 * (reach + MARGIN / resolution)).astype(int).tolist()
        self._view = View(Intrinsics(width, height, focal, focal, width / 2, height / 2), pose)
        self._depth = stage.draw(self._view, Lamp())[1]
        self._bias = BIAS * resolution

        table = plane_depth(self._view, float(centre[2]))
        beyond = [(table - self._depth > start).astype(np.float32) for start, _ in LAYERS]
        layers = [near - far for near, far in itertools.pairwise(beyond)] + beyond[-1:]
        shades = [
            _blur(layer, light.softness * distance / resolution)
            for layer, (_, distance) in zip(layers, LAYERS, strict=True)
        ]
        self._on_table = np.clip(1 - sum(shades), 0, 1)
        self._under_arm = 1 - shades[-1]
        self._last_layer = table - LAYERS[-1][0]

    def on_table(self, x: Floats, y: Floats, z: Floats) -> Floats:
        """The share of the lamp that is seen from points on the table."""
        u, v, _ = self._project(x, y, z)
        return _look_up(self._on_table, u, v, cv2.INTER_LINEAR, outside=1)

    def on_objects(self, x: Floats, y: Floats, z: Floats) -> Floats:
        """Shadows from near by are hard. Those from high above are as soft as on the table."""
        u, v, depth = self._project(x, y, z)
        nearest = _look_up(self._depth, u, v, cv2.INTER_NEAREST, outside=FAR_AWAY)
        hard = np.clip(2 + (nearest - depth) / self._bias, 0, 1)
        high = _look_up(self._last_layer, u, v, cv2.INTER_NEAREST, outside=0)
        soft = _look_up(self._under_arm, u, v, cv2.INTER_LINEAR, outside=1)
        return np.where(depth < high, hard, np.maximum(hard, nearest < high) * soft)

    def _project(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
        lens = self._view.intrinsics
        across, down, depth = (
            a * x + b * y + c * z + d for a, b, c, d in self._view.camera_from_world[:3].tolist()
        )
        depth = np.maximum(depth, 1e-3)
        return across / depth * lens.fx + lens.cx, down / depth * lens.fy + lens.cy, depth


def _look_up(image: Floats, u: Floats, v: Floats, interpolation: int, outside: float) -> Floats:
    return np.asarray(cv2.remap(image, u, v, interpolation, borderValue=outside), np.float32)


def _blur(image: Floats, sigma: float) -> Floats:
    """Two box filters, whose cost does not grow with their size."""
    size = 2 * max(1, round(1.22 * sigma - 0.5)) + 1
    return np.asarray(cv2.blur(cv2.blur(image, (size, size)), (size, size)), np.float32)
