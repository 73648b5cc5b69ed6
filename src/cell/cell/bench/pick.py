"""The pick benchmark: seeded scenes, one request for each part, and a judge."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from cell.bench.judge import PoseError, pose_error
from cell.bench.statistics import percentile, wilson_interval
from cell.in_process import SimulatedCell
from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_core.config import CellConfig
from cell_core.errors import Failure
from cell_core.slots import slots_of
from cell_geometry.vantage import vantage_of
from cell_grasping.picker import Placed
from cell_sim.scenes import make_scene
from cell_sim.state import PartTruth

MAX_PARTS_PER_SCENE = 6
SCENES_PER_SEED = 1000
# Any other object that ends a pick further than this from where it lay was hit. Metres.
MAX_NUDGE = 0.001


@dataclass(frozen=True)
class Table:
    """The simulator's state, once all is still."""

    parts: list[PartTruth]
    distractors: list[Floats]
    collisions: int
    """So far in this scene."""

    def others_than(self, index: int) -> Floats:
        """Positions of every object but one part."""
        poses = [part.world_from_mesh for part in self.parts] + self.distractors
        return np.delete(np.array(poses)[:, :3, 3], index, 0)


class Rig(Protocol):
    """A simulated cell, in this process or behind ROS."""

    def load(self, seed: int, parts: Sequence[str]) -> None:
        """Lay out a scene, with every target empty."""

    def grasp(self, part: str) -> Placed: ...

    def truth(self) -> Table: ...

    def reset(self) -> None: ...


class InProcessRig:
    def __init__(self, cell: SimulatedCell) -> None:
        self._cell, self._world = cell, cell.world
        self.reset = cell.motion.reset

    def load(self, seed: int, parts: Sequence[str]) -> None:
        world = self._world
        world.load(make_scene(world.config, [world.parts[name] for name in parts], seed))
        self._cell.picker.targets.occupants.clear()

    def grasp(self, part: str) -> Placed:
        return self._cell.picker.grasp(part)

    def truth(self) -> Table:
        world = self._world
        world.advance(0.3)
        return Table(world.truth(), world.distractor_poses(), len(world.collisions))


@dataclass(frozen=True)
class Attempt:
    scene: int
    part: str
    resting_pose: int
    failure: str
    """Empty for a success."""
    message: str
    seconds: float
    tries: int
    seen: PoseError
    """Of the pose that perception gave."""
    seated: PoseError
    transfer: float
    """From where the part lay to its target, m."""


def attempts(rig: Rig, config: CellConfig, bundle: Bundle, seed: int) -> Iterator[Attempt]:
    """Without end. The same seed gives the same scenes."""
    names = itertools.cycle(bundle.parts)
    count = min(len(bundle.parts), len(config.targets), MAX_PARTS_PER_SCENE)
    metres_per_pixel = vantage_of(config).metres_per_pixel
    for scene in itertools.count(seed * SCENES_PER_SEED):
        parts = list(itertools.islice(names, count))
        rig.load(scene, parts)
        after = rig.truth()
        for index, name in enumerate(parts):
            earlier, before = after, after.parts[index]
            pose = bundle.parts[name].resting_poses[before.resting_pose]
            placed, failure, message = None, "", ""
            try:
                placed = rig.grasp(name)
            except Failure as refusal:
                failure, message = refusal.code.name.lower(), refusal.message
            after = rig.truth()

            seen, seated, transfer = PoseError(), PoseError(), math.inf
            if placed is None:
                rig.reset()
            else:
                seat = slots_of(config)[placed.target].frame
                seated = pose_error(pose, after.parts[index].world_from_mesh, seat)
                transfer = math.dist(seat[:2, 3], before.world_from_mesh[:2, 3])
                if placed.found.resting_pose == before.resting_pose:
                    seen = pose_error(pose, before.world_from_mesh, placed.found.world_from_rest)
                if not seated.is_seated(pose, metres_per_pixel):
                    failure = "misplaced"
                    message = (
                        f"{seated.distance * 1e3:.1f} mm and {math.degrees(seated.angle):.1f}° off."
                    )
                elif after.collisions > earlier.collisions:
                    failure, message = "collision", "The arm or the gripper hit something."
                elif not np.allclose(
                    after.others_than(index), earlier.others_than(index), 0, MAX_NUDGE, True
                ):
                    failure, message = "collision", "Another object was moved."
            tries, seconds = (placed.tries, placed.seconds) if placed else (0, math.inf)
            yield Attempt(
                scene,
                name,
                before.resting_pose,
                failure,
                message,
                seconds,
                tries,
                seen,
                seated,
                transfer,
            )


def summarise(results: Sequence[Attempt]) -> dict[str, Any]:
    """An attempt that placed nothing counts with an endless error and an endless cycle."""
    good = [each for each in results if not each.failure]
    return {
        "attempts": len(results),
        "successes": len(good),
        "success_interval_95": wilson_interval(len(good), len(results)),
        "first_try_successes": sum(each.tries == 1 for each in good),
        "error_mm_p95": percentile([each.seen.distance * 1000 for each in results], 95),
        "error_deg_p95": percentile([math.degrees(each.seen.angle) for each in results], 95),
        "place_error_mm_p95": percentile([each.seated.distance * 1000 for each in results], 95),
        "place_error_deg_p95": percentile(
            [math.degrees(each.seated.angle) for each in results], 95
        ),
        "cycle_s_median": percentile([each.seconds for each in results], 50),
        "transfer_mm_median": percentile([each.transfer * 1000 for each in results], 50),
        "failures": dict(Counter(each.failure for each in results if each.failure)),
    }
