"""Pictures of the cell through an ideal lens.

TinyRenderer is too slow to fill a frame several times over. So it draws only the windows that hold
objects, magnified for anti-aliasing, and the flat table is filled in around them.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cell_core.arrays import Floats, Image, Ints
from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.parts import Part
from cell_sim.board import Layer, PrintedBoard
from cell_sim.scenes import Light, Scene
from cell_sim.shadows import FAR_AWAY, Shadows, plane_depth, unproject
from cell_sim.stage import Lamp, Stage, magnified
from cell_sim.state import State
from cell_sim.surfaces import TEXEL, TILE, Surface

FLOOR_COLOUR = (0.76, 0.79, 0.83)
MAX_FINE_PIXELS = 110_000
"""Windows that together hold more pixels than this are magnified only twice."""
ROOM_LIGHT = Lamp(direction=(0.25, -0.15, 1.0), ambient=0.5, diffuse=0.5)
HEADROOM = 2.0
"""The lamp is drawn this much dimmer than it is, so that highlights fit in eight bits."""


@dataclass(frozen=True, eq=False)
class _Backdrop:
    """The empty table, which stays the same while the camera does not move."""

    key: tuple[object, ...]
    colour: Floats
    depth: Floats
    points: tuple[Floats, Floats, Floats]
    gain: Floats
    """Of the uneven light."""
    area: Floats
    """Corners of the part of the table that is in view."""


class Renderer:
    def __init__(
        self, config: CellConfig, parts: Mapping[str, Part], detail: float, finest: int = 3
    ) -> None:
        """`detail` is the stage's. `finest` is the most that a window is magnified."""
        self._config, self._finest = config, finest
        self._stage = Stage(config, parts, detail)
        self._board = PrintedBoard(config) if config.simulation.board else None
        self._backdrop: _Backdrop | None = None

    def close(self) -> None:
        self._stage.close()

    def render(self, state: State, view: View) -> tuple[Floats, Floats]:
        """Colour from 0 to about 1, and depth in metres, 0 where nothing is seen."""
        light = state.scene.light
        backdrop = self._backdrop_for(state.scene, view)
        if self._board:  # The table is cleared for a calibration.
            state = replace(state, poses=(None,) * len(state.poses))
        self._stage.arrange(state)
        shadows = Shadows(self._stage, light, backdrop.area, 1.4 * self._pixel_size(view))
        lit = 1 - light.strength * (1 - shadows.on_table(*backdrop.points)) * (backdrop.depth > 0)
        table = backdrop.colour * lit[..., None]
        ground, hiding = backdrop.depth, None
        if self._board:
            board = self._board.draw(view, state.joints)
            table = _lay_over(table, board, view, light, shadows)
            ground, hiding = np.where(board.coverage > 0.5, board.depth, ground), board.depth
        colour, depth = table.copy(), ground.copy()

        windows = _joined(self._stage.windows(view))
        factor = self._finest if sum(map(_pixels, windows)) <= MAX_FINE_PIXELS else 2
        for window in windows:
            area = np.s_[window[1] : window[3], window[0] : window[2]]
            objects, fine_depth = self._shade(magnified(view, window, factor), light, shadows)
            if hiding is not None:
                hidden = fine_depth > hiding[area].repeat(factor, 0).repeat(factor, 1)
                objects[hidden], fine_depth[hidden] = 0, np.inf
            size = table[area].shape[1::-1]
            objects = np.asarray(cv2.resize(objects, size, interpolation=cv2.INTER_AREA))
            colour[area] = objects[..., :3] + table[area] * (1 - objects[..., 3:])
            centres = fine_depth[factor // 2 :: factor, factor // 2 :: factor]
            depth[area] = np.where(np.isfinite(centres), centres, ground[area])
        return colour * backdrop.gain, depth

    def _shade(self, view: View, light: Light, shadows: Shadows) -> tuple[Floats, Floats]:
        """Red, green, blue and coverage, all 0 where there is no object; and depth."""
        # Scaled so that a level face, like the table, has its own colour.
        key = Lamp(
            tuple(light.direction.tolist()),
            diffuse=(1 - light.gloss) / math.sin(light.elevation) / HEADROOM,
            specular=1.6 * light.gloss / HEADROOM,
        )
        from_lamp, depth = self._stage.draw(view, key)
        from_room, _ = self._stage.draw(view, ROOM_LIGHT)
        covered = np.isfinite(depth)
        x, y, z = unproject(view, np.where(covered, depth, np.float32(1)))
        # The table top is not on the stage, so it would not hide what has fallen off its edge.
        covered &= z > self._config.table.height - 0.002
        lamp = shadows.on_objects(x, y, z) * (HEADROOM * light.strength / 255)
        shaded = np.ones((*depth.shape, 4), np.float32)
        shaded[..., :3] = from_room * np.float32((1 - light.strength) / 255)
        shaded[..., :3] += from_lamp * lamp[..., None]
        shaded[~covered] = 0
        return shaded, np.where(covered, depth, np.inf)

    def _pixel_size(self, view: View) -> float:
        """Roughly, on the table, m."""
        if self._config.wire_loop:  # Its camera looks at what is below, wherever it goes.
            return round(
                float(view.position[2] - self._config.table.height) / view.intrinsics.fx, 4
            )
        middle = [np.mean(self._config.pick_region.x), np.mean(self._config.pick_region.y)]
        return math.dist(view.position, [*middle, self._config.table.height]) / view.intrinsics.fx

    def _backdrop_for(self, scene: Scene, view: View) -> _Backdrop:
        key = (scene.surface, scene.light, view.intrinsics, view.world_from_camera.tobytes())
        if self._backdrop is not None and self._backdrop.key == key:
            return self._backdrop
        table, pixel = self._config.table, self._pixel_size(view)
        depth = plane_depth(view, table.height)
        x, y, z = unproject(view, depth)
        inside = np.minimum.reduce([x - table.x[0], table.x[1] - x, y - table.y[0], table.y[1] - y])
        cover = np.where(depth < FAR_AWAY, np.clip(inside / pixel + 0.5, 0, 1), np.float32(0))
        x, y = np.clip(x, *table.x), np.clip(y, *table.y)

        region = self._config.pick_region
        east, north = x - sum(region.x) / 2, y - sum(region.y) / 2
        top = self._table_top(scene.surface, east, north, pixel)
        colour = FLOOR_COLOUR + (top - FLOOR_COLOUR) * cover[..., None]
        slope = 1 + scene.light.slope[0] * east + scene.light.slope[1] * north
        self._backdrop = _Backdrop(
            key,
            colour.astype(np.float32),
            np.where(cover > 0.5, depth, np.float32(0)),
            (x, y, z),
            slope[..., None] * np.array(scene.light.colour, np.float32),
            np.array(
                [[a, b, table.height] for a in (x.min(), x.max()) for b in (y.min(), y.max())]
            ),
        )
        return self._backdrop

    def _table_top(self, surface: Surface, east: Floats, north: Floats, pixel: float) -> Floats:
        filtered = _filtered(surface, pixel)
        cos, sin = math.cos(surface.heading) / TEXEL, math.sin(surface.heading) / TEXEL
        u, v = cos * east + sin * north + TILE / 2, sin * east - cos * north + TILE / 2
        top = cv2.remap(filtered, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return np.asarray(top, np.float32)


@functools.lru_cache(1)
def _texture(surface: Surface) -> Floats:
    return surface.texture()


@functools.lru_cache(1)
def _filtered(surface: Surface, pixel: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(_texture(surface), (0, 0), 0.4 * pixel / TEXEL))


def to_image(colour: Floats) -> Image:
    image: Image = np.clip(255 * colour + 0.5, 0, 255).astype(np.uint8)
    return image


def _lay_over(table: Floats, board: Layer, view: View, light: Light, shadows: Shadows) -> Floats:
    points = unproject(view, np.where(board.coverage > 0, board.depth, np.float32(1)))
    lit = 1 - light.strength * (1 - shadows.on_objects(*points))
    return table * (1 - board.coverage[..., None]) + (board.brightness * lit)[..., None]


def _joined(windows: Ints) -> list[Ints]:
    """Each window shows all that is in it, so two are joined where that leaves less to draw."""
    planned: list[Ints] = []
    for window in sorted(windows, key=_pixels, reverse=True):
        for index, other in enumerate(planned):
            both = np.append(np.minimum(window, other)[:2], np.maximum(window, other)[2:])
            if _pixels(both) <= _pixels(window) + _pixels(other):
                planned[index] = both
                break
        else:
            planned.append(window)
    return planned


def _pixels(window: Ints) -> int:
    return int((window[2] - window[0]) * (window[3] - window[1]))
