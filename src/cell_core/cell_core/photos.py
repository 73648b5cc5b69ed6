"""Reading image files."""

import io
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from cell_core.arrays import Image
from cell_core.errors import UserError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")


def read_photo(path: Path) -> Image:
    try:
        return decode_photo(path.read_bytes(), str(path))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def decode_photo(encoded: bytes, name: str) -> Image:
    """Upright and in 8-bit RGB, whatever its EXIF rotation, depth and channels."""
    try:
        with PIL.Image.open(io.BytesIO(encoded)) as stored:
            photo = PIL.ImageOps.exif_transpose(stored)
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise UserError(f"{name} is damaged or no image. Save it as JPEG or PNG.") from error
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
    try:
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}.") from error
    wanted = (path for path in paths if path.suffix.lower() in suffixes and not path.is_dir())
    return sorted(wanted, key=lambda path: (_natural(path.stem), path.name))


def _natural(name: str) -> list[int | str]:
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
