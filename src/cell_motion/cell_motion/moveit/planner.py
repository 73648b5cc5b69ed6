"""MoveIt behind the `Planner` interface."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.documents import read_yaml
from cell_core.errors import Code, Failure, UserError
from cell_core.moves import Move
from cell_core.poses import planar
from cell_motion.moveit import worlds
from cell_motion.moveit.description import describe
from cell_motion.moveit.process import MoveItProcess
from cell_motion.moveit.queries import Box, Search, World
from cell_motion.moveit.settings import SETTINGS_FILE, Settings
from cell_motion.planner import Checkpoint, find_obstruction, refuse_blocked_straights, simple_ways
from cell_motion.route import PLANNING_CLEARANCE, Route, corridor
from cell_motion.scene import STEP, WORKSPACE_SLACK, Collision, Layout, Scene

PADDING = PLANNING_CLEARANCE + 2 * STEP
"""OMPL's paths graze what they pass. They need room to be checked finely and to lose corners."""
PADDING_STEP = 0.001


class MoveItPlanner:
    """Implements `Planner`. It is ready to plan once made, and must be closed."""

    def __init__(self, config: CellConfig, settings_file: Path = SETTINGS_FILE) -> None:
        layout = Layout(config)
        self._settings = read_yaml(settings_file, Settings)
        self._process = MoveItProcess(describe(layout, self._settings))
        try:
            self._process.start()
            self._try_out(layout, settings_file)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._process.close()

    def check_straights(
        self, scene: Scene, route: Route, contacts: Sequence[str], checkpoint: Checkpoint
    ) -> None:
        world = worlds.touchable(scene, contacts)
        refuse_blocked_straights(route, partial(self._collision, scene, world, checkpoint))

    def plan(
        self, scene: Scene, start: Floats, goal: Floats, checkpoint: Checkpoint
    ) -> list[Floats]:
        world = worlds.padded(scene, [PLANNING_CLEARANCE] * len(scene.blocks))
        collide = partial(self._collision, scene, world, checkpoint)
        if self._settings.simple_ways_first:
            for way in simple_ways(scene.kinematics, start, goal):
                if find_obstruction(scene, way, collide) is None:
                    return way
        if paths := self._search(scene, start, goal, checkpoint):
            travel_time = scene.kinematics.travel_time
            return min(paths, key=lambda path: sum(travel_time(a, b) for a, b in pairwise(path)))
        obstruction = find_obstruction(scene, [start, goal], collide)
        direct = f"On the direct way {obstruction}, and " if obstruction else ""
        limit = f"{self._settings.planning_time:g} s"
        raise Failure(Code.BLOCKED, f"{direct}MoveIt found no way round in {limit}.")

    def _search(
        self, scene: Scene, start: Floats, goal: Floats, checkpoint: Checkpoint
    ) -> list[list[Floats]]:
        """OMPL's paths, of which only those that keep the gate's clearance count as attempts."""
        world = self._pad_around(scene, np.array([start, goal]), checkpoint)
        paths: list[list[Floats]] = []
        until = time.monotonic() + self._settings.planning_time
        while len(paths) < self._settings.attempts and (seconds := until - time.monotonic()) > 0:
            search = _search_query(scene, start, goal, seconds)
            found = self._process.ask(("search", world, search), checkpoint, seconds)
            if found is None:
                break
            if path := _cut_corners(scene, [start, *np.array(found[1:-1]), goal], checkpoint):
                paths.append(path)
                if len(path) == 2:
                    break
        return paths

    def _pad_around(self, scene: Scene, ends: Floats, checkpoint: Checkpoint) -> World:
        """The padded scene, with less padding on those blocks that the start or goal is near."""
        paddings = [PADDING] * len(scene.blocks)
        while True:
            world = worlds.padded(scene, paddings)
            pair = self._process.ask(("first_collision", world, ends.tolist()), checkpoint)
            number = worlds.block_number(pair[1]) if pair else None
            if number is None or paddings[number] < PADDING_STEP:
                return world
            paddings[number] -= PADDING_STEP

    def _collision(
        self, scene: Scene, world: World, checkpoint: Checkpoint, postures: Floats
    ) -> Collision | None:
        pair = self._process.ask(("first_collision", world, postures.tolist()), checkpoint)
        if pair is None:
            return None
        number = worlds.block_number(pair[1])
        return Collision(pair[0], pair[1] if number is None else scene.blocks[number].name)

    def _try_out(self, layout: Layout, settings_file: Path) -> None:
        """Plan a small turn in an empty cell. MoveIt reads its planner's settings only then."""
        home = np.array(layout.config.arm.home)
        scene, turned = Scene(layout, Move(home)), home.copy()
        turned[-1] += 0.01 * (1 if home[-1] < layout.kinematics.upper[-1] - 0.01 else -1)
        seconds = self._settings.planning_time
        empty = World(objects={}, attached={}, allowed=[])
        query = ("search", empty, _search_query(scene, home, turned, seconds))
        if self._process.ask(query, lambda: None, seconds) is None:
            raise UserError(
                f"MoveIt cannot plan a small turn at the home position. Check {settings_file} "
                f"and the cell file's arm.home.{self._process.complaints()}"
            )


def _search_query(scene: Scene, start: Floats, goal: Floats, seconds: float) -> Search:
    lower, upper = corridor(scene.kinematics, start, goal)
    tips = scene.kinematics.tool_pose(np.array([start, goal]))[:, :3, 3]
    return Search(
        start=start.tolist(),
        goal=goal.tolist(),
        lower=lower.tolist(),
        upper=upper.tolist(),
        workspace=_inner_workspace(scene.layout, tips),
        seconds=seconds,
    )


def _inner_workspace(layout: Layout, tips: Floats) -> Box:
    """The workspace less the padding, as far as that leaves these points inside."""
    low, high = layout.workspace
    low = np.minimum(low + PADDING, tips.min(axis=0) - WORKSPACE_SLACK)
    high = np.maximum(high - PADDING, tips.max(axis=0) + WORKSPACE_SLACK)
    x, y, z = (low + high) / 2
    return worlds.box(planar(x, y, z, 0), high - low)


def _cut_corners(scene: Scene, path: list[Floats], checkpoint: Checkpoint) -> list[Floats] | None:
    """As few of the waypoints as keep the gate's clearance, if any do. Corners slow the arm."""
    kept, here = [path[0]], 0
    while here < len(path) - 1:
        for there in range(len(path) - 1, here, -1):
            checkpoint()
            if find_obstruction(scene, [path[here], path[there]]) is None:
                break
        else:
            return None
        kept.append(path[there])
        here = there
    return kept
