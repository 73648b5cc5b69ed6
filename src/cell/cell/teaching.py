"""The course of `cell teach`: analyse, generate, train, rehearse and report, within a set time."""

import hashlib
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cell.analysing import examine_all, part_names
from cell.commands import progress
from cell.rehearsal import rehearse
from cell.report import write_report
from cell.suitability import MAX_SCALE, check_cell
from cell_core.bundle import MANIFEST, load_bundle, write_parts
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_geometry.cad.summary import as_text
from cell_geometry.vantage import Vantage, vantage_of
from cell_teach import jobs
from cell_teach.draft import Draft
from cell_teach.synthetic.framing import check_recipe, check_sizes, recipe_vantage
from cell_teach.synthetic.recipe import DEFAULT_RECIPE, Recipe
from cell_teach.weights import fetch_weights

# Pictures are drawn no wider, whatever the camera: the networks shrink them further anyway.
MAX_PICTURE_WIDTH = 960
# Shares of the whole time. Training takes what is left.
GENERATION_SHARE = 0.1
REHEARSAL_SHARE = 0.07
MAX_REHEARSAL_SECONDS = 120.0
MIN_TRAINING_SECONDS = 20.0
# Export, the last rehearsed pick and the report.
CLOSING_SECONDS = 12.0


@dataclass(frozen=True)
class Order:
    cad: Sequence[Path]
    config: CellConfig
    units: str | None
    minutes: float
    seed: int
    recipe: Recipe = DEFAULT_RECIPE


def teach(order: Order, out: Path, *, overwrite: bool) -> dict[str, Any]:
    """Make the bundle, or finish one that was interrupted, and return its record."""
    try:
        return _teach(order, out, overwrite)
    except (BrokenProcessPool, OSError) as error:
        cause = error if isinstance(error, OSError) else "a worker was killed, perhaps for memory"
        raise UserError(f"Teaching broke off ({cause}). Repeat the command to go on.") from error


def _teach(order: Order, out: Path, overwrite: bool) -> dict[str, Any]:
    config, recipe, total = order.config, order.recipe, order.minutes * 60
    vantage = vantage_of(config).at_most(MAX_PICTURE_WIDTH)
    names = part_names(order.cad)
    check_cell(config, names)
    if recipe.image.channels != "rgb":
        raise UserError("A bundle's networks take colour alone. Set image.channels to rgb.")
    check_recipe(recipe, names)
    draft = Draft(out, _fingerprint(order), overwrite=overwrite)
    if draft.resumed and (draft.bundle / MANIFEST).is_file():
        progress(f"Going on from {draft.seconds / 60:.1f} minutes into an earlier run.")
        parts = list(load_bundle(draft.bundle).parts.values())
    else:
        parts = _analyse(order)
    typical = recipe_vantage(recipe, parts, vantage)
    check_sizes(parts, typical)
    view_width = _taught_width(recipe, parts, vantage)
    weights = fetch_weights()
    draft.open()
    write_parts(draft.bundle, parts, config.tool, {})

    rehearsal_seconds = min(REHEARSAL_SHARE * total, MAX_REHEARSAL_SECONDS)
    with _bar(draft, total) as stage:
        begun = any(draft.checkpoints.iterdir())
        seconds = 0 if begun else GENERATION_SHARE * total
        tick = stage("Drawing pictures")
        pictures = jobs.generate(parts, vantage, recipe, draft, order.seed, seconds, tick)

        seconds = total - draft.seconds - rehearsal_seconds - CLOSING_SECONDS
        if draft.seconds > total or (seconds < MIN_TRAINING_SECONDS and not begun):
            raise UserError(
                f"{draft.seconds / 60:.1f} of the {order.minutes:g} minutes are spent, and too "
                "few are left for training. Repeat the command with more --minutes to go on."
            )
        tick = stage("Training")
        steps = jobs.train_networks(parts, typical, weights, draft, order.seed, seconds, tick)

        tick = stage("Rehearsing")
        deadline = time.monotonic() + rehearsal_seconds
        rehearsal = rehearse(config, load_bundle(draft.bundle), deadline, tick)

    record = {
        "seed": order.seed,
        "minutes": order.minutes,
        "seconds": round(draft.seconds, 1),
        "pictures": pictures,
        "steps": steps,
        "recipe": recipe.model_dump(mode="json"),
        "vantage": asdict(vantage),
        "view_width": view_width,
        "rehearsal": rehearsal.scores,
        "rehearsal_obstacle": rehearsal.obstacle,
    }
    write_report(draft, parts, config.tool, record, rehearsal)
    write_parts(draft.bundle, parts, config.tool, record)
    draft.publish()
    return record


def _fingerprint(order: Order) -> str:
    """Equal for two runs if one can finish the other. The time allowed may differ."""
    try:
        files = [(path.stat().st_size, path.stat().st_mtime_ns) for path in order.cad]
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    recipe = order.recipe.model_dump(mode="json")
    names = part_names(order.cad)
    settings = [names, files, order.config.model_dump(), order.units, order.seed, recipe]
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()


def _analyse(order: Order) -> list[Part]:
    """Every fault in the input, and every pose that cannot be held, is told before training."""
    analyses = examine_all(order.cad, order.config, order.units)
    for analysis in analyses:
        progress(as_text(analysis) + "\n")
    return [analysis.part for analysis in analyses]


def _taught_width(recipe: Recipe, parts: Sequence[Part], cell: Vantage) -> float:
    """Of the widths of table that the pictures show, the nearest to the cell's, m."""
    low, high = (recipe_vantage(recipe, parts, cell, end).view_width for end in (0, 1))
    if not low / MAX_SCALE <= cell.view_width <= high * MAX_SCALE:
        progress(
            f"The recipe shows {low * 1000:.0f} to {high * 1000:.0f} mm of table across, but this "
            f"cell's camera sees {cell.view_width * 1000:.0f} mm, so it will refuse the bundle. "
            "To pick with it, change the recipe's camera.distance."
        )
    return min(max(cell.view_width, low), high)


@contextmanager
def _bar(draft: Draft, total: float) -> Iterator[Callable[[str], Callable[[], None]]]:
    """Gives a function that names a stage and returns the tick to call during it."""
    # A log file gets a line each half minute; a terminal, one line that moves.
    interval = 1 if sys.stderr.isatty() else 30
    layout = "{desc:<17}{percentage:3.0f}%|{bar}|{postfix}"
    with tqdm(total=total, bar_format=layout, mininterval=interval, maxinterval=interval) as bar:

        def tick() -> None:
            draft.note_time()
            spent = min(draft.seconds, total)
            bar.set_postfix_str(f"{tqdm.format_interval(total - spent)} left", refresh=False)
            bar.update(spent - bar.n)

        def stage(name: str) -> Callable[[], None]:
            tick()
            bar.set_description_str(name)
            return tick

        yield stage
