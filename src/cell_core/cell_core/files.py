"""Reading users' files, and writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cell_core.errors import UserError


def expanded(path: str | Path) -> Path:
    """With its `~` replaced. `Path.expanduser` would raise for a user who does not exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_place(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise UserError(
            f"Cannot write {path}. Name a file in a folder that exists, and that you may write to."
        )


def destination(given: Path | None, default: str, *, overwrite: bool) -> Path:
    """Where a result goes. If the user named no file, the default is numbered until it is new."""
    out, number = given or Path(default), 1
    while out.exists() and not overwrite:
        if given:
            raise UserError(f"{out} exists. Add --overwrite, or choose another --out.")
        number += 1
        out = Path(default).with_stem(f"{Path(default).stem}-{number}")
    check_place(out)
    return out.resolve()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from error


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding="utf-8-sig")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file with the same suffix to write to, which takes the place of `path` afterwards."""
    partial = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    with writing(path):
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """It survives a power cut, too."""
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
