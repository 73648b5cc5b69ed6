"""`cell retreat`: back the tool away along its axis, once a person has confirmed it."""

import argparse

from cell.commands import Result, _operating
from cell.commands._options import between
from cell_core.errors import Code, Failure
from cell_interfaces.srv import Retreat


def add_arguments(parser: argparse.ArgumentParser) -> None:
    default = Retreat.Request().distance * 1000
    parser.add_argument(
        "--mm", type=between(float, 1, 200), default=default, help=f"how far; default: {default:g}"
    )
    _operating.add_yes(parser)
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
            _operating.confirm(shown := proposal())
            # The question may have stood for long, while somebody else moved the arm.
            if proposal() != shown:
                raise Failure(Code.UNCONFIRMED, "The tool has turned since. Ask again.")
        return _operating.done(cell.retreat(distance, confirmed=True))
