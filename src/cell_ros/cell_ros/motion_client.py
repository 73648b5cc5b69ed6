"""The `Arm` and `Gripper` protocols over the motion node. Every call blocks its worker thread."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from rclpy.node import Node

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.moves import Move
from cell_interfaces.action import Grip, MoveArm
from cell_interfaces.srv import CheckMoves, GetGap, GetJoints
from cell_ros import topics
from cell_ros.answers import succeeded
from cell_ros.calls import Action, Service
from cell_ros.latest import Latest
from cell_ros.moves import to_move

ANSWER_TIMEOUT = 10.0
SILENCE_TIMEOUT = 60.0
"""Wall seconds with no feedback. A slowed move may take any time; motion notices a stalled one."""


class MotionClient:
    def __init__(self, node: Node, cancelled: threading.Event | None = None) -> None:
        """While `cancelled` is set, goals brake or do not start. Its owner must clear it."""
        self._cancelled = cancelled or threading.Event()
        self._move = Action(node, MoveArm, topics.MOVE)
        self._grip = Action(node, Grip, topics.GRIP)
        self._check = Service(node, CheckMoves, topics.CHECK_MOVES)
        self._joints = Service(node, GetJoints, topics.GET_JOINTS)
        self._gap = Service(node, GetGap, topics.GET_GAP)
        self._endpoints = (self._move, self._grip, self._check, self._joints, self._gap)
        for endpoint in self._endpoints:
            # As the next motion node will latch it. That may be heard of only later.
            endpoint.when_lost = Code.INTERRUPTED

    def ready(self) -> bool:
        return all(endpoint.is_served() for endpoint in self._endpoints)

    def joints(self) -> Floats:
        response = succeeded(self._joints.call(GetJoints.Request(), ANSWER_TIMEOUT))
        return np.array(response.posture.joints)

    def check(self, moves: Sequence[Move]) -> None:
        request = CheckMoves.Request(moves=[to_move(move) for move in moves])
        succeeded(self._check.call(request, ANSWER_TIMEOUT))

    def move(self, move: Move) -> bool:
        return bool(
            carry_out(self._move, MoveArm.Goal(move=to_move(move)), self._cancelled).touched
        )

    def gap(self) -> float:
        return float(succeeded(self._gap.call(GetGap.Request(), ANSWER_TIMEOUT)).gap)

    def grip(self, gap: float, width: float = 0.0, force: float = 0.0) -> float:
        goal = Grip.Goal(gap=float(gap), width=float(width), force=float(force))
        return float(carry_out(self._grip, goal, self._cancelled).gap)


def carry_out(
    action: Action,
    goal: Any,
    cancelled: threading.Event,
    listener: Callable[[Any], None] = lambda _: None,
) -> Any:
    """The result of a goal that may take any time, so long as it sends feedback."""
    if cancelled.is_set():
        raise Failure(Code.STOPPED, "The goal was cancelled before it started.")
    heard = Latest()

    def hear(feedback: Any) -> None:
        heard.keep(time.monotonic())
        listener(feedback)

    sent = action.send(goal, ANSWER_TIMEOUT, hear)
    outcome = sent.wait(SILENCE_TIMEOUT, cancelled, lambda: heard.message or 0.0)
    succeeded(outcome.result)
    # A goal that the server lost comes back with a blank result, whose code reads as OK.
    if outcome.status != GoalStatus.STATUS_SUCCEEDED:
        raise Failure(Code.INTERRUPTED, f"{action.name} ended a goal without a result.")
    return outcome.result
