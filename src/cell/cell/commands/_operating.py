"""What the commands that operate a running cell share."""

import argparse
from contextlib import AbstractContextManager

from cell import remote
from cell.commands import Result
from cell.commands._options import add_graph_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_options(parser, "namespace")


def add_request_id(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--request-id",
        default="",
        metavar="ID",
        help="a repeated id gets its first answer again, and nothing moves; default: a new one",
    )


def connect(arguments: argparse.Namespace) -> AbstractContextManager[remote.RemoteCell]:
    return remote.connect(arguments.namespace)


def done(message: str) -> Result:
    return Result(message, {"success": True, "code": 0, "message": message})


def trigger(arguments: argparse.Namespace, service: str) -> Result:
    with connect(arguments) as cell:
        return done(cell.trigger(service))
