"""What a camera or a recording gives to the node."""

from dataclasses import dataclass
from typing import Protocol

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics
from cell_core.config import CameraConfig
from cell_core.errors import UserError


@dataclass(frozen=True, eq=False)
class Shot:
    image: Image
    intrinsics: Intrinsics
    taken: float
    """By `time.monotonic`, and no later than the exposure."""
    depth: Floats | None = None
    """Metres at each pixel of the image."""


class Source(Protocol):
    has_depth: bool

    def read(self) -> Shot | None:
        """Blocks until the next frame. None if there is none for now."""

    def close(self) -> None: ...


def assumed_lens(camera: CameraConfig, image: Image, name: str) -> Intrinsics:
    """For an image that comes with no intrinsics: the calibrated ones, or else the nominal."""
    lens = camera.lens.intrinsics if camera.lens else camera.nominal
    height, width = image.shape[:2]
    if (width, height) != (lens.width, lens.height):
        origin, fix = (
            ("calibration", "Calibrate the camera at that size.")
            if camera.lens
            else ("cell file", "Set camera.width, camera.height and camera.focal_length to suit.")
        )
        raise UserError(
            f"{name} is {width} x {height}, but the {origin} is for "
            f"{lens.width} x {lens.height}. {fix}"
        )
    return lens
