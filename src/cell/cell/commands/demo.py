"""`cell demo`: the simulated cell clears its table, over ROS."""

import argparse
import itertools
from pathlib import Path

from cell.bench.judge import seating
from cell.bench.over_ros import ros_rig
from cell.bringup import read_arguments
from cell.commands import Result, progress
from cell.commands._options import add_graph_options
from cell_core.slots import slots_of
from cell_geometry.vantage import vantage_of

OPTIONS = ("parts", "config", "robot", "sim", "planner", "mode", "seed", "gui")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_options(parser, *OPTIONS)
    parser.add_argument(
        "--task",
        choices=("pick", "assembly"),
        default="pick",
        help="assembly inserts parts by learned policies, in the shipped cell file of that name",
    )
    parser.add_argument(
        "--film",
        type=Path,
        metavar="FILE",
        help="a picture (.png, .jpg) or film (.gif, .webp, .mp4) to write or replace. "
        "Default: demo.png, numbered if that is taken.",
    )


def run(arguments: argparse.Namespace) -> Result:
    if arguments.task == "assembly":
        arguments.config = arguments.config or "assembly"
    names = (Path("demo.png" if n == 1 else f"demo-{n}.png") for n in itertools.count(1))
    film = arguments.film or next(name for name in names if not name.exists())
    bringup = read_arguments(film=film, **{name: getattr(arguments, name) for name in OPTIONS})
    config, bundle = bringup.cell, bringup.bundle

    progress("Starting the simulated cell.")
    with ros_rig(bringup) as rig:
        result = rig.remote.clear_table(lambda phase: progress(f"  {phase}"))
        truth = rig.truth().parts
        progress(f"{result.message} Drawing {film}.")

    # Counted from the simulator's state, not from what the cell says that it did.
    pixel, placed = vantage_of(config).metres_per_pixel, 0
    for each in truth:
        slots = [slots_of(config)[done.slot] for done in result.placed if done.part == each.name]
        placed += any(seating(bundle.parts[each.name], each, slot, pixel)[1] for slot in slots)
    return Result(
        f"{placed} of {len(truth)} parts are on their targets, within 2 mm and 2°. See {film}.",
        {"placed": placed, "total": len(truth), "film": str(film.absolute())},
        status=int(placed < len(truth)),
    )
