"""The camera: where it is, and its lens."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from cell_core.camera import Intrinsics
from cell_core.config.space import Pose
from cell_core.documents import Section
from cell_core.limits import image_excess


def _check_size(width: int, height: int) -> None:
    if excess := image_excess(width, height):
        raise ValueError(f"the image {excess}; lower width and height")


class Lens(Section):
    """Measured intrinsics, in pixels."""

    width: PositiveInt
    height: PositiveInt
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    distortion: tuple[float, float, float, float, float]
    """k1, k2, p1, p2, k3."""

    @property
    def intrinsics(self) -> Intrinsics:
        return Intrinsics(**dict(self))

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        _check_size(self.width, self.height)
        return self


class CameraConfig(Section):
    mount: Literal["fixed", "wrist"]
    pose: Pose
    """Of the optical frame: in the world if fixed, in the flange's frame if on the wrist."""
    width: PositiveInt = 640
    height: PositiveInt = 480
    focal_length: PositiveFloat = 1000.0
    """Nominal, in pixels, for teaching, simulation and a camera that knows no lens of its own."""
    lens: Lens | None = None
    """Used in place of the driver's camera info. A calibration sets it."""
    serial: Annotated[str, Field(pattern=r"^[0-9A-Za-z]*$")] = ""
    """Which RealSense to use, where several are plugged in."""
    use_depth: bool = True
    """Check the table's height and look for stacked parts, if the camera sends depth."""
    depth_tolerance: Annotated[float, Field(gt=0, le=0.05)] = 0.01
    """How far depth may be out, as a share of the distance."""
    replay_topic: str = ""
    """The colour topic to play from a bag that holds several."""

    @property
    def nominal(self) -> Intrinsics:
        focal, width, height = self.focal_length, self.width, self.height
        return Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        _check_size(self.width, self.height)
        return self
