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
        if (out / UNFINISHED).is_dir():
            raise UserError(
                f"{out / UNFINISHED} is from a run that is still going, or was killed. Choose "
                "another --out, or delete that folder once no run is using it."
            )
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise UserError(f"{out} is not an empty folder. Give --out a new or empty one.")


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
        except BaseException:
            shutil.rmtree(work)
            if not existed:
                with suppress(OSError):  # It goes only if it is empty.
                    out.rmdir()
            raise
        _move_up(work)


def _move_up(work: Path) -> None:
    moves = {path: work.with_name(path.name) for path in sorted(work.iterdir())}
    for target in moves.values():
        if target.exists():
            raise UserError(
                f"{target} appeared during the run, and is left as it is. The whole dataset is in "
                f"{work}: move it to where you want it."
            )
    for path, target in moves.items():
        path.rename(target)
    work.rmdir()
