"""Having a running cell go through a mapped path."""

import sys
from collections.abc import Sequence
from typing import Any

from cell.commands import progress
from cell.running import OWN_CELL_FILE, Setup
from cell_core.arrays import Floats
from cell_core.errors import UserError
from cell_core.moves import Move
from cell_interfaces.action import FollowPath
from cell_interfaces.msg import Posture
from cell_ros import topics
from cell_ros.calls import Action
from cell_ros.motion_client import MotionClient


class PathClient(MotionClient):
    def __init__(self, node: Any) -> None:
        super().__init__(node)
        self._follow = Action(node, FollowPath, topics.FOLLOW)

    def follow(self, waypoints: Floats, *, rounded: bool) -> None:
        postures = [Posture(joints=joints) for joints in waypoints.tolist()]
        self._run(self._follow, FollowPath.Goal(waypoints=postures, rounded=rounded))


def play(
    arm: PathClient, setup: Setup, goals: Sequence[Floats], *, rounded: bool, confirmed: bool
) -> None:
    """`confirmed`: the user has agreed beforehand that a real arm may move."""
    if setup.is_example:
        raise UserError(f"A real arm does not move by the example {setup.config}. {OWN_CELL_FILE}")
    if not goals:
        raise UserError("The recording stands still, so there is nothing to play.")
    progress(
        f"The arm will go to the path's start, then along it, at {setup.speed:.0%} speed. It "
        "avoids only what the cell file describes, so clear the table. Ctrl-C stops it."
    )
    if setup.drivers == "real" and not confirmed:
        progress(
            "The real arm will move. Stand clear, with the emergency stop in reach. "
            "Type yes to go on."
        )
        if sys.stdin.readline().strip().lower() != "yes":
            raise UserError("Not confirmed, so the arm has not moved. Type yes, or give --yes.")
    arm.move(Move(goals[0][0]))
    for waypoints in goals:
        arm.follow(waypoints, rounded=rounded)
