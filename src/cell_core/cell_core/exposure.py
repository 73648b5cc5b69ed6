"""Telling a camera that sees nothing from a table that holds nothing."""

from cell_core.arrays import Image
from cell_core.errors import Code, Failure

# Levels of 255.
BLACK = 8
WHITE = 250


def check_exposure(image: Image) -> None:
    level = image[::8, ::8].mean()
    if not BLACK <= level <= WHITE:
        raise Failure(
            Code.BAD_CAMERA,
            f"The image is almost all {'black' if level < BLACK else 'white'}. "
            "Check the light, the exposure and the lens.",
        )
