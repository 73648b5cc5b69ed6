"""The course of `cell teach`: analyse, generate, train, rehearse and report, within a set time."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cell.analysing import examine_all, part_names
from cell.commands import progress
from cell.rehearsal import Rehearsal, rehearse
from cell.report import write_report
from cell.stages import Stage, draw_and_train, progress_bar, resumable
from cell_core.bundle import MANIFEST, load_bundle, write_parts
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_geometry.attachments import bracket_boxes, finger_boxes
from cell_geometry.cad.summary import as_text
from cell_geometry.fixtures import tray_meshes
from cell_geometry.suitability import MAX_SCALE, check_cell
from cell_geometry.vantage import Vantage, vantage_of
from cell_teach.course import Course
from cell_teach.draft import Draft, fingerprint
from cell_teach.synthetic.framing import check_recipe, check_sizes, recipe_vantage
from cell_teach.synthetic.recipe import DEFAULT_RECIPE, Recipe
from cell_teach.weights import fetch_all

# Pictures are drawn no wider, whatever the camera: the networks shrink them further anyway.
MAX_PICTURE_WIDTH = 960
# Of the whole time.
REHEARSAL_SHARE = 0.07
MAX_REHEARSAL_SECONDS = 120.0
# Export, the last rehearsed pick and the report.
CLOSING_SECONDS = 12.0


@dataclass(frozen=True)
class Order:
    cad: Sequence[Path]
    config: CellConfig
    units: str | None
    minutes: float
    seed: int = 0
    recipe: Recipe = DEFAULT_RECIPE

    def fingerprint(self, *others: Path) -> str:
        """`others` are further files on which the result depends."""
        recipe = self.recipe.model_dump(mode="json")
        settings = [part_names(self.cad), self.config.model_dump(), self.units, self.seed, recipe]
        return fingerprint([*self.cad, *others], settings)


def teach(order: Order, out: Path, *, overwrite: bool) -> dict[str, Any]:
    """Make the bundle, or finish one that was interrupted, and return its record."""
    with resumable("Teaching"):
        return _teach(order, out, overwrite)


def _teach(order: Order, out: Path, overwrite: bool) -> dict[str, Any]:
    config, recipe, total = order.config, order.recipe, order.minutes * 60
    vantage = vantage_of(config).at_most(MAX_PICTURE_WIDTH)
    names = part_names(order.cad)
    check_cell(config, names)
    if recipe.image.channels != "rgb":
        raise UserError("A bundle's networks take colour alone. Set image.channels to rgb.")
    check_recipe(recipe, names)
    draft = Draft(out, order.fingerprint(), overwrite=overwrite)
    parts = begin(order, draft, vantage, lambda: analyse(order))
    with progress_bar(draft, total) as stage:
        course = Course(parts, vantage, recipe, order.seed)
        work = draw_and_train(course, draft, stage, total, closing_seconds(order))
        rehearsal = rehearse_draft(order, draft, stage)
    record = {
        "seed": order.seed,
        "minutes": order.minutes,
        "seconds": round(draft.seconds, 1),
        **work,
    }
    return publish(order, draft, parts, record, rehearsal)


def begin(
    order: Order, draft: Draft, vantage: Vantage, find_parts: Callable[[], list[Part]]
) -> list[Part]:
    """Opens the draft with its parts in it. A run that goes on has them already."""
    recipe = order.recipe
    if draft.resumed and (draft.bundle / MANIFEST).is_file():
        progress(f"Going on from {draft.seconds / 60:.1f} minutes into an earlier run.")
        parts = list(load_bundle(draft.bundle).parts.values())
    else:
        parts = find_parts()
    check_sizes(recipe, parts, recipe_vantage(recipe, parts, vantage))
    record = {
        "recipe": recipe.model_dump(mode="json"),
        "vantage": asdict(vantage),
        "view_width": _taught_width(recipe, parts, vantage),
    }
    fetch_all(recipe.detector)
    draft.open()
    write_parts(draft.bundle, parts, order.config.tool, record)
    return parts


def analyse(order: Order) -> list[Part]:
    """Every fault in the input, and every pose that cannot be held, is told before training."""
    _check_hardware(order.config)
    analyses = examine_all(order.cad, order.config, order.units)
    for analysis in analyses:
        progress(as_text(analysis) + "\n")
    return [analysis.part for analysis in analyses]


def closing_seconds(order: Order) -> float:
    """What must be left when training ends."""
    return _rehearsal_seconds(order) + CLOSING_SECONDS


def rehearse_draft(order: Order, draft: Draft, stage: Stage) -> Rehearsal:
    tick = stage("Rehearsing")
    deadline = time.monotonic() + _rehearsal_seconds(order)
    return rehearse(order.config, load_bundle(draft.bundle), deadline, tick)


def publish(
    order: Order, draft: Draft, parts: Sequence[Part], work: dict[str, Any], rehearsal: Rehearsal
) -> dict[str, Any]:
    """Returns the bundle's record, of which `work` says how it was trained."""
    record = {
        **work,
        **load_bundle(draft.bundle).record,
        "rehearsal": rehearsal.scores,
        "rehearsal_obstacle": rehearsal.obstacle,
    }
    write_report(draft, parts, order.config.tool, record, rehearsal)
    write_parts(draft.bundle, parts, order.config.tool, record)
    draft.publish()
    return record


def _check_hardware(config: CellConfig) -> None:
    """Reads the cell file's meshes. Nothing else would read a tray's before the rehearsal."""
    tray_meshes(config)
    finger_boxes(config.tool)
    if config.tool.bracket:
        bracket_boxes(config.tool.bracket)


def _rehearsal_seconds(order: Order) -> float:
    return min(REHEARSAL_SHARE * order.minutes * 60, MAX_REHEARSAL_SECONDS)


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
