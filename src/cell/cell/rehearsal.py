"""A new bundle's first picks, in the simulated cell."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from cell.bench.pick import Attempt, InProcessRig, attempts, summarise
from cell.bench.statistics import percentile
from cell.in_process import SimulatedCell
from cell_core.arrays import Image
from cell_core.bundle import Bundle
from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_core.poses import invert, transform
from cell_core.sightings import Sighting
from cell_core.slots import Slot, slots_of
from cell_geometry.edges import EdgeModel
from cell_geometry.pockets import clearance

# Far from the benchmark's, so that a bundle is not chosen by the scenes that score it.
SEED = 2000
MAX_ATTEMPTS_PER_PART = 25
PICTURES = 4


@dataclass
class Rehearsal:
    attempts: list[Attempt] = field(default_factory=list)
    pictures: list[Image] = field(default_factory=list)
    """What the camera saw, with what perception made of it."""
    obstacle: str = ""
    """Why it could not go on, if it could not."""
    fits: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each part that has a pocket, its clearance and whether that is met."""

    @property
    def scores(self) -> dict[str, dict[str, Any]]:
        names = dict.fromkeys(each.part for each in self.attempts)
        return {
            name: summarise([a for a in self.attempts if a.part == name]) | self.fits.get(name, {})
            for name in names
        }


def rehearse(
    config: CellConfig, bundle: Bundle, deadline: float, tick: Callable[[], None]
) -> Rehearsal:
    """Pick until `deadline`, on the monotonic clock."""
    rehearsal = Rehearsal()
    shown: set[int] = set()

    def keep(image: Image, view: View, sighting: Sighting) -> None:
        if len(shown) < PICTURES and cell.world.scene.seed not in shown:
            shown.add(cell.world.scene.seed)
            rehearsal.pictures.append(
                draw_sighting(bundle, config.table.height, image, view, sighting)
            )

    try:
        cell = SimulatedCell(config, bundle, "high-precision", keep)
        for attempt in attempts(InProcessRig(cell), config, bundle, SEED):
            rehearsal.attempts.append(attempt)
            tick()
            enough = len(rehearsal.attempts) == MAX_ATTEMPTS_PER_PART * len(bundle.parts)
            if enough or time.monotonic() > deadline:
                break
    except UserError as error:
        # Parts that do not fit on this table are no reason to lose the training.
        rehearsal.obstacle = str(error)
    for name, part in bundle.parts.items():
        # A part that did not seat counts with an endless error.
        own = [a for a in rehearsal.attempts if a.part == name]
        own = [each for each in own if each.tries or each.failure == "not_seated"]
        if own and (pockets := [slot for slot in slots_of(config).values() if slot.part == name]):
            rehearsal.fits[name] = _fit(config, part, pockets, own)
    return rehearsal


def as_text(name: str, scores: Mapping[str, Any]) -> str:
    """One part's scores."""
    notes = [f"{name}: {scores['successes']} of {scores['attempts']} placed"]
    if seconds := scores["cycle_s_median"]:
        notes.append(f"median cycle {seconds:.1f} s")
    if "clearance_met" in scores:
        verdict = "met" if scores["clearance_met"] else "NOT met"
        notes.append(f"the pocket's clearance of {scores['clearance_mm']:.2f} mm is {verdict}")
    return "; ".join(notes + [f"{count} {kind}" for kind, count in scores["failures"].items()])


def _fit(
    config: CellConfig, part: Part, pockets: Sequence[Slot], attempts: Sequence[Attempt]
) -> dict[str, Any]:
    """The tightest pocket, against how far perception misplaces the part's outline."""
    room = min(clearance(config, slot, part) for slot in pockets) * 1000
    errors = [each.seen.at_rim(part.resting_poses[each.resting_pose]) * 1000 for each in attempts]
    error = percentile(errors, 95)
    if math.isinf(room):
        return {}
    met = error is not None and error <= room
    return {"clearance_mm": round(room, 3), "rim_error_mm_p95": error, "clearance_met": met}


def draw_sighting(
    bundle: Bundle, table: float, image: Image, view: View, sighting: Sighting
) -> Image:
    """Fitted models in green, and the room kept round unknown objects in orange."""
    picture = image.copy()
    green, orange = (40, 255, 90), (255, 150, 0)
    for found in sighting.parts:
        part = bundle.parts[found.part]
        pose = found.world_from_rest @ part.resting_poses[found.resting_pose].rest_from_mesh
        edges = EdgeModel(part.mesh).seen_from(transform(invert(pose), view.position))
        pixels = np.rint(view.project(transform(pose, edges.points))).astype(int)
        for pixel in pixels.tolist():
            cv2.circle(picture, pixel, 0, green)
        corner = (pixels.min(0) - [0, 4]).tolist()
        cv2.putText(
            picture, found.part, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4, green, 1, cv2.LINE_AA
        )
    for stranger in sighting.strangers:
        corners = np.pad(stranger.footprint, ((0, 0), (0, 1)), constant_values=table)
        cv2.polylines(picture, [np.rint(view.project(corners)).astype(np.int32)], True, orange)
    return picture
