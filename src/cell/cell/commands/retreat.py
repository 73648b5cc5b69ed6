"""`cell retreat`: back the tool away along its axis, once a person has confirmed it."""

import argparse
import sys

from cell.commands import Result, _operating, progress
from cell.commands._options import between
from cell_core.errors import Code, Failure, UserError
from cell_interfaces.srv import Retreat


def add_arguments(parser: argparse.ArgumentParser) -> None:
    default = Retreat.Request().distance * 1000
    parser.add_argument(
        "--mm", type=between(float, 1, 200), default=default, help=f"how far; default: {default:g}"
    )
    parser.add_argument("--yes", action="store_true", help="move without asking")
    _operating.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Result:
    distance = arguments.mm / 1000
    with _operating.connect(arguments) as cell:

        def proposal() -> str:
            try:
                cell.retreat(distance)
            except Failure as failure:
                if failure.code is not Code.UNCONFIRMED:
                    raise
                return failure.message
            raise Failure(Code.INTERNAL, "The cell retreated without a confirmation.")

        if not arguments.yes:
            _confirm(shown := proposal())
            # The question may have stood for long, while somebody else moved the arm.
            if proposal() != shown:
                raise Failure(Code.UNCONFIRMED, "The tool has turned since. Ask again.")
        return _operating.done(cell.retreat(distance, confirmed=True))


def _confirm(proposal: str) -> None:
    progress(f"{proposal} Type yes to go on.")
    if sys.stdin.readline().strip().lower() != "yes":
        raise UserError("Not confirmed, so the arm has not moved. Type yes, or give --yes.")
