"""From the CAD files on a command line to parts, on every core."""

from collections.abc import Sequence
from pathlib import Path

from cell.commands import progress
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.limits import check_part_count
from cell_geometry.cad.analysis import Analysis, examine
from cell_geometry.cad.loading import checked_size
from cell_teach import jobs


def part_names(cad: Sequence[Path]) -> list[str]:
    names = [path.stem for path in cad]
    check_part_count(len(names), "The command")
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"Two files would both give a part called '{name}'. Rename one.")
    return names


def examine_all(
    cad: Sequence[Path], config: CellConfig, units: str | None, *, decompose: bool = True
) -> list[Analysis]:
    # The largest is the likeliest to be refused, and the slowest.
    largest_first = sorted(cad, key=checked_size, reverse=True)
    progress("Analysing the CAD files.")
    with jobs.workers(min(jobs.CORES, len(cad))) as pool:
        running = {
            path: pool.submit(examine, path, config, units, decompose=decompose)
            for path in largest_first
        }
        return jobs.gather([running[path] for path in cad], lambda: None)
