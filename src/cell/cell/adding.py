"""The course of `cell teach --add`: train a bundle on for new parts, and keep it if no worse."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from cell.analysing import part_names
from cell.commands import progress
from cell.revising import Pin, pins, with_pins_of
from cell.stages import checking, draw_and_train, favouring, progress_bar, resumable
from cell.teaching import Order, analyse, begin, closing_seconds, publish, rehearse_draft
from cell_core.bundle import MANIFEST, Bundle, load_bundle
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.limits import check_part_count
from cell_core.parts import Part
from cell_geometry.cad.refit import fit_to_tool
from cell_geometry.suitability import check_bundle, check_cell
from cell_teach.adaptation.album import Album
from cell_teach.adaptation.handing_on import hand_on
from cell_teach.course import Course
from cell_teach.draft import Draft
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.comparison import Comparison, changes
from cell_teach.evaluation.generated import next_seed, taught_with
from cell_teach.stored import check_weights
from cell_teach.synthetic.framing import check_recipe

# A new part is drawn so many times as often as an old one, or more if it takes that to make the
# new ones this share of all.
NEW_WEIGHT = 2.0
NEW_SHARE = 0.4
# Of a part's length: what storing its mesh in single precision may change.
ROUNDING = 1e-5


def add(
    old: Bundle, order: Order, merges: Sequence[Sequence[str]], out: Path, *, overwrite: bool
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """What was done, and the new bundle's record. Without one, nothing has been written to `out`.

    The bundle's recipe and seed take the place of the order's.
    """
    recipe, vantage = taught_with(old)
    order, total = replace(order, recipe=recipe, seed=next_seed(old)), order.minutes * 60
    names = _names(old, order.cad)
    classes = Classes(names, merges)
    check_cell(order.config, names)
    check_recipe(recipe, names)
    check_weights(old)
    if not Album(old.folder, old.parts) and old.record.get("adaptations"):
        progress(f"{old.folder} was adapted but keeps no photos, so what they taught will fade.")
    draft = Draft(out, order.fingerprint(old.folder / MANIFEST), overwrite=overwrite)

    with resumable("Adding"):
        parts = begin(order, draft, vantage, lambda: _merged(old, order))
        new = [part for part in parts if not _same(part, old.parts.get(part.name))]
        new_names = [part.name for part in new]
        fates = _pins(old, new, order.config)
        for pin in fates:
            progress(str(pin))
        with progress_bar(draft, total) as stage:
            with checking(draft):
                tick = stage("Sorting photos")
                photos = draft.once("photos", lambda: hand_on(old, new, draft.bundle, tick))
                stage("Scoring")
                comparison = Comparison(replace(old, parts={p.name: p for p in parts}), classes)
                started = time.monotonic()
                before = comparison.outcomes(old, unknown=new_names)
                spare = time.monotonic() - started + closing_seconds(order)
            odds = NEW_SHARE / (1 - NEW_SHARE) * (len(parts) - len(new)) / len(new)
            favoured = favouring(recipe, new_names, max(NEW_WEIGHT, odds))
            album = Album(draft.bundle, names)
            course = Course(parts, vantage, favoured, order.seed, old, album, new_names)
            work = draw_and_train(course, draft, stage, total, spare)
            stage("Scoring")
            scores = changes(before, comparison.outcomes(load_bundle(draft.bundle)))
            adopted = not any(change.worse for change in scores)
            rehearsal = rehearse_draft(order, draft, stage) if adopted else None

        outcome = {
            "adopted": adopted,
            "added": [name for name in new_names if name not in old.parts],
            "replaced": [name for name in new_names if name in old.parts],
            "scores": [change.as_json() for change in scores],
            "pins": [asdict(pin) for pin in fates],
            "photos": photos,
            "minutes": order.minutes,
            "seconds": round(draft.seconds, 1),
            **work,
        }
        if rehearsal is None:
            draft.discard()
            return outcome, None
        record = old.record | {"additions": [*old.record.get("additions", []), outcome]}
        return outcome, publish(order, draft, parts, record, rehearsal)


def _names(old: Bundle, cad: Sequence[Path]) -> list[str]:
    """Of the bundle to be. The old parts keep their places."""
    given, known = part_names(cad), Classes(old.parts)
    for name in given:
        if (meant := known.part(name)) not in (None, name):
            raise UserError(
                f"'{name}' is spelt nearly as '{meant}' of {old.folder}. Name the file '{meant}' "
                "to replace that part, or something else to add one."
            )
    names = list(dict.fromkeys([*old.parts, *given]))
    check_part_count(len(names), f"With these, {old.folder}")
    return names


def _merged(old: Bundle, order: Order) -> list[Part]:
    """The parts of the bundle to be, all with grasps for this cell's gripper."""
    config, given = order.config, {}
    analysed = {part.name: part for part in analyse(order)}
    # Among the parts to be, since an old revision may stay on under another name.
    planned = old.parts | analysed
    for part in analysed.values():
        twin = next((n for n, each in planned.items() if n != part.name and _same(part, each)), "")
        if _same(part, old.parts.get(part.name)):
            progress(f"'{part.name}' has not changed, and stays as it is.")
        elif twin:
            raise UserError(
                f"{part.source} is the same as the file of '{twin}', so no camera could tell the "
                "two apart. Leave it out."
            )
        elif part.name in old.parts:
            given[part.name] = with_pins_of(old.parts[part.name], part, config)
        else:
            given[part.name] = part
    if not given:
        raise UserError(f"{old.folder} has these parts already. Give a new part or revision.")
    check_bundle(config, replace(old, parts=old.parts | given))

    others = {name: part for name, part in old.parts.items() if name not in given}
    refitted = fit_to_tool(replace(old, parts=others), config).parts
    for pin in _pins(old, list(refitted.values()), config):
        if pin.fate == "fails":
            raise UserError(
                f"This cell's gripper cannot use pin {pin.number} of '{pin.part}' in resting pose "
                f"{pin.resting_pose}, which would be lost. Give the --config that {old.folder} "
                f"was taught with, or set parts.{pin.part}.grasps in the cell file."
            )
    return list((old.parts | refitted | given).values())


def _pins(old: Bundle, parts: Sequence[Part], config: CellConfig) -> list[Pin]:
    known = [part for part in parts if part.name in old.parts]
    return [pin for part in known for pin in pins(old.parts[part.name], part, config)]


def _same(part: Part, other: Part | None) -> bool:
    """The same file may have been read in other units."""
    return (
        other is not None
        and part.sha256 == other.sha256
        and abs(part.mesh.length / other.mesh.length - 1) < ROUNDING
    )
