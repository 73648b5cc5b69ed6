"""What is told of a picture to the process that writes a dataset's indexes."""

from dataclasses import dataclass
from typing import Any

SPLITS = ("train", "val")

Box = tuple[float, float, float, float]
"""x, y, width and height, in pixels from the image's corner."""


@dataclass(frozen=True)
class Entry:
    number: int
    split: str
    index: int
    """Within the split."""
    file: str
    width: int
    height: int
    boxes: list[tuple[int, Box]]
    """Each with the index of its part."""
    bop: dict[str, Any]
    """This image's value in each of its BOP scene's files."""
