"""`cell step`: let the phase that waits begin."""

import argparse

from cell.commands import Result, _operating
from cell_ros import topics

add_arguments = _operating.add_arguments


def run(arguments: argparse.Namespace) -> Result:
    return _operating.trigger(arguments, topics.STEP)
