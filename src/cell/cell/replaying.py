"""Perception and the choice of a grasp, run again on what was kept of a failed pick."""

import json
import tempfile
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from cell.in_process import SimulatedCell
from cell_core.bundle import Bundle
from cell_core.config import CellConfig, read_mode
from cell_core.errors import Failure
from cell_core.evidence import Choice, Evidence
from cell_core.protocols import Arm
from cell_core.sightings import Sighting
from cell_geometry.cad.refit import fit_to_tool
from cell_geometry.suitability import check_bundle
from cell_grasping.scribe import as_choice
from cell_grasping.selection import Selector, Wish, is_the_one
from cell_grasping.solids import Solid
from cell_grasping.targets import Targets


@dataclass(frozen=True)
class Replay:
    sighting: Sighting
    outcome: Choice | Failure


def replay(evidence: Evidence, config: CellConfig, bundle: Bundle) -> Replay:
    """The simulator only lends an arm, which stands at its viewing joints as in any look."""
    check_bundle(config, bundle)
    bundle, look = fit_to_tool(bundle, config), evidence.look
    cell = SimulatedCell(config, bundle, read_mode(evidence.state["mode"]))
    with closing(cell.world):
        sighting = cell.pipeline.see(look.sighting.stamp, look.image, look.view, look.depth)
        try:
            return Replay(sighting, _choose(evidence, sighting, config, bundle, cell.motion))
        except Failure as failure:
            return Replay(sighting, failure)


def _choose(
    evidence: Evidence, sighting: Sighting, config: CellConfig, bundle: Bundle, arm: Arm
) -> Choice:
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(evidence.state["occupancy"], file)
        file.flush()
        targets = Targets(config, Path(file.name))
    then, first = evidence.choice, None
    # The cell may have passed other parts over for reasons that one frame does not show.
    if then:
        spot = Solid("", shapely.Point(then.placement.world_from_rest[:2, 3]), 0, 0)
        first = spot if any(is_the_one(found, spot) for found in sighting.parts) else None
    wish = Wish(_wanted(evidence.state["asked"], config, bundle.parts), set_down=first)
    # Only before its last try does the cell move an ambiguous part for another look.
    last_try = not (then and then.placement.ambiguous)
    return as_choice(Selector(config, bundle.parts, targets, arm).select(sighting, wish, last_try))


def _wanted(asked: dict[str, Any], config: CellConfig, taught: Collection[str]) -> dict[str, str]:
    if job := config.jobs.get(asked.get("job", 0)):
        return job
    return dict.fromkeys([asked["part"]] if asked.get("part") else taught, asked.get("target", ""))
