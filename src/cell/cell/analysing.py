"""From the CAD files on a command line to parts, on every core."""

from collections.abc import Sequence
from pathlib import Path

from cell.commands import progress
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_geometry.cad.analysis import Analysis, examine
from cell_teach import jobs

MAX_PARTS = 50


def part_names(cad: Sequence[Path]) -> list[str]:
    names = [path.stem for path in cad]
    if len(names) > MAX_PARTS:
        raise UserError(f"Give at most {MAX_PARTS} parts, not {len(names)}.")
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"Two files would both give a part called '{name}'. Rename one.")
    return names


def examine_all(
    cad: Sequence[Path], config: CellConfig, units: str | None, *, decompose: bool = True
) -> list[Analysis]:
    progress("Analysing the CAD files.")
    with jobs.workers(min(jobs.CORES, len(cad))) as pool:
        running = [pool.submit(examine, path, config, units, decompose=decompose) for path in cad]
        return jobs.gather(running, lambda: None)
