"""Poses, regions and boxes, as the cell file gives them."""

from typing import Self

from pydantic import PositiveFloat, model_validator

from cell_core.arrays import Floats
from cell_core.documents import Section
from cell_core.poses import from_rpy

Triple = tuple[float, float, float]
Size = tuple[PositiveFloat, PositiveFloat, PositiveFloat]


class Pose(Section):
    xyz: Triple
    rpy: Triple = (0.0, 0.0, 0.0)

    @property
    def matrix(self) -> Floats:
        return from_rpy(self.xyz, self.rpy)


class Area(Section):
    """Lower and upper bounds."""

    x: tuple[float, float]
    y: tuple[float, float]

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        for axis, bounds in self:
            if isinstance(bounds, tuple) and bounds[0] >= bounds[1]:
                raise ValueError(f"{axis} must be [lower, upper], not {list(bounds)}")
        return self

    def contains(self, x: float, y: float) -> bool:
        return self.x[0] <= x <= self.x[1] and self.y[0] <= y <= self.y[1]


class Workspace(Area):
    """The tool never leaves this box."""

    z: tuple[float, float]


class Table(Area):
    height: float


class Obstacle(Pose):
    """A box, centred on its pose."""

    size: Size
