"""Asks for a pick in scenes that hold no taught part. Any move towards a grasp is a failure."""

import itertools
import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

from tqdm import tqdm

from cell.bench.pick import SCENES_PER_SEED
from cell.bench.statistics import wilson_interval
from cell.bringup import Bringup
from cell.in_process import SimulatedCell
from cell_core.errors import Failure
from cell_core.parts import Part
from cell_sim.scenes import make_scene

CAD_PARTS = 3
KINDS = ("empty", "distractors", "other CAD", "distractors", "other CAD")
"""In turn. Scenes of other CAD have the distractors too."""


def measure(
    bringup: Bringup, untaught: Mapping[str, Part], scenes: int, seed: int
) -> dict[str, Any]:
    config = bringup.cell
    cell = SimulatedCell(config, bringup.bundle, bringup.mode, untaught=untaught)
    bare = config.simulation.model_copy(update={"distractors": 0})
    others, world = itertools.cycle(untaught.values()), cell.world
    moved: set[bool] = set()

    def watch() -> None:
        if not config.arm.is_at_view(world.joint_sample().positions):
            moved.add(True)

    world.watchers.append(watch)
    answers: Counter[str] = Counter()
    grasped: Counter[str] = Counter()
    for index in tqdm(range(scenes), unit="scene", disable=None):
        kind, number = KINDS[index % len(KINDS)], seed * SCENES_PER_SEED + index
        parts = list(itertools.islice(others, CAD_PARTS if kind == "other CAD" else 0))
        laid = config.model_copy(update={"simulation": bare}) if kind == "empty" else config
        world.load(make_scene(laid, parts, number))
        cell.motion.reset()
        cell.picker.targets.empty()
        moved.clear()
        try:
            cell.picker.grasp()
            answers["placed"] += 1
        except Failure as failure:
            answers[failure.code.name.lower()] += 1
        if moved:
            grasped[kind] += 1
            tqdm.write(f"Scene {number}, of {kind}: the arm moved.", sys.stderr)
    world.close()
    return {
        "scenes": scenes,
        "grasped": grasped.total(),
        "grasped_interval_95": wilson_interval(grasped.total(), scenes),
        "grasped_by_kind": dict(grasped),
        "answers": dict(answers),
    }
