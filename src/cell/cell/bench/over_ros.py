"""The pick benchmark's rig, through the ROS graph."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cell.bench.pick import Table
from cell.bringup import Bringup
from cell.claims import private_domain
from cell.remote import RemoteCell
from cell.supervisor import START_TIMEOUT, RunningCell, supervise
from cell_core.config import CellConfig
from cell_core.sightings import Placement
from cell_core.slots import slots_of
from cell_grasping.picker import Placed
from cell_interfaces.srv import LoadScene
from cell_ros import topics
from cell_ros.answers import succeeded
from cell_ros.calls import Service, wait_until
from cell_ros.conversions import from_pose
from cell_sim.truth import Truth, read_truth

SETTLE_TIMEOUT = 30.0


class RosRig:
    def __init__(self, cell: RunningCell, config: CellConfig, truth: Path) -> None:
        self._cell, self._truth = cell, truth
        self._slots = slots_of(config)
        self.remote = RemoteCell(cell.client)
        self._load = Service(cell.client, LoadScene, topics.LOAD_SCENE)

    def load(self, seed: int, parts: Sequence[str]) -> None:
        self._cell.check()
        succeeded(self._load.call(LoadScene.Request(seed=seed, parts=list(parts)), START_TIMEOUT))
        self.remote.trigger(topics.EMPTY_TARGETS)

    def grasp(self, part: str, target: str) -> Placed:
        placed = self.remote.grasp(part, target)
        # The answer carries no fit score, and the judge reads none.
        found = Placement(placed.part, placed.resting_pose, from_pose(placed.picked_from), math.nan)
        slot, seat = self._slots[placed.slot], from_pose(placed.placed_at)
        return Placed(found, slot, seat, placed.tries, placed.regrasps, placed.seconds)

    def truth(self) -> Table:
        truth = settled_truth(self._truth)
        return Table(truth.parts, truth.distractors, len(truth.collisions))

    def reset(self) -> None:
        self.remote.trigger(topics.RESET)


def settled_truth(path: Path) -> Truth:
    wait_until(lambda: read_truth(path).at_rest, SETTLE_TIMEOUT, "Nothing came to rest.")
    return read_truth(path)


@contextmanager
def judged_cell(bringup: Bringup) -> Iterator[tuple[RunningCell, Path]]:
    """With its truth's file. On a ROS domain of its own, so that no running cell can hear it."""
    with tempfile.TemporaryDirectory() as folder, private_domain():
        truth = Path(folder, "truth.json")
        with supervise(replace(bringup, truth=truth)) as cell:
            yield cell, truth


@contextmanager
def ros_rig(bringup: Bringup) -> Iterator[RosRig]:
    with judged_cell(bringup) as (cell, truth):
        yield RosRig(cell, bringup.cell, truth)
