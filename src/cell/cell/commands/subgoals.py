"""`cell subgoals`: what the top level of a run's hierarchy asks for, and why."""

import argparse
from pathlib import Path

from cell.commands import Result
from cell.commands._options import between, picture_file
from cell_core.files import replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, help="a folder from `cell train`, as runs/NAME/seed-0")
    parser.add_argument("--episode", type=between(int, 0, 10**6), default=0, help="default: 0")
    parser.add_argument("--out", type=Path, help="PNG, SVG or PDF; default: a new subgoals*.png")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


def run(arguments: argparse.Namespace) -> Result:
    out = picture_file(arguments.out, "subgoals.png", overwrite=arguments.overwrite)

    from cell_learn.hierarchy.pictures import subgoal_sheet

    sheet = subgoal_sheet(arguments.run, arguments.episode)
    with replacing(out) as partial:
        sheet.savefig(partial)
    return Result(f"Yellow marks the subgoals that it values most. See {out}.", {"out": str(out)})
