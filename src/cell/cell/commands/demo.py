"""`cell demo`: the simulated cell clears its table or plays the wire loop, over ROS."""

import argparse
import itertools
from pathlib import Path

from cell.bench.judge import seating
from cell.bench.over_ros import ros_rig
from cell.bench.wire_loop.over_ros import table
from cell.bringup import Bringup, read_arguments
from cell.commands import Result, progress
from cell.commands._options import add_graph_options
from cell_core.slots import slots_of
from cell_geometry.vantage import vantage_of

OPTIONS = ("task", "parts", "config", "robot", "sim", "planner", "mode", "seed", "gui")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_options(parser, *OPTIONS)
    parser.add_argument(
        "--film",
        type=Path,
        metavar="FILE",
        help="a picture (.png, .jpg) or film (.gif, .webp, .mp4) to write or replace. "
        "Default: demo.png, numbered if that is taken.",
    )


def run(arguments: argparse.Namespace) -> Result:
    names = (Path("demo.png" if n == 1 else f"demo-{n}.png") for n in itertools.count(1))
    film = arguments.film or next(name for name in names if not name.exists())
    bringup = read_arguments(film=film, **{name: getattr(arguments, name) for name in OPTIONS})
    config, bundle = bringup.cell, bringup.bundle

    progress("Starting the simulated cell.")
    if config.wire_loop:
        return _play(bringup, film)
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


def _play(bringup: Bringup, film: Path) -> Result:
    with table(bringup) as rig:
        progress("  playing")
        game = rig.play()
        progress(f"{game.message} Drawing {film}.")
    tally, touch = game.tally, "a touch" if game.touched else "no touch"
    return Result(
        f"The loop covered {tally.progress:.2f} m of wire in {tally.seconds:.0f} s with {touch}, "
        f"and {'reached' if game.won else 'did not reach'} the goal. See {film}.",
        {"success": game.won, "metres": round(tally.progress, 3), "film": str(film.absolute())},
        status=int(not game.won),
    )
