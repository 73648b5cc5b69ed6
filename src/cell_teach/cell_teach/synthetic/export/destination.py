"""The folder that a dataset is written to. Nothing that is already there is ever touched."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cell_core.errors import UserError
from cell_core.files import writing

UNFINISHED = "unfinished"


def check_destination(out: Path) -> None:
    with writing(out):
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise UserError(f"{out} is not an empty folder. Delete it, or choose another --out.")


@contextmanager
def filling(out: Path) -> Iterator[Path]:
    """A folder to work in, whose contents move up into `out` if all goes well, and else vanish.

    It lies inside `out`, which may be a mount point, and keeps a second run out of it.
    """
    check_destination(out)
    existed, work = out.exists(), out / UNFINISHED
    with writing(out):
        work.mkdir(parents=True)
        try:
            yield work
            for path in sorted(work.iterdir()):
                path.rename(out / path.name)
        finally:
            shutil.rmtree(work)
            if not existed:
                with suppress(OSError):  # It goes only if it is empty.
                    out.rmdir()
