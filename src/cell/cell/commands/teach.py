"""`cell teach`: from CAD files to a part bundle."""

import argparse
from pathlib import Path
from typing import Any

from cell.commands import Result
from cell.commands._options import (
    add_graph_options,
    add_merge,
    add_minutes,
    add_picture_recipe,
    between,
)
from cell.resources import PICTURE_RECIPES, config_path
from cell_core.bundle import REPORT, load_bundle
from cell_core.config import load_config
from cell_core.errors import UserError
from cell_geometry.cad.units import METRES_PER_UNIT
from cell_teach.synthetic.recipe import load_recipe

DEFAULT_MINUTES = 20
ADDING_MINUTES = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cad", nargs="+", type=Path, help="a part is named after its file")
    parser.add_argument("--out", required=True, type=Path, help="the bundle to make, a folder")
    parser.add_argument("--units", choices=METRES_PER_UNIT, help="of files that declare none")
    add_minutes(parser, f"{DEFAULT_MINUTES}, or {ADDING_MINUTES} with --add")
    add_graph_options(parser, "config")
    add_picture_recipe(parser)
    parser.add_argument("--seed", type=between(int, 0, 2**31), help="of the pictures; default: 0")
    parser.add_argument(
        "--add", type=Path, metavar="BUNDLE", help="add the parts to this one's, or revise them"
    )
    add_merge(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace an existing bundle")
    # So that `run` can tell what was given.
    parser.set_defaults(minutes=None, recipe=None)


def run(arguments: argparse.Namespace) -> Result:
    if arguments.add:
        return _add(arguments)
    if arguments.merge:
        raise UserError("--merge is for the scores of --add. Give both, or neither.")
    recipe = load_recipe(arguments.recipe or "default", PICTURE_RECIPES, arguments.set)

    from cell.teaching import Order, teach

    config = load_config(config_path(arguments.config))
    out, minutes = arguments.out.resolve(), arguments.minutes or DEFAULT_MINUTES
    order = Order(arguments.cad, config, arguments.units, minutes, arguments.seed or 0, recipe)
    record = teach(order, out, overwrite=arguments.overwrite)
    lines = _ending(record, record["seconds"], out)
    return Result("\n".join(lines), {"bundle": str(out), **record})


def _add(arguments: argparse.Namespace) -> Result:
    if arguments.recipe or arguments.set or arguments.seed is not None:
        raise UserError(
            "--add draws to the bundle's own recipe and seed. Leave out --recipe, --set and "
            "--seed, or teach all the parts together."
        )
    old, config = load_bundle(arguments.add), load_config(config_path(arguments.config))

    from cell.adding import add
    from cell.addition_text import describe
    from cell.teaching import Order

    out = arguments.out.resolve()
    order = Order(arguments.cad, config, arguments.units, arguments.minutes or ADDING_MINUTES)
    outcome, record = add(old, order, arguments.merge, out, overwrite=arguments.overwrite)
    if record is None:
        return Result("\n".join(describe(outcome)), {"bundle": None, **outcome}, 1)
    lines = describe(outcome) + _ending(record, outcome["seconds"], out)
    return Result("\n".join(lines), {"bundle": str(out), **record, **outcome})


def _ending(record: dict[str, Any], seconds: float, out: Path) -> list[str]:
    from cell.rehearsal import as_text

    lines = [f"Taught in {seconds / 60:.1f} minutes. In a simulated rehearsal:"]
    lines += [f"  {as_text(name, scores)}" for name, scores in record["rehearsal"].items()]
    if untried := [name for name in load_bundle(out).parts if name not in record["rehearsal"]]:
        lines.append(f"  Not tried, for want of time or of a job or a target: {', '.join(untried)}")
    if record["rehearsal_obstacle"]:
        lines.append(f"  It could not go on: {record['rehearsal_obstacle']}")
    lines.append(f"Pictures, scores and the reason for each failure: {out / REPORT}")
    return lines
