"""Running an insertion policy against the meshes that it was trained on."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import UserError
from cell_core.policies import Policy
from cell_core.poses import invert, planar
from cell_geometry.assembly.task import MAX_STEPS, OBSERVATIONS, STEP, Task, observed, read_task

ASTRAY = 0.004
"""From the nearest offset of a way, m. Its steps are up to 4 mm long."""

Ending = Literal["seated", "collision", "strayed", "timeout"]
Act = Callable[[Floats], Floats]
"""From an offset to an action."""


@dataclass(frozen=True, eq=False)
class Attempt:
    offsets: Floats
    """From the start to the last one that was reached with no contact."""
    ending: Ending


def advance(task: Task, offset: Floats, action: Floats) -> tuple[Floats, Ending | None]:
    """One action. A part that would collide stays where it is."""
    end = offset + STEP * np.clip(action, -1, 1)
    if not task.is_near(end):
        return offset, "strayed"
    if not task.pair.passes(offset, end):
        return offset, "collision"
    return end, "seated" if task.is_seated(end) else None


def attempt(task: Task, act: Act, start: Floats) -> Attempt:
    offsets = [start]
    for _ in range(MAX_STEPS):
        offset, ending = advance(task, offsets[-1], act(offsets[-1]))
        if ending in (None, "seated"):
            offsets.append(offset)
        if ending:
            return Attempt(np.array(offsets), ending)
    return Attempt(np.array(offsets), "timeout")


class Insertion:
    """A folder from `cell assemble`. Poses are of the part's CAD frame, from where it is seated."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.task = folder, read_task(folder)
        self._policy = Policy(folder, OBSERVATIONS)
        x, y, z = self.task.centre
        self._cad_from_task = planar(x, y, z, 0)

    def act(self, offset: Floats) -> Floats:
        return self._policy({"observation": observed(offset)})

    def offset(self, pose: Floats) -> Floats:
        return self.task.pair.offset(invert(self._cad_from_task) @ pose @ self._cad_from_task)

    def poses(self, offsets: Floats) -> Floats:
        local = np.array([self.task.pair.pose(offset) for offset in offsets])
        return np.asarray(self._cad_from_task @ local @ invert(self._cad_from_task))

    def way_in(self, start: Floats) -> Floats | None:
        """The policy's offsets, and then the last fraction of a millimetre to the seat."""
        task = self.task
        found = attempt(task, self.act, start)
        if found.ending != "seated" or not task.pair.is_clear(start):
            return None
        if task.pair.passes(found.offsets[-1], task.seat):
            return np.vstack([found.offsets, task.seat])
        return found.offsets

    def is_under_way(self, offset: Floats) -> bool:
        """Whether it is near the nominal way in, the only one that a gripper is checked along."""
        return bool(np.linalg.norm(self.nominal_way - offset, axis=1).min() < ASTRAY)

    def way_back(self, start: Floats) -> Floats | None:
        """From an offset that is under way, along the nominal way to its start."""
        way, pair = self.nominal_way, self.task.pair
        nearest = int(np.linalg.norm(way - start, axis=1).argmin())
        if not pair.is_clear(start):
            # Feeling for the floor takes a seated part to where the meshes overlap.
            return np.vstack([start, way[::-1]]) if math.dist(start, way[-1]) < ASTRAY else None
        # Going on to the nearest could push the part into whatever has stopped it.
        joins = max(nearest - 1, 0)
        return np.vstack([start, way[joins::-1]]) if pair.passes(start, way[joins]) else None

    @functools.cached_property
    def nominal_way(self) -> Floats:
        if (way := self.way_in(self.task.start)) is None:
            raise UserError(
                f"The policy {self._folder} does not get its part in from its own start. Repeat "
                "`cell assemble` with more --demonstrations, or another --seed."
            )
        return way


@functools.cache
def load_insertion(folder: str) -> Insertion:
    """Once for all the slots that share it."""
    return Insertion(Path(folder))
