"""`cell up`: the graph of the launch file, for machines that have no `launch`."""

import argparse
import time

from cell.commands import Result, progress
from cell.commands._options import add_graph_options
from cell.graph import ARGUMENTS, read_arguments
from cell.supervisor import POLL, supervise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_options(parser, *ARGUMENTS)


def run(arguments: argparse.Namespace) -> Result:
    bringup = read_arguments(**{name: getattr(arguments, name) for name in ARGUMENTS})
    started = time.monotonic()
    with supervise(bringup) as cell:
        try:
            progress(
                f"The cell is ready after {time.monotonic() - started:.1f} s. Ctrl-C stops it."
            )
            while True:
                cell.check()
                time.sleep(POLL)
        except KeyboardInterrupt:
            progress("Stopping the arm, then the cell.")
    statuses = cell.exit_statuses
    faults = [
        f" {name} exited with status {status}." for name, status in statuses.items() if status
    ]
    return Result("The cell has stopped." + "".join(faults), statuses, int(bool(faults)))
