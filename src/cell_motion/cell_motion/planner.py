"""What a planner does for a move, and the built-in one."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count, pairwise, product
from typing import Protocol

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.poses import planar
from cell_geometry.kinematics import Kinematics
from cell_motion.route import PLANNING_CLEARANCE, Route, posture_on_branch
from cell_motion.scene import Collision, Scene

DEADLINE = 3.0
"""Seconds of wall time."""
LIFTS = (0.03, 0.07, 0.14)
"""Heights of the arches, m."""
SUPPORTS = ((0.5,), (0.15, 0.85))
"""Where along the way an arch has its corners."""

Checkpoint = Callable[[], None]
"""A planner calls it often. It raises once the answer is no longer wanted."""
Collide = Callable[[Floats], Collision | None]
"""Finds the first collision among postures."""


class Planner(Protocol):
    def check_straights(
        self, scene: Scene, route: Route, contacts: Sequence[str], checkpoint: Checkpoint
    ) -> None:
        """Fail as BLOCKED if the retreat or the approach touches more than `contacts` permits.

        They are taken as they are or refused: no planner may go round what is in their way.
        """

    def plan(
        self, scene: Scene, start: Floats, goal: Floats, checkpoint: Checkpoint
    ) -> list[Floats]:
        """The free section: waypoints joined by straight joint lines. Or fail as BLOCKED."""


class BuiltInPlanner:
    """The straight joint line where that is free, then an arch, then RRT-Connect."""

    def __init__(self, deadline: float = DEADLINE) -> None:
        self._deadline = deadline

    def check_straights(
        self, scene: Scene, route: Route, contacts: Sequence[str], checkpoint: Checkpoint
    ) -> None:
        refuse_blocked_straights(route, scene.collision_on_straight)

    def plan(
        self, scene: Scene, start: Floats, goal: Floats, checkpoint: Checkpoint
    ) -> list[Floats]:
        for way in simple_ways(scene.kinematics, start, goal):
            checkpoint()
            if find_obstruction(scene, way) is None:
                return way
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
        obstruction = find_obstruction(scene, [start, goal])
        raise Failure(Code.BLOCKED, f"On the direct way {obstruction}, and no way round was found.")


def refuse_blocked_straights(route: Route, collide: Collide) -> None:
    for purpose, line in (("leave", route.retreat), ("reach the goal", route.approach)):
        if line.length and (hit := collide(line.at(line.stations()))):
            raise Failure(Code.BLOCKED, f"The arm cannot {purpose}: {hit}.")


def find_obstruction(
    scene: Scene, path: Sequence[Floats], collide: Collide | None = None
) -> str | None:
    """Why the arm cannot follow these waypoints, by the scene's own collision test or another."""
    postures = np.concatenate([scene.along(a, b) for a, b in pairwise(path)])
    if not scene.layout.in_workspace(scene.kinematics.tool_pose(postures)[:, :3, 3]).all():
        return "the tool would leave the workspace"
    hit = collide(postures) if collide else scene.collision(postures, PLANNING_CLEARANCE)
    return None if hit is None else str(hit)


def simple_ways(kinematics: Kinematics, start: Floats, goal: Floats) -> Iterator[list[Floats]]:
    """The direct way, then arches. They clear most things on a table, and keep the tool upright."""
    yield [start, goal]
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
