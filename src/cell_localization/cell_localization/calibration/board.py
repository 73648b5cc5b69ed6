"""The ChArUco board: its pattern, its points, and finding it in an image."""

from dataclasses import dataclass

import cv2
import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics
from cell_core.config.calibration import BoardConfig
from cell_core.errors import UserError
from cell_localization.calibration.rigid import from_vector

DICTIONARIES = {name: getattr(cv2.aruco, name) for name in dir(cv2.aruco) if name[:5] == "DICT_"}
MIN_CORNERS = 8
STRAY = 0.15
"""A corner further than this share of a square from where the others put it is misread."""
MARKS = 6
"""The numbered points on the pattern's outline, which the tool touches."""


def camera_matrix(lens: Intrinsics) -> Floats:
    return np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]], float)


@dataclass(frozen=True, eq=False)
class Corners:
    """Those that one image shows."""

    points: Floats
    """(n, 3) in the board's frame."""
    pixels: Floats

    @property
    def fix_a_pose(self) -> bool:
        """Whether there are enough, and not just one line and a few beside it."""
        longest = max(
            np.unique(axis, return_counts=True)[1].max(initial=0) for axis in self.points.T[:2]
        )
        return len(self.points) >= max(MIN_CORNERS, int(longest) + 3)

    def camera_from_board(self, lens: Intrinsics) -> Floats:
        rays = np.ascontiguousarray(lens.rays(self.pixels)[:, :2])
        ideal = np.eye(3), np.zeros(5)
        _, turn, shift = cv2.solvePnP(self.points, rays, *ideal, flags=cv2.SOLVEPNP_SQPNP)
        turn, shift = cv2.solvePnPRefineLM(self.points, rays, *ideal, turn, shift)
        return from_vector(np.append(shift, turn))


class Board:
    def __init__(self, config: BoardConfig) -> None:
        self.config = config
        if config.dictionary not in DICTIONARIES:
            raise UserError(
                f"There is no marker dictionary '{config.dictionary}'. "
                f"Choose from {', '.join(DICTIONARIES)}."
            )
        self._dictionary = cv2.aruco.getPredefinedDictionary(DICTIONARIES[config.dictionary])
        if config.columns * config.rows // 2 > len(self._dictionary.bytesList):
            raise UserError(
                f"{config.dictionary} has too few markers for {config.columns} x {config.rows} "
                "squares. Choose a larger dictionary."
            )
        self._half = np.array([config.columns, config.rows, 0]) * config.square / 2

    @property
    def marks(self) -> Floats:
        """Clockwise from the top left. Two lie off centre, so that no mirror image fits them."""
        columns, rows = self.config.columns, self.config.rows
        grid = [(0, 0), (columns // 3, 0), (columns, 0), (columns, rows), (columns // 2, rows)]
        squares = np.column_stack([[*grid, (0, rows)], np.zeros(MARKS)])
        return np.asarray(squares * self.config.square - self._half)

    def pattern(self, pixels_per_square: int) -> Image:
        """Grey, with no margin."""
        size = self.config.columns * pixels_per_square, self.config.rows * pixels_per_square
        return np.asarray(self._charuco(legacy=False).generateImage(size), np.uint8)

    def find(self, image: Image) -> Corners | None:
        grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
        # Before version 4.6, OpenCV drew an even number of rows with the colours exchanged.
        for legacy in (False, True) if self.config.rows % 2 == 0 else (False,):
            if corners := self._find(grey, self._charuco(legacy)):
                return corners
        return None

    def _find(self, grey: Image, charuco: cv2.aruco.CharucoBoard) -> Corners | None:
        options = cv2.aruco.CharucoParameters()
        options.tryRefineMarkers = True
        found, numbers, _, _ = cv2.aruco.CharucoDetector(charuco, options).detectBoard(grey)
        if numbers is None:
            return None
        points = np.asarray(charuco.getChessboardCorners(), float)[np.ravel(numbers)] - self._half
        pixels = np.asarray(found, float).reshape(-1, 2)
        if not Corners(points, pixels).fix_a_pose:
            return None
        _, agree = cv2.findHomography(pixels, points[:, :2] / self.config.square, cv2.RANSAC, STRAY)
        kept = np.ravel(agree) > 0
        corners = Corners(points[kept], pixels[kept])
        return corners if corners.fix_a_pose else None

    def _charuco(self, legacy: bool) -> cv2.aruco.CharucoBoard:
        board = self.config
        charuco = cv2.aruco.CharucoBoard(
            (board.columns, board.rows), board.square, board.marker, self._dictionary
        )
        charuco.setLegacyPattern(legacy)
        return charuco
