"""`cell test`: pytest, on the checkout that this package is linked from."""

import argparse
import os
import sys
from pathlib import Path

from cell_core.errors import UserError

CHECKOUT = Path(__file__).resolve().parents[4]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(extra=[])


def run(arguments: argparse.Namespace) -> None:
    if not (CHECKOUT / "colcon.meta").is_file():
        raise UserError("An installed package has no tests. Run `./cell test` in a clone.")
    # pytest looks for the whole suite only from the root, while paths are the caller's.
    extra = [
        str(Path(argument).absolute()) if _names_tests(argument) else argument
        for argument in arguments.extra
    ]
    os.chdir(CHECKOUT)
    os.execv(sys.executable, [sys.executable, "-m", "pytest", *extra])


def _names_tests(argument: str) -> bool:
    return Path.cwd() != CHECKOUT and os.path.exists(argument.split("::")[0])  # noqa: PTH110
