"""An action whose goals are ended by something in the plant, and reported from the tick."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from cell_core.errors import Failure
from cell_ros.runtime import CellNode
from cell_sim.gripper_controller import Grip
from cell_sim.tools import HandTask
from cell_sim.trajectory_controller import Goal, Rejected

RESULT_LIFETIME = 10
"""Wall seconds."""


class TickedAction[GoalT: (Goal, Grip, HandTask)](ABC):
    def __init__(self, node: CellNode, kind: Any, name: str) -> None:
        self._node, self._kind = node, kind
        self._open: dict[bytes, tuple[GoalT, ServerGoalHandle, Future]] = {}
        ActionServer(
            node,
            kind,
            node.driver_name(name),
            self._execute,
            goal_callback=self._vet,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=RESULT_LIFETIME,
        )

    def publish(self) -> None:
        for goal, handle, ended in self._open.values():
            if goal.outcome is None:
                self._inform(goal, handle)
            elif not ended.done():
                ended.set_result(True)

    def _vet(self, request: Any) -> GoalResponse:
        try:
            self._check(request)
        except Rejected as reason:
            self._node.get_logger().error(f"Rejected a goal. {reason}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _accept(self, handle: ServerGoalHandle) -> None:
        ended = Future(executor=self._node.executor)
        self._open[_key(handle)] = self._start(handle.request), handle, ended
        handle.execute()

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if _key(handle) in self._open and self._open[_key(handle)][0].outcome is None:
            self._stop()
        return CancelResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        goal, _, ended = self._open[_key(handle)]
        await ended
        del self._open[_key(handle)]
        return self._conclude(goal, handle)

    def _check(self, request: Any) -> None:  # noqa: B027
        """Raises `Rejected`."""

    def _inform(self, goal: GoalT, handle: ServerGoalHandle) -> None:  # noqa: B027
        """Publish any feedback on a running goal."""

    @abstractmethod
    def _start(self, request: Any) -> GoalT: ...

    @abstractmethod
    def _stop(self) -> None: ...

    @abstractmethod
    def _conclude(self, goal: GoalT, handle: ServerGoalHandle) -> Any:
        """Set the status of a goal that has ended, and give its result."""


def refusal(request: Callable[[], None]) -> str:
    """Make a request of a simulated driver. Gives why it refused, or nothing."""
    try:
        request()
    except Failure as failure:
        return failure.message
    return ""


def _key(handle: ServerGoalHandle) -> bytes:
    return bytes(handle.goal_id.uuid)
