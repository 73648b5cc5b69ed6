"""The picture from the camera on the tool, with a look that is drawn for each episode.

It is drawn in the loop's frame, which `cell_geometry.steering` defines.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats, Image
from cell_core.camera import View
from cell_core.poses import from_rpy, planar
from cell_geometry.steering import projection, standard_view
from cell_geometry.wires import LEAD, LENGTH, THICKNESS, Points, Wire
from cell_learn.environments.wire_loop.contact import PRONG_OFFSET, PRONG_RADIUS
from cell_learn.environments.wire_loop.light import Light
from cell_learn.environments.wire_loop.palettes import read_palettes
from cell_learn.environments.wire_loop.settings import Appearance

SIGHT = 0.2
"""Wire further than this from the loop is out of the picture, and may be behind the camera."""
BOARD_Z = -0.05
LOOP_TOP = 0.022
STEM_END = (-0.024, 0.0, 0.09)
"""It leans back past the camera, and is out of the picture by here."""
PLAIN_COLOURS = np.array([(30, 30, 30), (220, 150, 90), (90, 160, 230)], np.float32)
"""Of the board, the wire and the loop."""
MIN_CONTRAST = 90.0
"""The distance in RGB between any two of them."""
FAINTEST = np.array([[0], [0.7], [1]])
"""The share of that distance to the board which each may lose."""
MAX_GRAIN = 20.0
"""The deviation of a texture about its colour."""
TEXELS = 32
TEXEL_SIZE = (0.004, 0.03)
SUPERSAMPLING = 4
_FRACTION_BITS = 4


class ToolCamera:
    def __init__(
        self, wire: Wire, pixels: int, look: Appearance, spread: float, rng: np.random.Generator
    ) -> None:
        """`spread` scales every kind of variation in `look`."""
        self._rng, self._size = rng, (pixels, pixels)
        shift, turn = spread * rng.uniform(-1, 1, (2, 3))
        knock = from_rpy(list(look.camera_shift * shift), list(look.camera_turn * turn))
        standard = standard_view(pixels)
        self.view = View(standard.intrinsics, standard.world_from_camera @ knock)
        """In the loop's frame."""
        self._projection = projection(self.view)
        self._noise = np.float32(255 * spread * look.noise * rng.random())
        self._light = Light(pixels, spread * look.light, rng)

        board, metal, loop = _colours(look, spread, rng)
        self._board = _Surface(board, BOARD_Z, spread * look.texture, rng)
        self._metal = _Surface(metal, 0.0, spread * look.texture, rng)
        paint = _Surface(loop, LOOP_TOP, spread * look.texture, rng)
        self._loop = paint.seen(self._projection, self._size)
        self._loop_cover = self._cover(self._loop_outlines())

        self._centres, headings = wire.at(np.arange(-LEAD, LENGTH + LEAD, 0.004))
        self._across = 0.5j * THICKNESS * np.exp(1j * headings)

    def picture(self, pose: Floats) -> Image:
        """With the loop at this x, y and heading on the wire's plane."""
        light, heading = self._light, float(pose[2])
        onto, wire = self._wire_cover(pose)
        image = self._board.seen(onto, self._size)
        image *= light.shadow(np.maximum(wire, self._loop_cover), heading)
        for cover, colour in (
            (wire, self._metal.seen(onto, self._size)),
            (self._loop_cover, self._loop),
        ):
            image += cover * (colour * light.shading(cover, heading) - image)
        image = light.exposed(image)
        if self._noise:
            image += self._noise * self._rng.standard_normal(image.shape, np.float32)
        picture: Image = np.rint(image.clip(0, 255)).astype(np.uint8)
        return picture

    def classes(self, pose: Floats) -> Image:
        """For each pixel: 0 for the board, 1 for the wire, 2 for the loop."""
        wire, loop = self._wire_cover(pose)[1][..., 0], self._loop_cover[..., 0]
        return np.where(loop > 0.5, 2, wire > 0.5).astype(np.uint8)

    def _wire_cover(self, pose: Floats) -> tuple[Floats, NDArray[Any]]:
        """With the projection from the wire's own frame."""
        x, y, heading = pose
        onto = self._projection @ planar(0, 0, 0, -heading) @ planar(-x, -y, 0, 0)
        return onto, self._cover(self._wire_outlines(complex(x, y), onto))

    def _wire_outlines(self, loop: complex, onto: Floats) -> list[Floats]:
        """The wire is drawn as a flat band, with one outline for each stretch in sight."""
        (near,) = np.nonzero(np.abs(self._centres - loop) < SIGHT)
        outlines = []
        for stretch in np.split(near, np.flatnonzero(np.diff(near) > 1) + 1):
            centres, across = self._centres[stretch], self._across[stretch]
            edge: Points = np.concatenate([centres + across, (centres - across)[::-1]])
            seen = onto[:, :2] @ np.array([edge.real, edge.imag]) + onto[:, 3:]
            outlines.append((seen[:2] / seen[2]).T)
        return outlines

    def _loop_outlines(self) -> list[Floats]:
        """Two prongs through the wire's plane, the bar that joins them, and its stem."""
        radius, offset = PRONG_RADIUS, PRONG_OFFSET
        rods: list[tuple[tuple[float, ...], ...]]
        rods = [((0, y, -THICKNESS), (0, y, LOOP_TOP)) for y in (-offset, offset)]
        rods += [((0, -offset, LOOP_TOP), (0, offset, LOOP_TOP)), ((0, 0, LOOP_TOP), STEM_END)]
        square = [(x, y, 0) for x in (-radius, radius) for y in (-radius, radius)]
        corners = [[np.add(end, corner) for end in rod for corner in square] for rod in rods]
        seen = self.view.project(np.array(corners)).astype(np.float32)
        return [np.asarray(cv2.convexHull(each), float)[:, 0] for each in seen]

    def _cover(self, outlines: list[Floats]) -> NDArray[Any]:
        """The share of each pixel that lies within the outlines, as height x width x 3."""
        fine = np.zeros(np.multiply(self._size, SUPERSAMPLING), np.uint8)
        for outline in outlines:
            if len(outline):
                corners = ((outline + 0.5) * SUPERSAMPLING - 0.5) * 2**_FRACTION_BITS
                cv2.fillPoly(fine, [np.rint(corners).astype(np.int32)], 255, shift=_FRACTION_BITS)
        cover = cv2.resize(fine, self._size, interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(cover, cv2.COLOR_GRAY2RGB) * np.float32(1 / 255)


class _Surface:
    """A level plane at height z, with blotches or streaks of a random size and direction."""

    def __init__(self, colour: Floats, z: float, texture: float, rng: np.random.Generator) -> None:
        grain = texture * MAX_GRAIN * rng.random() * rng.standard_normal((TEXELS, TEXELS, 3))
        self._tile = (colour + grain).astype(np.float32)
        width, height = rng.uniform(*TEXEL_SIZE, 2)
        scale = np.array([[width, 0, 0], [0, height, 0], [0, 0, 0], [0, 0, 1]])
        self._from_texels = planar(0, 0, z, rng.uniform(0, math.pi)) @ scale

    def seen(self, onto: Floats, size: tuple[int, int]) -> NDArray[Any]:
        homography = onto @ self._from_texels
        return cv2.warpPerspective(self._tile, homography, size, borderMode=cv2.BORDER_WRAP)


def _colours(look: Appearance, spread: float, rng: np.random.Generator) -> Floats:
    palettes = read_palettes(look.palette.folder) if look.palette else []
    while True:
        drawn = rng.uniform(0, 255, (3, 3))
        drawn += rng.random((3, 1)) ** 2 * (drawn.mean(axis=1, keepdims=True) - drawn)  # greyer
        colours: Floats = PLAIN_COLOURS + spread * look.colour * (drawn - PLAIN_COLOURS)
        if np.linalg.norm(colours - np.roll(colours, 1, 0), axis=1).min() >= MIN_CONTRAST:
            break
    colours += spread * look.faintness * FAINTEST * rng.random((3, 1)) * (colours[0] - colours)
    for kind, pixels in enumerate(palettes):
        colours[kind] = pixels[rng.integers(len(pixels))]
    return colours
