"""Finding the pick log, for the commands that read it."""

import argparse
import importlib.util
from pathlib import Path

from cell.arguments import read_namespace
from cell.bringup import default_records
from cell.commands._options import add_graph_options
from cell_core.errors import UserError
from cell_core.files import expanded
from cell_core.pick_log import PickLog
from cell_core.records import Records

LISTENING = 4.0
"""Seconds for which a running cell is awaited, if a stopped one's log is at hand."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--records",
        type=expanded,
        metavar="DIR",
        help="a records folder, or its pick log; default: the running cell's, else a real cell's",
    )
    add_graph_options(parser, "namespace")


def open_log(arguments: argparse.Namespace) -> PickLog:
    given: Path | None = arguments.records
    if given:
        return PickLog(given if given.is_file() else Records(given).log)
    namespace = read_namespace(arguments.namespace)
    kept = Records(default_records(namespace)).log
    if importlib.util.find_spec("rclpy"):
        from cell.remote import FIND_TIMEOUT
        from cell.running import running_records

        if folder := running_records(namespace, LISTENING if kept.is_file() else FIND_TIMEOUT):
            return PickLog(Records(folder).log)
    if not kept.is_file():
        raise UserError(
            f"No cell is running as /{namespace}, and there is no {kept}. Give --records. "
            "A simulated cell keeps its log only if it is started with records:=DIR."
        )
    return PickLog(kept)
