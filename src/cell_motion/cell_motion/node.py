"""The only client of the arm's and the gripper's drivers.

Goals run in worker threads. The executor's thread never blocks, so it always serves `stop`.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from std_srvs.srv import Trigger

from cell_core.errors import Code, Failure
from cell_interfaces.action import FollowPath, Grip, MoveArm
from cell_interfaces.msg import Fault
from cell_interfaces.srv import CheckMoves, GetGap, GetJoints
from cell_motion import drivers
from cell_motion.arm import Motion
from cell_motion.latch import Cancelled
from cell_motion.planners import open_planner
from cell_ros import qos, topics
from cell_ros.answers import answering, conclude
from cell_ros.calls import wait_until
from cell_ros.clock import NodeClock
from cell_ros.moves import from_blocks, from_held, from_move
from cell_ros.runtime import CellNode, run

# Wall seconds.
DRIVER_TIMEOUT = 120.0
BRAKING_TIMEOUT = 3.0
DELIVERY_TIME = 0.3
"""For the last result to reach its client before the node goes."""
RESULT_LIFETIME = 10
"""Every goal whose result is kept is listed in each status message."""


class MotionNode(CellNode):
    def __init__(self) -> None:
        super().__init__("motion")
        self._readings = drivers.subscribe(self)
        self._controller = drivers.TrajectoryController(self, self._readings)
        self._fingers = drivers.GripperController(self, self._readings)
        self.parameter("speed", 1.0)
        self._resources = ExitStack()
        planner = self._resources.enter_context(
            open_planner(self.parameter("planner", "builtin"), self.config)
        )
        self._motion = Motion(
            self.config, self._controller, self._fingers, NodeClock(self), planner
        )
        self._open_goals = 0
        self._stops = 0
        self._exiting = False

        self._faults = self.create_publisher(Fault, topics.FAULT, qos.LATCHED)
        self._published = Fault()
        self._faults.publish(self._published)
        self.create_service(Trigger, topics.STOP, self._stop)
        self.create_service(Trigger, topics.RESET, self._reset)
        self._serve(CheckMoves, topics.CHECK_MOVES, self._check)
        self._serve(GetJoints, topics.GET_JOINTS, self._joints)
        self._serve(GetGap, topics.GET_GAP, self._gap)
        self._offer(MoveArm, topics.MOVE, self._move)
        self._offer(FollowPath, topics.FOLLOW, self._follow)
        self._offer(Grip, topics.GRIP, self._grip)

    def before_ready(self) -> None:
        self._controller.action.wait_for_server(DRIVER_TIMEOUT)
        self._fingers.action.wait_for_server(DRIVER_TIMEOUT)
        reason = f"'{self.joint_states}' lacks the arm or the gripper. Are their drivers running?"
        wait_until(lambda: self._readings.complete, DRIVER_TIMEOUT, reason)

    def before_exit(self) -> None:
        with self._resources:
            self._halt()

    def _halt(self) -> None:
        self._exiting = True
        self._motion.stop()
        if not self._open_goals:
            return
        try:
            wait_until(lambda: not self._open_goals, BRAKING_TIMEOUT, "The arm did not stop.")
            time.sleep(DELIVERY_TIME)
        except Failure as failure:
            self.get_logger().warning(f"{failure} Cancelling its trajectory.")
            # The driver may have had the same signal, and be gone.
            with suppress(Failure):
                self._controller.cancel()

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._motion.stop()
        self._stops += 1
        self._publish_fault()
        response.success, response.message = True, "Stopping. Nothing moves again until a reset."
        return response

    async def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        stops = self._stops
        if self._motion.fault:
            await self.in_thread(self._motion.wait_until_idle, BRAKING_TIMEOUT)
        try:
            if self._stops != stops or self._exiting:
                raise Failure(Code.STOPPED, "A later stop or a shutdown overrules this reset.")
            self._motion.reset()
            response.success, response.message = True, "Ready."
        except Failure as failure:
            response.message = failure.message
        self._publish_fault()
        return response

    def _check(self, request: CheckMoves.Request, _: CheckMoves.Response) -> None:
        self._motion.check([from_move(move) for move in request.moves])

    def _joints(self, _: GetJoints.Request, response: GetJoints.Response) -> None:
        response.posture.joints = self._motion.joints().tolist()

    def _gap(self, _: GetGap.Request, response: GetGap.Response) -> None:
        response.gap = self._motion.gap()

    def _move(self, goal: MoveArm.Goal, _: MoveArm.Result, cancelled: Cancelled) -> None:
        self._motion.move(from_move(goal.move), cancelled)

    def _follow(self, goal: FollowPath.Goal, _: FollowPath.Result, cancelled: Cancelled) -> None:
        waypoints = [np.array(waypoint.joints) for waypoint in goal.waypoints]
        seen, held = from_blocks(goal.seen), from_held(goal.held)
        self._motion.follow(waypoints, seen, held, rounded=goal.rounded, cancelled=cancelled)

    def _grip(self, goal: Grip.Goal, result: Grip.Result, cancelled: Cancelled) -> None:
        result.gap = self._motion.grip(goal.gap, cancelled)

    def _serve(self, kind: type, name: str, work: Callable[[Any, Any], None]) -> None:
        async def answer(request: Any, response: Any) -> Any:
            with answering(response):
                await self.in_thread(work, request, response)
            return response

        self.create_service(kind, name, answer)

    def _offer(self, kind: Any, name: str, work: Callable[[Any, Any, Cancelled], None]) -> None:
        """Every goal is accepted, because only a result can say why it is refused."""

        async def execute(handle: ServerGoalHandle) -> Any:
            result = kind.Result()
            self._open_goals += 1
            with answering(result):
                await self.in_thread(
                    work, handle.request, result, lambda: handle.is_cancel_requested
                )
            self._publish_fault()
            conclude(handle, result)
            self._open_goals -= 1
            return result

        ActionServer(
            self,
            kind,
            name,
            execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=RESULT_LIFETIME,
        )

    def _publish_fault(self) -> None:
        fault = self._motion.fault
        message = Fault(code=int(fault.code), message=fault.message) if fault else Fault()
        if message != self._published:
            self._published = message
            self._faults.publish(message)


def main() -> None:
    run(MotionNode)
