"""The pick benchmark: seeded scenes, one request for each part, and a judge."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from cell.bench.judge import PoseError, pose_error, seating
from cell.bench.statistics import percentile, wilson_interval
from cell.in_process import SimulatedCell
from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_core.config import CellConfig
from cell_core.errors import Failure
from cell_geometry.vantage import vantage_of
from cell_grasping.picker import Placed
from cell_sim.orders import scene_orders
from cell_sim.scenes import make_scene
from cell_sim.state import PartTruth

SCENES_PER_SEED = 1000
# Any other object that ends a pick further than this from where it lay was hit. Metres.
MAX_NUDGE = 0.001
ENDLESS = PoseError()


@dataclass(frozen=True)
class Table:
    """The simulator's state, once all is still."""

    parts: list[PartTruth]
    distractors: list[Floats]
    collisions: int
    """So far in this scene."""

    def shift_since(self, earlier: "Table", index: int) -> float:
        """Of one part; endless if it has just left the cell."""
        now, then = (table.parts[index].world_from_mesh[:3, 3] for table in (self, earlier))
        return (
            0.0 if np.isnan(then).any() else float(np.nan_to_num(math.dist(now, then), nan=np.inf))
        )

    def others_than(self, index: int) -> Floats:
        """Positions of every object but one part."""
        poses = [part.world_from_mesh for part in self.parts] + self.distractors
        return np.delete(np.array(poses)[:, :3, 3], index, 0)


class Rig(Protocol):
    """A simulated cell, in this process or behind ROS."""

    def load(self, seed: int, parts: Sequence[str]) -> None:
        """Lay out a scene, with every target empty."""

    def grasp(self, part: str, target: str) -> Placed: ...

    def truth(self) -> Table: ...

    def reset(self) -> None: ...


class InProcessRig:
    def __init__(self, cell: SimulatedCell) -> None:
        self._cell, self._world = cell, cell.world
        self.reset = cell.motion.reset

    def load(self, seed: int, parts: Sequence[str]) -> None:
        world = self._world
        world.load(make_scene(world.config, [world.parts[name] for name in parts], seed))
        self._cell.picker.targets.empty()

    def grasp(self, part: str, target: str) -> Placed:
        return self._cell.picker.grasp(part, target)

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
    seconds: float = math.inf
    tries: int = 0
    regrasps: int = 0
    seen: PoseError = ENDLESS
    """Of the pose that perception gave."""
    seated: PoseError = ENDLESS
    transfer: float = math.inf
    """From where the part lay to its target, m."""


def attempts(rig: Rig, config: CellConfig, bundle: Bundle, seed: int) -> Iterator[Attempt]:
    """Without end. The same seed gives the same scenes."""
    metres_per_pixel = vantage_of(config).metres_per_pixel
    for scene, orders in enumerate(scene_orders(config, bundle.parts), seed * SCENES_PER_SEED):
        rig.load(scene, [name for name, _ in orders])
        after, waiting = rig.truth(), list(range(len(orders)))
        for name, target in orders:
            earlier, placed, failure, message = after, None, "", ""
            try:
                placed = rig.grasp(name, target)
            except Failure as refusal:
                failure, message = refusal.code.name.lower(), refusal.message
            after = rig.truth()
            # The cell chooses among parts of one name. The one that went furthest is judged.
            same = [index for index in waiting if orders[index][0] == name]
            index = max(same, key=partial(after.shift_since, earlier))
            if placed:
                waiting.remove(index)
            part, before = bundle.parts[name], earlier.parts[index]
            attempt = Attempt(scene, name, before.resting_pose, failure, message)
            if placed is None:
                rig.reset()
                yield attempt
                continue

            pose, seen = part.resting_poses[before.resting_pose], PoseError()
            if placed.found.resting_pose == before.resting_pose:
                seen = pose_error(pose, before.world_from_mesh, placed.found.world_from_rest)
            seated, will_do = seating(part, after.parts[index], placed.slot, metres_per_pixel)
            if not will_do:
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
            yield replace(
                attempt,
                failure=failure,
                message=message,
                seconds=placed.seconds,
                tries=placed.tries,
                regrasps=placed.regrasps,
                seen=seen,
                seated=seated,
                transfer=math.dist(placed.seat[:2, 3], before.world_from_mesh[:2, 3]),
            )


def summarise(results: Sequence[Attempt]) -> dict[str, Any]:
    """An attempt that placed nothing counts with an endless error and an endless cycle."""
    good = [each for each in results if not each.failure]
    return {
        "attempts": len(results),
        "successes": len(good),
        "success_interval_95": wilson_interval(len(good), len(results)),
        "first_try_successes": sum(each.tries == 1 for each in good),
        "regrasped_successes": sum(each.regrasps > 0 for each in good),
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
