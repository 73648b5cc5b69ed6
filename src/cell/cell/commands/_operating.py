"""What the commands that operate a running cell share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from cell.arguments import read_namespace
from cell.commands import Result
from cell.commands._options import add_graph_options
from cell.remote import RemoteCell, no_cell
from cell_core.errors import Code, Failure
from cell_ros.client import client_node
from cell_ros.lives import watch_started


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_options(parser, "namespace")


@contextmanager
def connect(arguments: argparse.Namespace) -> Iterator[RemoteCell]:
    with client_node(read_namespace(arguments.namespace)) as node:
        started = watch_started(node)
        try:
            yield RemoteCell(node)
        except Failure as failure:
            if failure.code is Code.TIMEOUT and not started:
                raise no_cell(node) from None
            raise


def trigger(arguments: argparse.Namespace, service: str) -> Result:
    with connect(arguments) as cell:
        message = cell.trigger(service)
    return Result(message, {"success": True, "code": 0, "message": message})
