"""The `cell` command."""

import argparse
import importlib
import json
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from cell.commands import COMMANDS, Result, printable, progress
from cell.environment import cell_variables
from cell_core.errors import Failure, UserError

ROS_MODULES = ("rclpy", "ament_index_python", "cell_interfaces")
SCRIPT_HELP = "./cell also has setup, env, exec and lock: see docs/installation.md."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{self.prog}: {message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.update(cell_variables())
    # A service manager's request to stop unwinds as Ctrl-C does. Ctrl-C is set too, because a
    # shell starts its background jobs with that ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except UserError as error:
        progress(printable(str(error)))
        return 2
    except ModuleNotFoundError as error:
        if error.name not in ROS_MODULES:
            raise
        progress("This command needs ROS 2 Jazzy. Install it, then run the command through ./cell.")
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _run(argv: list[str]) -> int:
    parser = _Parser(prog="cell", description="Teach and run a robot cell.", epilog=SCRIPT_HELP)
    choices = parser.add_subparsers(metavar="COMMAND", dest="command")
    parsers = {
        name: choices.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in COMMANDS.items()
    }
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv)
        parser.print_help()
        return 0

    command = importlib.import_module(f"cell.commands.{argv[0]}")
    own = parsers[argv[0]]
    own.add_argument("--json", action="store_true", help="print the result as one line of JSON")
    command.add_arguments(own)
    arguments, extra = own.parse_known_args(argv[1:])
    if "extra" in arguments:  # a command asks for unknown arguments by giving this a default
        arguments.extra = extra
    elif extra:
        own.error(f"unknown arguments: {' '.join(extra)}")

    try:
        result: Result | None = command.run(arguments)
    except Failure as failure:
        progress(printable(failure.message))
        if arguments.json:
            print(json.dumps({"success": False, "code": failure.code, "message": failure.message}))
        return 1
    if result is None:
        return 0
    try:
        print(json.dumps(result.data) if arguments.json else printable(result.text), flush=True)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return result.status
