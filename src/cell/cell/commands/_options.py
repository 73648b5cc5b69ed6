"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable

from cell.arguments import ARGUMENTS


def add_graph_options(parser: argparse.ArgumentParser, *names: str) -> None:
    """Some of the launch file's arguments, with their meanings and defaults."""
    for name in names:
        default, meaning = ARGUMENTS[name]
        option = f"--{name.replace('_', '-')}"
        if default == "false":
            parser.add_argument(option, action="store_true", help=meaning)
        else:
            described = meaning + (default and f" Default: {default}.")
            parser.add_argument(option, default=default, help=described)


def add_changes(parser: argparse.ArgumentParser, example: str) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help=f"change a setting of the recipe, as in {example}; may be repeated",
    )


def between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    """An argparse type for numbers in a range."""

    def number(text: str) -> float:
        value = kind(text)
        if math.isnan(value) or not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return value

    return number
