"""`cell play`: one game of the wire loop, in a running cell."""

import argparse

from cell.commands import Result, _operating

add_arguments = _operating.add_arguments


def run(arguments: argparse.Namespace) -> Result:
    with _operating.connect(arguments) as cell:
        return _operating.done(cell.play())
