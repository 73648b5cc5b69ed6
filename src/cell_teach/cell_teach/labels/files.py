"""Finding the files of a data set."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from cell_core.errors import UserError
from cell_core.photos import SUFFIXES, list_files

# Pictures that `read_photo` may not open. They are named, where other stray files are passed over.
OTHER_PICTURES = (".heic", ".heif", ".avif", ".gif", ".jfif", ".jp2", ".mpo", ".dng")
NAMES_SHOWN = 5


def child(folder: Path, name: str) -> Path:
    """Its entry of that name in any letter case, as Windows and macOS would find it."""
    if (folder / name).exists():
        return folder / name
    pattern = "".join(f"[{letter.lower()}{letter.upper()}]" for letter in name)
    return min(folder.glob(pattern), default=folder / name)


def find_photos(folder: Path) -> list[Path]:
    """In it and in every folder below it that is not hidden."""
    paths = _walk(folder)
    if others := [path for path in paths if path.suffix.lower() in OTHER_PICTURES]:
        raise UserError(f"Cannot read {some_of(others)}. Convert to JPEG or PNG, or move away.")
    if not paths:
        raise UserError(f"There are no photos in {folder}. Give a folder of JPEG or PNG files.")
    return paths


def locate(written: str, folders: Sequence[Path]) -> Path | None:
    """What a path in a label file stands for.

    Exports keep the paths of the machine that made them, such as `C:\\data\\images\\1.jpg` or
    `../valid/images`, so the answer is the longest end of the path that one of the folders holds.
    """
    steps = _steps(written)
    candidates = (
        folder.joinpath(*steps[first:]) for first in range(len(steps) or 1) for folder in folders
    )
    try:
        return next((path for path in candidates if path.exists()), None)
    except OSError as error:
        raise UserError(f"Cannot read {error.filename!s:.200}: {error.strerror}.") from error


def is_whole(written: str, found: Path) -> bool:
    """Whether `locate` found it without dropping any of its names."""
    names = tuple(step for step in _steps(written) if step != "..")
    return not names or found.parts[-len(names) :] == names


def some_of(items: Sequence[object]) -> str:
    shown, rest = ", ".join(map(str, items[:NAMES_SHOWN])), len(items) - NAMES_SHOWN
    return f"{shown} and {rest} more" if rest > 0 else shown


def _steps(written: str) -> tuple[str, ...]:
    return PurePosixPath(written.replace("\\", "/")).parts


def _walk(folder: Path) -> list[Path]:
    paths = list_files(folder, (*SUFFIXES, *OTHER_PICTURES))
    for below in sorted(folder.glob("[!.]*/")):
        paths += _walk(below)
    return paths
