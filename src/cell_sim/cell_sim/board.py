"""The printed calibration board: on the table for a wrist camera, on the tool for a fixed one."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cell_core.arrays import Floats
from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.poses import from_rpy
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.board import Board, camera_matrix

INK, PAPER = 0.07, 0.85
PRINT_SCALE = 0.997
"""An office printer's."""
SLIP = from_rpy((0.006, -0.004, 0.003), (0.03, -0.02, 0.05))
"""Of the held board from where the cell file says that it is."""
HEADING = 1.4
TEXELS_PER_SQUARE = 150
FINE = 4
"""Samples along each side of a pixel."""


@dataclass(frozen=True, eq=False)
class Layer:
    brightness: Floats
    """Already multiplied by the coverage."""
    coverage: Floats
    depth: Floats
    """Infinite where the board is not."""


class PrintedBoard:
    def __init__(self, config: CellConfig) -> None:
        self._config, self._kinematics = config, Kinematics(config)
        board = config.calibration.board
        margin = round(board.margin / board.square * TEXELS_PER_SQUARE)
        white = np.pad(Board(board).pattern(TEXELS_PER_SQUARE), margin, constant_values=255) / 255
        self._texture = np.dstack([INK + (PAPER - INK) * white, np.ones_like(white)]).astype("f4")
        texel = PRINT_SCALE * board.square / TEXELS_PER_SQUARE
        left, top = (1 - np.array(white.shape[::-1])) / 2 * texel
        self._from_texels = np.array([[texel, 0, left], [0, texel, top], [0, 0, 0], [0, 0, 1]])

    def pose(self, joints: Floats) -> Floats:
        config = self._config
        if config.camera.mount == "fixed":
            return np.asarray(
                self._kinematics.tool_pose(joints) @ config.calibration.held.matrix @ SLIP
            )
        region, top = config.pick_region, config.table.height + config.calibration.board.thickness
        return from_rpy((sum(region.x) / 2, sum(region.y) / 2, top), (math.pi, 0, HEADING))

    def draw(self, view: View, joints: Floats) -> Layer:
        """For a view without distortion."""
        lens, pose = view.intrinsics, view.camera_from_world @ self.pose(joints)
        to_pixels = camera_matrix(lens) @ (pose @ self._from_texels)[:3]
        magnify = np.array([[FINE, 0, (FINE - 1) / 2], [0, FINE, (FINE - 1) / 2], [0, 0, 1]])
        size = lens.width, lens.height
        fine = cv2.warpPerspective(
            self._texture, magnify @ to_pixels, (FINE * lens.width, FINE * lens.height)
        )
        brightness, coverage = cv2.split(cv2.resize(fine, size, interpolation=cv2.INTER_AREA))
        if pose[:3, 2] @ pose[:3, 3] < 0:  # Seen from behind.
            brightness = PAPER * coverage

        across, down, constant = np.linalg.inv(to_pixels)[2]
        nearness = (
            across * np.arange(lens.width) + down * np.arange(lens.height)[:, None] + constant
        )
        shown = (coverage > 0) & (nearness > 0)
        depth = np.where(shown, 1 / np.maximum(nearness, 1e-9), np.inf).astype(np.float32)
        return Layer(brightness * shown, coverage * shown, depth)
