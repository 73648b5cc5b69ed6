"""Offers `run_policy`. A run has a worker thread, and motion does the moving."""

import threading

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle

from cell_core.errors import Code, Failure
from cell_core.streams import Headway
from cell_interfaces.action import RunPolicy
from cell_policy.inserter import Inserter
from cell_ros import qos, topics
from cell_ros.answers import answering, conclude
from cell_ros.calls import wait_until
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
        self._inserter = Inserter(self.config, self._motion)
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
                await self.in_thread(self._inserter.run, from_policy_run(handle.request))
            finally:
                self._goal = None
                self._cancelled.clear()
        conclude(handle, result)
        return result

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
