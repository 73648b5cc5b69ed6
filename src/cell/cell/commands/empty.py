"""`cell empty`: declare that a target, or each of them, has been emptied."""

import argparse

from cell.commands import Result, _operating
from cell_ros import topics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", help="every target, if not given")
    _operating.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Result:
    if arguments.target is None:
        return _operating.trigger(arguments, topics.EMPTY_TARGETS)
    with _operating.connect(arguments) as cell:
        return _operating.done(cell.fresh_tray(arguments.target))
