"""Offers `run_policy`. A run has a worker thread, and motion does the moving."""

import threading

from geometry_msgs.msg import Point32, Polygon, PolygonStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.streams import Headway, PickRun, PolicyRun
from cell_geometry.kinematics import Kinematics
from cell_interfaces.action import RunPolicy
from cell_policy.player import Player
from cell_policy.policies import LearnedMotions
from cell_ros import qos, topics
from cell_ros.answers import answering, conclude
from cell_ros.calls import wait_until
from cell_ros.camera_inlet import Camera
from cell_ros.clock import NodeClock
from cell_ros.conversions import to_header
from cell_ros.diagnostics import Health
from cell_ros.runtime import CellNode, run
from cell_ros.stream_client import StreamClient
from cell_ros.streams import from_policy_run

# Wall seconds.
START_TIMEOUT = 120.0
BRAKING_TIMEOUT = 3.0
RESULT_LIFETIME = 10


class PolicyNode(CellNode):
    def __init__(self) -> None:
        super().__init__("policy")
        self._cancelled = threading.Event()
        self._goal: ServerGoalHandle | None = None
        self._motion = StreamClient(self, self._cancelled, self._report)
        self._motions = LearnedMotions(self.config, self._motion)
        if self.config.wire_loop:
            self._camera = Camera(self, Kinematics(self.config).camera_pose)
            self._curves = self.create_publisher(PolygonStamped, topics.CURVES, qos.RELIABLE)
            self._player = Player(self.config, self._motion, self._camera.newest, self._show)
        ActionServer(
            self,
            RunPolicy,
            topics.RUN_POLICY,
            self._execute,
            cancel_callback=self._cancel,
            result_timeout=RESULT_LIFETIME,
            **qos.ACTION,
        )

    def before_ready(self) -> None:
        wait_until(self._motion.ready, START_TIMEOUT, "The motion node did not start.")

    def before_exit(self) -> None:
        self._cancelled.set()
        wait_until(lambda: self._goal is None, BRAKING_TIMEOUT, "The policy's run did not end.")

    def health(self) -> Health:
        return Health("Running a policy." if self._goal else "Idle.")

    async def _execute(self, handle: ServerGoalHandle) -> RunPolicy.Result:
        result = RunPolicy.Result()
        with answering(result):
            if self._goal:
                raise Failure(Code.BUSY, "Another policy is running.")
            self._goal = handle
            try:
                if handle.is_cancel_requested:
                    self._cancelled.set()
                result.message = await self.in_thread(self._run, from_policy_run(handle.request))
            finally:
                self._goal = None
                self._cancelled.clear()
        conclude(handle, result)
        return result

    def _run(self, request: PolicyRun | PickRun) -> str:
        if not self.config.wire_loop:
            self._motions.run(request)
            return ""
        if isinstance(request, PickRun) or request.slot:
            raise Failure(
                Code.UNKNOWN_TARGET, "This cell plays the wire loop. Name no slot or part."
            )
        if self.drivers == "real" and not self.is_calibrated:
            raise Failure(
                Code.NOT_CALIBRATED,
                "A real arm does not steer by the cell file's nominal camera pose. Run "
                "`cell calibrate --out FILE`, then start the cell with calibration:=FILE.",
            )
        with self._camera.colour.held():
            first = self._camera.next_colour(NodeClock(self).now())
            self._camera.view_of(first)
            self._camera.check_alive(first)
            return self._player.play()

    def _show(self, stamp: float, controls: Floats) -> None:
        points = [Point32(x=x, y=y, z=z) for x, y, z in controls.tolist()]
        header = to_header(stamp, self.config.arm.family.base_frame)
        self._curves.publish(PolygonStamped(header=header, polygon=Polygon(points=points)))

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if handle is self._goal:
            self._cancelled.set()
        return CancelResponse.ACCEPT

    def _report(self, headway: Headway) -> None:
        if self._goal:
            feedback = RunPolicy.Feedback(
                segments=headway.segments, seconds_left=headway.seconds_left
            )
            self._goal.publish_feedback(feedback)


def main() -> None:
    run(PolicyNode)
