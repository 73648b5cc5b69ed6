"""What the cell file says of each part."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from cell_core.config.space import Triple
from cell_core.documents import FileName, Section


class PinnedGrasp(Section):
    """In the frame of a resting pose, as `cell inspect` numbers and draws them."""

    resting_pose: int = Field(ge=0)
    x: float
    y: float
    z: PositiveFloat
    yaw: float


class Faces(Section):
    """The surface that meets all that is given, in the frame of the part's CAD file."""

    facing: Triple | None = None
    """Its outward normal."""
    x: tuple[float, float] | None = None
    y: tuple[float, float] | None = None
    z: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if not (self.facing or self.x or self.y or self.z):
            raise ValueError("give facing, or bounds for x, y or z")
        if self.facing and not any(self.facing):
            raise ValueError("facing must be a direction, such as [0, 0, 1]")
        if any(bounds and bounds[0] > bounds[1] for bounds in (self.x, self.y, self.z)):
            raise ValueError("bounds must be [lower, upper]")
        return self


class PartConfig(Section):
    target: str | None = None
    """The first free target if not given."""
    force: PositiveFloat | None = None
    """Of the grip; the tool's if not given."""
    no_touch: tuple[Faces, ...] = ()
    grasps: tuple[PinnedGrasp, ...] = ()
    policy: FileName = ""
    """Of a block: the folder of the policy that takes it to a flat target."""

    @property
    def states_pins(self) -> bool:
        """Whether `grasps` is given, even as an empty list, and so overrules a bundle's pins."""
        return "grasps" in self.model_fields_set
