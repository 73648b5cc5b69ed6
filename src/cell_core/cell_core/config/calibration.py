"""What `cell calibrate` needs to know of a cell."""

import math
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from cell_core.config.space import Pose
from cell_core.documents import Section


class BoardConfig(Section):
    """A ChArUco board. Its frame lies in the middle of its face: x right, y down, z into it."""

    columns: int = Field(default=9, ge=4, le=60)
    rows: int = Field(default=7, ge=4, le=60)
    square: float = Field(default=0.025, ge=0.002, le=0.3)
    marker: PositiveFloat = 0.016
    dictionary: str = "DICT_4X4_50"
    """OpenCV's name."""
    margin: float = Field(default=0.02, ge=0, le=0.3)
    """From the pattern to the edge of the plate."""
    thickness: float = Field(default=0.0, ge=0, le=0.05)
    """Of the plate. Too much would put the table lower than it is."""

    @property
    def size(self) -> tuple[float, float]:
        """Of the plate."""
        border = 2 * self.margin
        return self.columns * self.square + border, self.rows * self.square + border

    @model_validator(mode="after")
    def _marker_fits(self) -> Self:
        if self.marker >= self.square:
            raise ValueError("a marker must be smaller than a square; give both in metres")
        return self


class CalibrationConfig(Section):
    board: BoardConfig = BoardConfig()
    held: Pose = Pose(xyz=(0.0, -0.15, 0.0), rpy=(0.0, 0.0, math.pi))
    """Roughly where the gripper holds the board for a fixed camera, in the tool's frame."""
    views: int = Field(default=36, ge=12, le=200)
    pointer: float = Field(default=0.0, ge=0, le=0.3)
    """How far the tip that touches things reaches beyond the finger tips."""
    max_error: PositiveFloat = 0.002
    """A calibration that would err by more than this at the table is refused."""
