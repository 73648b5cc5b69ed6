"""What the commands that operate a running cell share."""

import argparse
import sys
from contextlib import AbstractContextManager

from cell import remote
from cell.commands import Result, progress
from cell.commands._options import add_graph_options
from cell_core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_options(parser, "namespace")


def add_request_id(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--request-id",
        default="",
        metavar="ID",
        help="a repeated id gets its first answer again, and nothing moves; default: a new one",
    )


def add_yes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="move without asking")


def confirm(proposal: str) -> None:
    progress(f"{proposal} Type yes to go on.")
    if sys.stdin.readline().strip().lower() != "yes":
        raise UserError("Not confirmed, so the arm has not moved. Type yes, or give --yes.")


def connect(arguments: argparse.Namespace) -> AbstractContextManager[remote.RemoteCell]:
    return remote.connect(arguments.namespace)


def done(message: str) -> Result:
    return Result(message, {"success": True, "code": 0, "message": message})


def trigger(arguments: argparse.Namespace, service: str) -> Result:
    with connect(arguments) as cell:
        return done(cell.trigger(service))
