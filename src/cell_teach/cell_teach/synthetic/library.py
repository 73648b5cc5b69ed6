"""The user's own textures, and photos of the empty cell."""

from dataclasses import dataclass
from pathlib import Path

from cell_core.arrays import Image
from cell_core.errors import UserError
from cell_core.photos import SUFFIXES, list_files, read_photo
from cell_teach.rescaling import rescaled
from cell_teach.synthetic.recipe import FolderSettings, SurfaceSettings

# Every process holds all of them, so their number and their longer side are limited.
MAX_TEXTURES, TEXTURE_SIDE = 500, 256
MAX_PHOTOS, PHOTO_SIDE = 100, 960


@dataclass(frozen=True, eq=False)
class Library:
    textures: list[Image]
    photos: list[Image]


def load_library(settings: SurfaceSettings) -> Library:
    textures = _files(settings.textures, MAX_TEXTURES)
    photos = _files(settings.photos, MAX_PHOTOS)
    return Library(
        [_shrunk(path, TEXTURE_SIDE) for path in textures],
        [_shrunk(path, PHOTO_SIDE) for path in photos],
    )


def _files(settings: FolderSettings | None, limit: int) -> list[Path]:
    if settings is None:
        return []
    files = list_files(settings.folder, SUFFIXES)
    if not 1 <= len(files) <= limit:
        raise UserError(
            f"{settings.folder} holds {len(files)} images. Give a folder with 1 to {limit} JPEG or "
            "PNG files directly in it."
        )
    return files


def _shrunk(path: Path, side: int) -> Image:
    photo = read_photo(path)
    return rescaled(photo, min(1.0, side / max(photo.shape[:2])))
