"""`cell follow`: have the running cell play a joint trajectory, once a person has confirmed it."""

import argparse
from pathlib import Path

from cell.commands import Result, _operating
from cell.commands._options import add_table_units
from cell.following import Follower
from cell.retargeting.table import read_table
from cell_core.errors import UserError
from cell_core.files import expanded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trajectory", type=Path, help="a CSV file, as `cell retarget` writes it")
    add_table_units(parser)
    _operating.add_yes(parser)
    _operating.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Result:
    if not (path := expanded(arguments.trajectory)).is_file():
        raise UserError(f"There is no file {path}. Give the result of `cell retarget`.")
    with _operating.connect(arguments) as cell:
        follower = Follower(cell)
        recording = read_table(
            path, follower.config.arm, degrees=arguments.degrees, rate=arguments.rate
        )
        proposal = follower.check(recording)
        if not arguments.yes:
            _operating.confirm(proposal)
        follower.play(recording)
    return _operating.done(f"The arm has followed {path.name} to its end.")
