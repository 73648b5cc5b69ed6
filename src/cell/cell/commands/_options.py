"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from cell.arguments import ARGUMENTS
from cell_core.errors import UserError
from cell_core.files import destination

MAX_MINUTES = 24 * 60
PICTURES = (".png", ".svg", ".pdf")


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


def add_runs(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--out", type=Path, help=f"holds a folder for each seed; default: {default}"
    )
    parser.add_argument(
        "--seed", nargs="+", type=between(int, 0, 10**6), default=[0], help="one run for each"
    )


def add_arms(parser: argparse.ArgumentParser, source: str, target: str) -> None:
    kinds = "a cell file, or a model such as fr3 or ur5e"
    parser.add_argument(
        "--from", dest="source", required=True, metavar="CELL", help=f"the arm {source}: {kinds}"
    )
    parser.add_argument("--to", required=True, metavar="CELL", help=f"the arm {target}")


def add_table_units(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--degrees", action="store_true", help="a CSV file's angles are degrees")
    parser.add_argument(
        "--rate", type=between(float, 0.01, 5000), metavar="HZ", help="of a CSV file without times"
    )


def add_picture_recipe(parser: argparse.ArgumentParser) -> None:
    # Imported here, so that `cell stop` does not wait for the configuration's models.
    from cell.resources import PICTURE_RECIPES
    from cell_core.recipes import shipped_recipes

    shipped = ", ".join(shipped_recipes(PICTURE_RECIPES))
    parser.add_argument(
        "--recipe", default="default", help=f"of the pictures: a YAML file, or one of {shipped}"
    )
    add_changes(parser, "labels.boxes=eight-point")


def add_minutes(parser: argparse.ArgumentParser, default: int | str) -> None:
    parser.add_argument(
        "--minutes",
        type=between(float, 1, MAX_MINUTES),
        default=default,
        help=f"time for the whole command; default: {default}",
    )


def add_merge(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--merge",
        action="append",
        nargs="+",
        default=[],
        metavar="PART",
        help="score these parts as one class; repeat for each group",
    )


def picture_file(given: Path | None, default: str, *, overwrite: bool) -> Path:
    if given and given.suffix.lower() not in PICTURES:
        raise UserError(f"Cannot draw into {given}. End its name in {', '.join(PICTURES)}.")
    return destination(given, default, overwrite=overwrite)


def between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    """An argparse type for numbers in a range."""

    def number(text: str) -> float:
        value = kind(text)
        if math.isnan(value) or not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return value

    return number
