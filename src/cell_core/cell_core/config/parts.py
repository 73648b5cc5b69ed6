"""What the cell file says of each part."""

from pydantic import Field, PositiveFloat

from cell_core.documents import Section


class PinnedGrasp(Section):
    """In the frame of a resting pose, as `cell inspect` numbers and draws them."""

    resting_pose: int = Field(ge=0)
    x: float
    y: float
    z: PositiveFloat
    yaw: float


class PartConfig(Section):
    target: str | None = None
    """The first free target if not given."""
    force: PositiveFloat | None = None
    """Of the grip; the tool's if not given."""
    grasps: tuple[PinnedGrasp, ...] = ()
