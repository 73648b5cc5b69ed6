"""What is made for one cell and bolted to its gripper."""

from typing import Self

from pydantic import Field, model_validator

from cell_core.config.space import Pose, Size, Triple
from cell_core.config.targets import Units
from cell_core.documents import FileName, Section


class FingerMeshes(Section):
    """Each is drawn with its pad in the plane x = 0, its material at x > 0, and z from the
    gripper's body to its tip. The right one is mounted half a turn about z from the left."""

    left: FileName = Field(min_length=1)
    right: FileName = Field(min_length=1)
    units: Units | None = None


class Bracket(Pose):
    """A box centred on the pose, or a mesh with its origin there, in the frame of `tool.mount`."""

    xyz: Triple = (0.0, 0.0, 0.0)
    size: Size | None = None
    mesh: FileName = ""
    units: Units | None = None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if bool(self.size) == bool(self.mesh):
            raise ValueError("give either a size or a mesh")
        return self
