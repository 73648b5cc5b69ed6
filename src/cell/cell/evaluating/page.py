"""The page of an evaluation."""

import math
from dataclasses import dataclass
from pathlib import Path

from cell.evaluating.summary import Figures
from cell.pages import render
from cell_core.arrays import Image
from cell_core.files import write_atomically
from cell_core.photos import read_photo
from cell_teach.rescaling import rescaled

THUMBNAIL_SIZE = (480, 360)


@dataclass(frozen=True, eq=False)
class Thumbnail:
    image: Image
    scale: float
    """Its pixels for one of the photo's."""


def write_page(figures: Figures, path: Path) -> None:
    thumbnails = [_thumbnail(read_photo(Path(each["image"]))) for each in figures["worst"]]
    page = render("evaluation.html", **figures, thumbnails=thumbnails, threshold=threshold_text)
    # A file's name need not be UTF-8.
    write_atomically(path, page.encode(errors="replace"))


def threshold_text(threshold: float) -> str:
    """Rounded down, so that as a --min-score it keeps the box that it came from."""
    return f"{math.floor(threshold * 1e4 + 1e-6) / 1e4:g}"


def _thumbnail(photo: Image) -> Thumbnail:
    height, width = photo.shape[:2]
    scale = min(THUMBNAIL_SIZE[0] / width, THUMBNAIL_SIZE[1] / height)
    return Thumbnail(rescaled(photo, scale), scale)
