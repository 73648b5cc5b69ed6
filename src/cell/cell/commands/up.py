"""`cell up`: the graph of the launch file, for machines that have no `launch`."""

import argparse
import signal
import time

from cell.arguments import ARGUMENTS
from cell.bringup import read_arguments
from cell.commands import Result, progress
from cell.commands._options import add_graph_options
from cell.supervisor import POLL, start_cell
from cell_core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_options(parser, *ARGUMENTS)


def run(arguments: argparse.Namespace) -> Result:
    bringup = read_arguments(**{name: getattr(arguments, name) for name in ARGUMENTS})
    if bringup.drivers != "simulated":
        raise UserError(
            "The makers' drivers start through their launch files. "
            "Use `ros2 launch cell bringup.launch.py` with the same arguments."
        )
    started = time.monotonic()
    with start_cell(bringup) as cell:
        try:
            cell.wait_until_ready()
            progress(
                f"The cell is ready after {time.monotonic() - started:.1f} s. Ctrl-C stops it."
            )
            while True:
                cell.check()
                time.sleep(POLL)
        except KeyboardInterrupt:
            progress("Stopping the arm, then the cell.")
    statuses = cell.exit_statuses
    # A node that is still loading has no handler yet, and ends by the signal itself.
    faults = [
        f" {name} exited with status {status}."
        for name, status in statuses.items()
        if status not in (0, -signal.SIGTERM)
    ]
    return Result("The cell has stopped." + "".join(faults), statuses, int(bool(faults)))
