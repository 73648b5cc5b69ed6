"""Paths for the free section of a move."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count, pairwise, product
from typing import Protocol

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.poses import planar
from cell_geometry.kinematics import Kinematics
from cell_motion.route import PLANNING_CLEARANCE, posture_on_branch
from cell_motion.scene import Scene

DEADLINE = 3.0
"""Seconds of wall time."""
LIFTS = (0.03, 0.07, 0.14)
"""Heights of the arches, m."""
SUPPORTS = ((0.5,), (0.15, 0.85))
"""Where along the way an arch has its corners."""


class Planner(Protocol):
    def plan(
        self, scene: Scene, start: Floats, goal: Floats, checkpoint: Callable[[], None]
    ) -> list[Floats]:
        """Waypoints from start to goal, joined by straight joint lines, or fail as BLOCKED.

        Calls `checkpoint` often; it raises once the plan is no longer wanted.
        """


class BuiltInPlanner:
    """The straight joint line where that is free, then an arch, then RRT-Connect."""

    def __init__(self, deadline: float = DEADLINE) -> None:
        self._deadline = deadline

    def plan(
        self, scene: Scene, start: Floats, goal: Floats, checkpoint: Callable[[], None]
    ) -> list[Floats]:
        obstruction = find_obstruction(scene, [start, goal])
        if obstruction is None:
            return [start, goal]
        for arch in _arches(scene.kinematics, start, goal):
            checkpoint()
            if find_obstruction(scene, arch) is None:
                return arch
        # roboplan takes seconds to import, and many cells never need it.
        from cell_motion.search import Search

        until = time.monotonic() + self._deadline
        search = Search(scene, start, goal)
        seeds = count()
        while time.monotonic() < until:
            checkpoint()
            path = search.connect(next(seeds))
            if path is not None:
                path = search.shorten(path, checkpoint)
                if find_obstruction(scene, path) is None:
                    return path
        raise Failure(Code.BLOCKED, f"On the direct way {obstruction}, and no way round was found.")


def find_obstruction(scene: Scene, path: Sequence[Floats]) -> str | None:
    """Why the arm cannot follow these waypoints, if it cannot."""
    postures = np.concatenate([scene.along(a, b) for a, b in pairwise(path)])
    if not scene.layout.in_workspace(scene.kinematics.tool_pose(postures)[:, :3, 3]).all():
        return "the tool would leave the workspace"
    hit = scene.collision(postures, PLANNING_CLEARANCE)
    return None if hit is None else str(hit)


def _arches(kinematics: Kinematics, start: Floats, goal: Floats) -> Iterator[list[Floats]]:
    """The direct way, lifted. It clears most things on a table, and keeps the tool upright."""
    for lift, supports in product(LIFTS, SUPPORTS):
        corners = [
            posture_on_branch(
                kinematics, planar(0, 0, lift, 0) @ kinematics.tool_pose(below), below
            )
            for below in start + np.outer(supports, goal - start)
        ]
        reached = [corner for corner in corners if corner is not None]
        if len(reached) == len(corners):
            yield [start, *reached, goal]
