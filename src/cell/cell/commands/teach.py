"""`cell teach`: from CAD files to a part bundle."""

import argparse
from pathlib import Path

from cell.commands import Result
from cell.commands._options import add_graph_options, add_minutes, add_picture_recipe, between
from cell.resources import PICTURE_RECIPES, config_path
from cell_core.bundle import REPORT
from cell_core.config import load_config
from cell_geometry.cad.units import METRES_PER_UNIT
from cell_teach.synthetic.recipe import load_recipe

DEFAULT_MINUTES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cad", nargs="+", type=Path, help="a part is named after its file")
    parser.add_argument("--out", required=True, type=Path, help="the bundle to make, a folder")
    parser.add_argument("--units", choices=METRES_PER_UNIT, help="of files that declare none")
    add_minutes(parser, DEFAULT_MINUTES)
    add_graph_options(parser, "config")
    add_picture_recipe(parser)
    parser.add_argument("--seed", type=between(int, 0, 2**31), default=0, help="of the pictures")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing bundle")


def run(arguments: argparse.Namespace) -> Result:
    recipe = load_recipe(arguments.recipe, PICTURE_RECIPES, arguments.set)

    from cell.teaching import Order, teach

    config = load_config(config_path(arguments.config))
    out = arguments.out.resolve()
    order = Order(arguments.cad, config, arguments.units, arguments.minutes, arguments.seed, recipe)
    record = teach(order, out, overwrite=arguments.overwrite)
    lines = [f"Taught in {record['seconds'] / 60:.1f} minutes. In a simulated rehearsal:"]
    for name, scores in record["rehearsal"].items():
        failures = "".join(f"; {count} {kind}" for kind, count in scores["failures"].items())
        lines.append(f"  {name}: {scores['successes']} of {scores['attempts']} placed{failures}")
    if record["rehearsal_obstacle"]:
        lines.append(f"  It could not go on: {record['rehearsal_obstacle']}")
    lines.append(f"Pictures, scores and the reason for each failure: {out / REPORT}")
    return Result("\n".join(lines), {"bundle": str(out), **record})
