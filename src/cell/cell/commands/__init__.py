"""One module for each command, listed in `COMMANDS` and imported only when it is run.

A module has ``add_arguments(parser)`` and ``run(arguments) -> Result | None``. Progress goes to
standard error, so that standard output holds only the result.
"""

import sys
from dataclasses import dataclass

COMMANDS = {
    "up": "Start the cell, and run it until Ctrl-C.",
    "test": "Run the tests. Further arguments go to pytest.",
}


@dataclass(frozen=True)
class Result:
    text: str
    """For a person."""
    data: object
    """Printed in its place with --json."""
    status: int = 0


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
