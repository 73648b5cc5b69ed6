"""The operator's services and actions. One request runs at a time, in a worker thread."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Point
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from std_srvs.srv import Trigger

from cell_core.errors import Code, Failure
from cell_geometry.cad.refit import fit_to_tool
from cell_grasping.perception_adapter import RemotePerception
from cell_grasping.picker import FailureAfterPlacing, Picker, Placed
from cell_grasping.selection import Leftover, NothingToTake
from cell_grasping.stepping import Stepper
from cell_interfaces import msg
from cell_interfaces.action import ClearTable, PickAndPlace
from cell_interfaces.srv import FreshTray, Grasp
from cell_ros import qos, topics
from cell_ros.answers import answering, conclude
from cell_ros.calls import wait_until
from cell_ros.clock import NodeClock
from cell_ros.conversions import to_pose
from cell_ros.motion_client import MotionClient
from cell_ros.runtime import CellNode, run

IDLE = "idle"
UNVERIFIED = " This is unverified: the gripper cannot tell whether it holds a part."
REMEMBERED_REQUESTS = 10_000
# Wall seconds.
START_TIMEOUT = 120.0
EXIT_TIMEOUT = 3.0


class GraspingNode(CellNode):
    def __init__(self) -> None:
        super().__init__("grasping")
        self._stepper = Stepper(self._on_waiting) if self.parameter("step", False) else None
        self._cancelled = threading.Event()
        self._motion = MotionClient(self, self._cancelled)
        self._perception = RemotePerception(self)
        self._picker = Picker(
            self.config,
            fit_to_tool(self.bundle, self.config),
            self._perception,
            self._motion,
            self._motion,
            NodeClock(self),
            self._announce,
            hover=self.parameter("hover", False),
            occupancy=Path(file) if (file := self.parameter("occupancy", "")) else None,
        )
        self._busy = False
        self._goal: tuple[ServerGoalHandle, type] | None = None
        """The running request, if it is an action, and the type of its feedback."""
        self._answers: OrderedDict[str, tuple[Grasp.Request, Grasp.Response]] = OrderedDict()

        self._state = msg.State(phase=IDLE, parts=list(self.bundle.parts))
        self._states = self.create_publisher(msg.State, topics.STATE, qos.LATCHED)
        self._publish()
        self.create_subscription(msg.Fault, topics.FAULT, self._on_fault, qos.LATCHED)
        self.create_service(Grasp, topics.GRASP, self._on_grasp)
        self.create_service(Trigger, topics.EMPTY_TARGETS, self._on_empty_targets)
        self.create_service(FreshTray, topics.FRESH_TRAY, self._on_fresh_tray)
        self.create_service(Trigger, topics.RELEASE, self._on_release)
        self.create_service(Trigger, topics.STEP, self._on_step)
        self._offer(PickAndPlace, topics.PICK_AND_PLACE, self._pick_and_place)
        self._offer(ClearTable, topics.CLEAR_TABLE, self._clear_table)

    def before_ready(self) -> None:
        wait_until(self._motion.ready, START_TIMEOUT, "The motion node did not start.")
        self._perception.service.wait_for_server(START_TIMEOUT)

    def before_exit(self) -> None:
        self._cancelled.set()
        with suppress(Failure):
            wait_until(lambda: not self._busy, EXIT_TIMEOUT, "The request did not end.")

    async def _on_grasp(self, request: Grasp.Request, response: Grasp.Response) -> Grasp.Response:
        if request.request_id in self._answers:
            first, answer = self._answers[request.request_id]
            if first == request:
                return answer
            response.code = int(Code.BAD_REQUEST)
            response.message = f"The id '{request.request_id}' was used for another request."
            return response
        await self._run(self._pick_and_place, request, response)
        # A request that was turned away as busy has not run, and may be sent again.
        if request.request_id and response.code != Code.BUSY:
            self._answers[request.request_id] = request, response
            if len(self._answers) > REMEMBERED_REQUESTS:
                self._answers.popitem(last=False)
        return response

    def _on_empty_targets(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        answer = self._empty("", FreshTray.Response(message="Every target counts as empty."))
        response.success, response.message = answer.success, answer.message
        return response

    def _on_fresh_tray(
        self, request: FreshTray.Request, response: FreshTray.Response
    ) -> FreshTray.Response:
        if not request.target:
            response.code, response.message = int(Code.BAD_REQUEST), "Name the target."
            return response
        response.message = f"'{request.target}' counts as empty."
        return self._empty(request.target, response)

    def _empty(self, target: str, response: FreshTray.Response) -> FreshTray.Response:
        with answering(response):
            if self._busy:
                raise Failure(Code.BUSY, "The cell is busy. Wait until the request has ended.")
            self._picker.targets.empty(target)
            self._publish()
            response.success = True
        return response

    async def _on_release(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        answer = Grasp.Response(message="The fingers have let go.")
        await self._run(lambda *_: self._picker.release(), None, answer)
        response.success, response.message = answer.success, answer.message
        return response

    def _on_step(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        phase = self._state.phase
        response.success = self._stepper is not None and self._stepper.permit()
        response.message = f"Now {phase}." if response.success else "Nothing waits for a step."
        return response

    def _on_waiting(self, waiting: bool) -> None:
        self._state.waiting = waiting
        self._publish()

    def _on_fault(self, fault: msg.Fault) -> None:
        # A stop ends the request even if a reset follows before the arm is next asked to move.
        if fault.code != Code.OK and self._busy:
            self._cancelled.set()
        self._state.fault = fault.message
        self._publish()

    def _offer(self, kind: Any, name: str, work: Callable[[Any, Any], None]) -> None:
        async def execute(handle: ServerGoalHandle) -> Any:
            result = kind.Result()
            await self._run(work, handle.request, result, (handle, kind.Feedback))
            conclude(handle, result)
            return result

        def cancel(handle: ServerGoalHandle) -> CancelResponse:
            if self._goal and self._goal[0] is handle:
                self._cancelled.set()
            return CancelResponse.ACCEPT

        ActionServer(self, kind, name, execute, cancel_callback=cancel)

    async def _run(
        self,
        work: Callable[[Any, Any], None],
        request: Any,
        response: Any,
        goal: tuple[ServerGoalHandle, type] | None = None,
    ) -> None:
        if self._busy:
            response.code = int(Code.BUSY)
            response.message = "The cell is working on another request. Ask again when it is done."
            return
        self._busy, self._goal = True, goal
        self._cancelled.clear()
        if goal and goal[0].is_cancel_requested:
            self._cancelled.set()
        with answering(response):
            await self.in_thread(work, request, response)
        response.success = response.code == Code.OK
        self._busy, self._goal = False, None
        state = self._state
        state.phase, state.code, state.message = IDLE, response.code, response.message
        self._publish()

    def _pick_and_place(self, request: Any, response: Any) -> None:
        self._require_calibration()
        try:
            placed = self._picker.grasp(request.part, request.target)
        except FailureAfterPlacing as failure:
            response.placed = self._describe(failure.placed)
            raise
        response.placed = self._describe(placed)
        response.message = f"Placed '{placed.found.part}' on target '{placed.slot.name}'."
        if not placed.verified:
            response.message += UNVERIFIED

    def _clear_table(self, goal: ClearTable.Goal, result: ClearTable.Result) -> None:
        self._require_calibration()
        try:
            leftovers = self._picker.clear_table(
                lambda placed: result.placed.append(self._describe(placed)), goal.job
            )
        except NothingToTake as failure:
            result.remaining = _remaining(failure.leftovers)
            raise
        result.remaining = _remaining(leftovers)
        what = f"part of job {goal.job}" if goal.job else "taught part"
        result.message = f"No {what} is left. Placed {len(result.placed)}."
        if not all(placed.verified for placed in result.placed):
            result.message += UNVERIFIED

    def _require_calibration(self) -> None:
        if self.drivers == "real" and not self.is_calibrated:
            raise Failure(
                Code.NOT_CALIBRATED,
                "A real arm does not pick by the cell file's nominal camera pose. Run "
                "`cell calibrate --out FILE`, then start the cell with calibration:=FILE.",
            )

    def _describe(self, placed: Placed) -> msg.Placed:
        return msg.Placed(
            part=placed.found.part,
            target=placed.target,
            slot=placed.slot.name,
            resting_pose=placed.found.resting_pose,
            picked_from=to_pose(placed.found.world_from_rest),
            placed_at=to_pose(placed.seat),
            tries=placed.tries,
            regrasps=placed.regrasps,
            seconds=placed.seconds,
            verified=placed.verified,
        )

    def _announce(self, phase: str) -> None:
        self._refuse_if_cancelled()
        self._state.phase = phase
        self._publish()
        if self._goal:
            handle, feedback = self._goal
            handle.publish_feedback(feedback(phase=phase))
        if self._stepper and phase != "looking":
            self._stepper.wait(self._cancelled)
            self._refuse_if_cancelled()

    def _refuse_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Failure(Code.STOPPED, self._state.fault or "The request was cancelled.")

    def _publish(self) -> None:
        self._state.occupied_targets = list(self._picker.targets.occupants)
        self._states.publish(self._state)


def _remaining(leftovers: Sequence[Leftover]) -> list[msg.Remaining]:
    return [
        msg.Remaining(
            part=each.part,
            position=Point(**dict(zip("xyz", each.position.tolist(), strict=True))),
            code=int(each.reason.code),
            message=each.reason.message,
        )
        for each in leftovers
    ]


def main() -> None:
    run(GraspingNode)
