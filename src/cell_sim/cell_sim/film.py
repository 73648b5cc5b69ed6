"""Pictures and films of the cell, as someone standing at the table would see it."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from cell_core.arrays import Image
from cell_core.camera import Intrinsics, View
from cell_core.errors import UserError
from cell_core.files import replacing
from cell_sim.plant import Plant
from cell_sim.renderer import Renderer, to_image
from cell_sim.scenes import Light
from cell_sim.shadows import looking_at
from cell_sim.state import State

PICTURES = (".png", ".jpg")
FILMS = (".gif", ".webp", ".mp4")
PICTURE_WIDTH, FILM_WIDTH = 1200, 640
ASPECT = 1.6
FRAME_PERIOD = 0.08
"""Seconds, both between recorded states and between the frames of a film."""
MAX_STATES = 400
CARRYING_HEIGHTS = (0.07, 0.15)
STUDIO = Light(
    azimuth=-0.2,
    elevation=1.0,
    colour=(1.1, 1.09, 1.07),
    strength=0.45,
    softness=0.05,
    gloss=0.2,
    slope=(0.0, 0.0),
)


class _Viewer:
    def __init__(self, world: Plant, width: int, coarse: bool) -> None:
        config = world.config
        places = [place for target in config.targets.values() for place in target.places]
        places += zip(config.pick_region.x, config.pick_region.y, strict=True)
        middle = (np.min(places, 0) + np.max(places, 0)) / 2
        # Between the work and the arm's base, from the side that the arm faces.
        aim = np.array([*(0.68 * middle), config.table.height + 0.235])
        heading = np.arctan2(middle[1], middle[0]) - 0.95
        offset = np.array([np.cos(heading), np.sin(heading), 0.42]) * 3.3 * np.linalg.norm(middle)
        height, focal = 2 * round(width / ASPECT / 2), 1.16 * width
        lens = Intrinsics(width, height, focal, focal, width / 2, height / 2)
        self._view = View(lens, looking_at(aim + offset, aim))
        pixel = float(np.linalg.norm(offset)) / focal
        detail, finest = (3 * pixel, 2) if coarse else (pixel, 3)
        self._renderer = Renderer(config, world.parts, detail, finest)

    def close(self) -> None:
        self._renderer.close()

    def draw(self, state: State) -> Image:
        well_lit = replace(state, scene=replace(state.scene, light=STUDIO))
        colour, _ = self._renderer.render(well_lit, self._view)
        return to_image(colour)


def overview(world: Plant, state: State | None = None, width: int = PICTURE_WIDTH) -> Image:
    """Of the present moment, unless another is given."""
    with closing(_Viewer(world, width, coarse=False)) as viewer:
        return viewer.draw(state or world.state())


class Film:
    """Notes the world's state whenever anything moves, and draws nothing until it is written."""

    def __init__(self, world: Plant, path: Path) -> None:
        if path.suffix.lower() not in PICTURES + FILMS:
            raise UserError(f"{path} must end in one of {', '.join(PICTURES + FILMS)}.")
        if not path.parent.is_dir():
            raise UserError(f"Cannot write {path}: there is no folder {path.parent}.")
        self._world, self._path = world, path
        self._states = [world.state()]
        self._period = FRAME_PERIOD
        world.watchers.append(self._note)

    def write(self, budget: float = np.inf) -> None:
        """A picture shows a part in the air. A film is sped up to be drawn in `budget` seconds."""
        states = [*self._states, self._world.state()]
        suffix = self._path.suffix.lower()
        with replacing(self._path) as partial:
            if suffix in PICTURES:
                at_work = [state for state in states if self._is_at_work(state)] or states[-1:]
                moment = at_work[len(at_work) * 2 // 5]
                PIL.Image.fromarray(overview(self._world, moment)).save(partial)
            else:
                _save_film(self._draw(states, budget), partial)

    def _note(self) -> None:
        if self._world.joint_sample().stamp - self._states[-1].time >= self._period - 1e-6:
            self._states.append(self._world.state())
            if len(self._states) > MAX_STATES:
                self._states, self._period = self._states[::2], 2 * self._period

    def _is_at_work(self, state: State) -> bool:
        table, parts = self._world.config.table.height, state.poses[: len(state.scene.parts)]
        low, high = CARRYING_HEIGHTS
        return bool(state.scene.wire) or any(
            low < pose[2, 3] - table < high for pose in parts if pose is not None
        )

    def _draw(self, states: Sequence[State], budget: float) -> list[Image]:
        deadline = time.monotonic() + budget
        with closing(_Viewer(self._world, FILM_WIDTH, coarse=True)) as viewer:
            frames, position = [viewer.draw(states[0])], 0.0
            began, stride, last = time.monotonic(), 1.0, len(states) - 1
            while position < last:
                position = min(position + stride, last)
                frames.append(viewer.draw(states[round(position)]))
                now = time.monotonic()
                affordable = (deadline - now) * (len(frames) - 1) / (now - began)
                stride = max(1.0, (last - position) / max(affordable, 1.0))
        return frames


def _save_film(frames: list[Image], path: Path) -> None:
    if path.suffix == ".mp4":
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        video = cv2.VideoWriter(str(path), codec, 1 / FRAME_PERIOD, frames[0].shape[1::-1])
        if not video.isOpened():
            raise OSError("OpenCV cannot make an MP4 file there")
        for frame in frames:
            video.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        video.release()
        return
    pictures = [PIL.Image.fromarray(frame) for frame in frames]
    if path.suffix == ".gif":
        # With one palette, the pixels that do not change are stored once.
        palette = pictures[0].quantize(method=PIL.Image.Quantize.MAXCOVERAGE, kmeans=2)
        pictures = [
            each.quantize(palette=palette, dither=PIL.Image.Dither.NONE) for each in pictures
        ]
    milliseconds = round(1000 * FRAME_PERIOD)
    pictures[0].save(path, save_all=True, append_images=pictures[1:], duration=milliseconds, loop=0)
