"""The picture from the camera on the tool, with a look that is drawn for each episode.

In the tool's frame the loop's centre is the origin, x points ahead and the wire lies in z = 0.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics, View
from cell_core.poses import from_rpy, planar
from cell_learn.environments.wire_loop.contact import PRONG_OFFSET, PRONG_RADIUS
from cell_learn.environments.wire_loop.settings import Appearance
from cell_learn.environments.wire_loop.wire import LEAD, LENGTH, THICKNESS, Points, Wire

FIELD_OF_VIEW = math.radians(50)
MOUNT = from_rpy((-0.015, 0.0, 0.115), (math.radians(-160), 0.0, -math.pi / 2))
"""The camera in the tool's frame. It looks down and 20° ahead, and ahead is up in its picture."""
SIGHT = 0.2
"""Wire further than this from the loop is out of the picture, and may be behind the camera."""
BOARD_Z = -0.05
LOOP_TOP = 0.02
PLAIN_COLOURS = np.array([(30, 30, 30), (220, 150, 90), (90, 160, 230)], np.float32)
"""Of the board, the wire and the loop."""
MIN_CONTRAST = 90.0
"""The distance in RGB between any two of them."""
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
        focal, centre = pixels / 2 / math.tan(FIELD_OF_VIEW / 2), (pixels - 1) / 2
        shift, turn = spread * rng.uniform(-1, 1, (2, 3))
        knock = from_rpy(list(look.camera_shift * shift), list(look.camera_turn * turn))
        self.view = View(Intrinsics(pixels, pixels, focal, focal, centre, centre), MOUNT @ knock)
        """In the tool's frame."""
        matrix = np.array([[focal, 0, centre], [0, focal, centre], [0, 0, 1]])
        self._projection = matrix @ self.view.camera_from_world[:3]
        self._noise = np.float32(255 * spread * look.noise * rng.random())

        board, metal, loop = _colours(spread * look.colour, rng)
        self._board = _Surface(board, BOARD_Z, spread * look.texture, rng)
        self._metal = _Surface(metal, 0.0, spread * look.texture, rng)
        paint = _Surface(loop, LOOP_TOP, spread * look.texture, rng)
        self._loop = paint.seen(self._projection, self._size)
        self._loop_cover = self._cover(self._loop_outlines())

        self._centres, headings = wire.at(np.arange(-LEAD, LENGTH + LEAD, 0.004))
        self._across = 0.5j * THICKNESS * np.exp(1j * headings)

    def picture(self, pose: Floats) -> Image:
        """With the loop at this x, y and heading on the wire's plane."""
        x, y, heading = pose
        projection = self._projection @ planar(0, 0, 0, -heading) @ planar(-x, -y, 0, 0)
        image = self._board.seen(projection, self._size)
        wire_cover = self._cover(self._wire_outlines(complex(x, y), projection))
        image += wire_cover * (self._metal.seen(projection, self._size) - image)
        image += self._loop_cover * (self._loop - image)
        if self._noise:
            image += self._noise * self._rng.standard_normal(image.shape, np.float32)
        picture: Image = np.rint(image.clip(0, 255)).astype(np.uint8)
        return picture

    def _wire_outlines(self, loop: complex, projection: Floats) -> list[Floats]:
        """The wire is drawn as a flat band, with one outline for each stretch in sight."""
        (near,) = np.nonzero(np.abs(self._centres - loop) < SIGHT)
        outlines = []
        for stretch in np.split(near, np.flatnonzero(np.diff(near) > 1) + 1):
            centres, across = self._centres[stretch], self._across[stretch]
            edge: Points = np.concatenate([centres + across, (centres - across)[::-1]])
            seen = projection[:, :2] @ np.array([edge.real, edge.imag]) + projection[:, 3:]
            outlines.append((seen[:2] / seen[2]).T)
        return outlines

    def _loop_outlines(self) -> list[Floats]:
        """Two prongs through the wire's plane, and the bar that joins them above it."""
        radius, offset = PRONG_RADIUS, PRONG_OFFSET
        bars = [((y, -THICKNESS), (y, LOOP_TOP)) for y in (-offset, offset)]
        bars.append(((-offset, LOOP_TOP), (offset, LOOP_TOP)))
        square = [(x, y) for x in (-radius, radius) for y in (-radius, radius)]
        corners = [[(dx, y + dy, z) for y, z in bar for dx, dy in square] for bar in bars]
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

    def seen(self, projection: Floats, size: tuple[int, int]) -> NDArray[Any]:
        homography = projection @ self._from_texels
        return cv2.warpPerspective(self._tile, homography, size, borderMode=cv2.BORDER_WRAP)


def _colours(variation: float, rng: np.random.Generator) -> Floats:
    while True:
        colours: Floats = PLAIN_COLOURS + variation * (rng.uniform(0, 255, (3, 3)) - PLAIN_COLOURS)
        if np.linalg.norm(colours - np.roll(colours, 1, 0), axis=1).min() >= MIN_CONTRAST:
            return colours
