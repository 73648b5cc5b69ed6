"""Reading image files."""

import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL.Image
import PIL.ImageOps

from cell_core.arrays import Image
from cell_core.errors import UserError
from cell_core.files import reading
from cell_core.limits import image_excess

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")

# The limit in `_opened` is lower than Pillow's own, and its refusal gives the size.
PIL.Image.MAX_IMAGE_PIXELS = None


def read_photo(path: Path) -> Image:
    with reading(path), path.open("rb") as file:
        return _decoded(file, str(path))


def decode_photo(encoded: bytes, name: str) -> Image:
    return _decoded(io.BytesIO(encoded), name)


def check_photos(paths: Iterable[Path]) -> None:
    """From their headers alone, so that one that is too large is found before the work begins."""
    for path in paths:
        with reading(path), path.open("rb") as file, _opened(file, str(path)):
            pass


@contextmanager
def _opened(file: BinaryIO, name: str) -> Iterator[PIL.Image.Image]:
    try:
        with PIL.Image.open(file) as stored:
            if excess := image_excess(*stored.size):
                raise UserError(f"{name} {excess}. Scale it down.")
            yield stored
    except (OSError, ValueError, SyntaxError) as error:
        raise UserError(f"{name} is damaged or no image. Save it as JPEG or PNG.") from error


def _decoded(file: BinaryIO, name: str) -> Image:
    """Upright and in 8-bit RGB, whatever its EXIF rotation, depth and channels."""
    with _opened(file, name) as stored:
        photo = PIL.ImageOps.exif_transpose(stored)
    if photo.mode == "F":
        raise UserError(f"{name} holds floating-point pixels. Save it as JPEG or PNG.")
    if photo.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
        photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        paper = PIL.Image.new("RGBA", photo.size, "white")
        photo = PIL.Image.alpha_composite(paper, photo.convert("RGBA"))
    return np.array(photo.convert("RGB"))


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """With 2 before 10. Hidden files, such as the `._` twins that macOS writes, are left out."""
    with reading(folder):
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    wanted = (path for path in paths if path.suffix.lower() in suffixes and not path.is_dir())
    return sorted(wanted, key=lambda path: (_natural(path.stem), path.name))


def _natural(name: str) -> list[int | str]:
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
