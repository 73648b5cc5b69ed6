"""The only client of the arm's and the gripper's drivers.

Goals run in worker threads. The executor's thread never blocks, so it always serves `stop`.
"""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from cell_core.errors import Code, Failure, UserError
from cell_interfaces.action import FollowPath, FollowStream, Grip, MoveArm
from cell_interfaces.msg import Fault, Segment
from cell_interfaces.srv import CheckMoves, GetGap, GetJoints
from cell_motion.arm import Motion
from cell_motion.drivers import Drivers
from cell_motion.inbox import Inbox
from cell_motion.latch import Cancelled
from cell_motion.planners import open_planner
from cell_ros import qos, topics
from cell_ros.answers import answering, conclude
from cell_ros.calls import wait_until
from cell_ros.clock import NodeClock
from cell_ros.diagnostics import Health
from cell_ros.moves import from_blocks, from_held, from_move
from cell_ros.polled import Polled
from cell_ros.runtime import CellNode, run
from cell_ros.streams import from_stream
from cell_ros.timers import every

# Wall seconds.
DRIVER_TIMEOUT = 120.0
BRAKING_TIMEOUT = 3.0
WATCH_PERIOD = 0.05
HEARTBEAT = 2.0
DELIVERY_TIME = 0.3
"""For the last result to reach its client before the node goes."""
RESULT_LIFETIME = 10
"""Every goal whose result is kept is listed in each status message."""


class MotionNode(CellNode):
    def __init__(self) -> None:
        super().__init__("motion")
        speed, clock = self.parameter("speed", 1.0), NodeClock(self)
        if not 0 < speed <= 1:
            raise UserError(f"speed is a share of the arm's limits, up to 1, and not {speed:g}.")
        drivers = self._drivers = Drivers(self, clock)
        self._resources = ExitStack()
        planner = self._resources.enter_context(
            open_planner(self.parameter("planner", "builtin"), self.config)
        )
        self._motion = Motion(
            self.config,
            drivers.controller,
            drivers.fingers,
            clock,
            planner,
            robot=drivers.robot,
            speed=speed,
        )
        if self.restarts:
            self._motion.take_over()
        self._open_goals: dict[bytes, Callable[[], object]] = {}
        """Each with what tells its client that it is still being worked on."""
        self._inboxes: dict[str, Inbox] = {}
        """By the run of each open `stream` goal."""
        self._stops = 0
        self._started, self._exiting = threading.Event(), threading.Event()
        self._watching = False
        self._plc_ticks = Polled(self, Empty, topics.PLC_WATCHING)

        self._faults = self.create_publisher(Fault, topics.FAULT, qos.LATCHED)
        self._published: Fault | None = None
        self._publish_fault()
        self.create_service(Trigger, topics.STOP, self._stop)
        self.create_service(Trigger, topics.RESET, self._reset)
        self._serve(CheckMoves, topics.CHECK_MOVES, self._check)
        self._serve(GetJoints, topics.GET_JOINTS, self._joints)
        self._serve(GetGap, topics.GET_GAP, self._gap)
        self._offer(MoveArm, topics.MOVE, self._move)
        self._offer(FollowPath, topics.FOLLOW, self._follow)
        self._offer(Grip, topics.GRIP, self._grip)
        self._offer(FollowStream, topics.STREAM, self._stream)
        self.create_subscription(Segment, topics.SEGMENTS, self._on_segment, qos.SEGMENTS)
        every(self, WATCH_PERIOD, self._watch)
        every(self, HEARTBEAT, self._beat)

    def before_ready(self) -> None:
        self._drivers.wait(DRIVER_TIMEOUT)
        if self.restarts:
            self._drivers.controller.cancel_all()
        self._motion.start()
        self._started.set()

    def health(self) -> Health:
        if not (fault := self._motion.fault):
            return Health("Moving." if self._open_goals else "At rest.")
        return (Health.warning if fault.code is Code.STOPPED else Health.error)(fault.message)

    def before_exit(self) -> None:
        with self._resources:
            self._halt()

    def _halt(self) -> None:
        self._exiting.set()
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
                self._drivers.controller.cancel()

    async def _watch(self) -> None:
        plc, ticks = self.config.plc, self._plc_ticks
        if plc and ticks.latest() is not None and ticks.age > plc.heartbeat_timeout:
            self._motion.stop("The plc node is silent, so nothing watches the PLC or the tray.")
        if self._started.is_set() and not (self._watching or self._exiting.is_set()):
            self._watching = True
            await self.in_thread(self._motion.watch)
            self._watching = False
        self._publish_fault()

    def _beat(self) -> None:
        for beat in self._open_goals.values():
            beat()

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
            if self._stops != stops or self._exiting.is_set():
                raise Failure(Code.STOPPED, "A later stop or a shutdown overrules this reset.")
            await self.in_thread(self._motion.reset)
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

    def _move(self, handle: ServerGoalHandle, result: MoveArm.Result, cancelled: Cancelled) -> None:
        result.touched = self._motion.move(from_move(handle.request.move), cancelled)

    def _follow(self, handle: ServerGoalHandle, _: FollowPath.Result, cancelled: Cancelled) -> None:
        goal = handle.request
        waypoints = [np.array(waypoint.joints) for waypoint in goal.waypoints]
        seen, held = from_blocks(goal.seen), from_held(goal.held)
        if goal.times:
            self._motion.replay(np.array(goal.times), waypoints, seen, held, cancelled)
        else:
            self._motion.follow(waypoints, seen, held, rounded=goal.rounded, cancelled=cancelled)

    def _grip(self, handle: ServerGoalHandle, result: Grip.Result, cancelled: Cancelled) -> None:
        goal = handle.request
        result.gap = self._motion.grip(goal.gap, goal.width, goal.force, cancelled)

    def _stream(
        self, handle: ServerGoalHandle, result: FollowStream.Result, cancelled: Cancelled
    ) -> None:
        goal, inbox = handle.request, Inbox(handle.publish_feedback)
        if self._inboxes.setdefault(goal.run, inbox) is not inbox:
            raise Failure(Code.BUSY, "That run is under way already.")
        try:
            result.touched = self._motion.stream(from_stream(goal), inbox, cancelled)
        finally:
            del self._inboxes[goal.run]

    def _on_segment(self, message: Segment) -> None:
        if inbox := self._inboxes.get(message.run):
            inbox.messages.append(message)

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
            key = bytes(handle.goal_id.uuid)
            # A stream reports its headway often enough, and a blank report would mislead.
            self._open_goals[key] = lambda: (
                kind is FollowStream or handle.publish_feedback(kind.Feedback())
            )
            with answering(result):
                await self.in_thread(work, handle, result, lambda: handle.is_cancel_requested)
            self._publish_fault()
            conclude(handle, result)
            del self._open_goals[key]
            return result

        ActionServer(
            self,
            kind,
            name,
            execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=RESULT_LIFETIME,
            **qos.ACTION,
        )

    def _publish_fault(self) -> None:
        fault = self._motion.fault
        message = Fault(code=int(fault.code), message=fault.message) if fault else Fault()
        if message != self._published:
            self._published = message
            self._faults.publish(message)


def main() -> None:
    run(MotionNode)
