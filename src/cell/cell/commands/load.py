"""`cell load`: change the running cell over to another bundle."""

import argparse
from pathlib import Path

from cell.commands import Result, _operating


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path, help="a folder on the cell's computer")
    _operating.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Result:
    with _operating.connect(arguments) as cell:
        return _operating.done(cell.load_bundle(arguments.bundle))
