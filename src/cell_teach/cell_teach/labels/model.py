"""Labelled photos, whatever form they were saved in."""

from dataclasses import dataclass, replace
from pathlib import Path

from cell_core.arrays import Floats, Image
from cell_core.errors import UserError
from cell_core.photos import read_photo

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, from the corner of the upright image."""


@dataclass(frozen=True, eq=False, slots=True)
class Pose:
    resting_pose: int
    angles: Floats
    """Of the resting frame's x axis, from image x towards image y. Symmetric copies may follow."""
    outline: Floats | None = None
    """The part's convex outline in pixels, (n, 2), where that is known."""


@dataclass(frozen=True, eq=False, slots=True)
class Annotation:
    name: str
    box: Box
    crowd: bool = False
    """As in COCO: it need not be found, and what is found in it is not judged."""
    pose: Pose | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """An image in memory, with its boxes in pixels."""

    name: str
    image: Image
    annotations: tuple[Annotation, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Photo:
    path: Path
    annotations: tuple[Annotation, ...] = ()
    size: tuple[int, int] | None = None
    """The width and height that the boxes count pixels of. Without it they run from 0 to 1."""

    def read(self) -> Sample:
        image = read_photo(self.path)
        height, width = image.shape[:2]
        if self.size is None:
            scaled = tuple(_scaled(each, width, height) for each in self.annotations)
            return Sample(str(self.path), image, scaled)
        if self.size != (width, height):
            fix = (
                "The labels ignore its EXIF rotation: remove that tag, or label it upright."
                if self.size == (height, width)
                else "Give the photo that was labelled."
            )
            raise UserError(
                f"{self.path} is {width} x {height}, but its labels are for "
                f"{self.size[0]} x {self.size[1]}. {fix}"
            )
        return Sample(str(self.path), image, self.annotations)


@dataclass(frozen=True)
class LabelSet:
    photos: list[Photo]
    notes: list[str]
    """What was left out or assumed, for the user to read."""


def _scaled(annotation: Annotation, width: int, height: int) -> Annotation:
    left, top, right, bottom = annotation.box
    return replace(annotation, box=(left * width, top * height, right * width, bottom * height))
