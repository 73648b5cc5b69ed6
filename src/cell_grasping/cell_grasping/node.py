"""The operator's services and actions. One request runs at a time, in a worker thread."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from std_srvs.srv import Trigger

from cell_core.bundle import Bundle
from cell_core.errors import Code, Failure
from cell_core.evidence import Look
from cell_core.pick_log import PickLog
from cell_core.slots import has_policies
from cell_geometry.cad.refit import fit_to_tool
from cell_grasping.accounts import to_placed, to_remaining
from cell_grasping.changeover import Changeover
from cell_grasping.desk import Desk, Work
from cell_grasping.handling import TAKE_IT_OUT
from cell_grasping.journal import CUT_OFF, Held, Journal
from cell_grasping.occupancy import as_document
from cell_grasping.perception_adapter import RemotePerception
from cell_grasping.picker import UNVERIFIED, FailureAfterPlacing, Picker, Placed
from cell_grasping.policy_adapter import RemotePolicies
from cell_grasping.scribe import Scribe
from cell_grasping.selection import NothingToTake
from cell_grasping.stepping import Stepper
from cell_grasping.transfer import Transfer
from cell_grasping.watcher import Watcher
from cell_interfaces import msg
from cell_interfaces.action import ClearTable, PickAndPlace
from cell_interfaces.srv import FreshTray, Grasp, LoadBundle, Retreat
from cell_ros import qos, topics
from cell_ros.answers import answering, conclude
from cell_ros.calls import wait_until
from cell_ros.clock import NodeClock
from cell_ros.diagnostics import Health
from cell_ros.looks import from_look, to_choice
from cell_ros.motion_client import MotionClient
from cell_ros.plain import to_plain
from cell_ros.runtime import CellNode, run
from cell_ros.timers import every

IDLE = "idle"
WAIT_ENDED = (Code.STOPPED, Code.TIMEOUT, Code.INTERRUPTED)
# Wall seconds.
START_TIMEOUT = 120.0
REWRITE_PERIOD = 2.0
RESULT_LIFETIME = 60
"""Every goal whose result is kept is listed in each status message."""


class GraspingNode(CellNode, Watcher):
    def __init__(self) -> None:
        super().__init__("grasping")
        self._stepper = Stepper(self._on_waiting) if self.parameter("step", False) else None
        self._hovers = self.parameter("hover", False)
        self._journal = Journal(PickLog(self.records.log, create=True))
        self._desk = Desk(self, self._journal, self._on_end)
        self._motion = MotionClient(self, self._desk.cancelled)
        self._perception = RemotePerception(self, self._desk.cancelled)
        learned = has_policies(self.config)
        self._policies = RemotePolicies(self, self._desk.cancelled) if learned else None
        self._changeover = Changeover(self, self.parameter("followers", "").split())
        self._state = msg.State(phase=IDLE, bundle=str(self.records.bundle_origin))
        if self._journal.was_cut_off:
            self._state.code, self._state.message = int(Code.INTERRUPTED), CUT_OFF
        self._picker = self._make_picker(self.bundle)
        self._scribe = Scribe(self._journal, NodeClock(self), self._last_look, self._circumstances)
        self._goal: tuple[ServerGoalHandle, type] | None = None
        """The running request, if it is an action, and the type of its feedback."""

        self._states = self.create_publisher(msg.State, topics.STATE, qos.LATCHED)
        self._choices = self.create_publisher(msg.Choice, topics.CHOICE, qos.LATCHED)
        self._publish()
        self._choices.publish(to_choice(None))
        self.create_subscription(msg.Fault, topics.FAULT, self._on_fault, qos.LATCHED)
        self._serve(Grasp, topics.GRASP, partial(self._pick, self._grasp), logged=True)
        self._serve(Retreat, topics.RETREAT, self._retreat)
        self._serve(LoadBundle, topics.LOAD_BUNDLE, self._load_bundle)
        self._trigger(topics.RELEASE, lambda: self._picker.release(), "The fingers have let go.")
        self._trigger(topics.HOME, lambda: self._picker.home(), "The arm is at home.")
        self.create_service(Trigger, topics.EMPTY_TARGETS, self._on_empty_targets)
        self.create_service(FreshTray, topics.FRESH_TRAY, self._on_fresh_tray)
        self.create_service(Trigger, topics.STEP, self._on_step)
        self._offer(PickAndPlace, topics.PICK_AND_PLACE, partial(self._pick, self._grasp))
        self._offer(ClearTable, topics.CLEAR_TABLE, partial(self._pick, self._clear_table))
        every(self, REWRITE_PERIOD, self._rewrite)

    def before_ready(self) -> None:
        wait_until(self._motion.ready, START_TIMEOUT, "The motion node did not start.")
        self._perception.service.wait_for_server(START_TIMEOUT)
        if self._policies:
            self._policies.action.wait_for_server(START_TIMEOUT)
        self._notice_held_part()

    def before_exit(self) -> None:
        self._desk.close()
        self._journal.try_flush()

    def health(self) -> Health:
        if self._journal.fault:
            return Health.error(self._journal.fault)
        state = self._state
        values = {"bundle": state.bundle, "holding": state.holding, "last answer": state.message}
        return Health(f"{state.phase.capitalize()}.", values=values)

    def announce(self, phase: str) -> None:
        self._refuse_if_cancelled()
        self._scribe.note_phase(phase)
        self._state.phase = phase
        self._publish()
        if phase == "looking":
            self._perception.last_look = None
            self._choices.publish(to_choice(None))
        if self._goal:
            handle, feedback = self._goal
            handle.publish_feedback(feedback(phase=phase))
        if self._stepper and phase not in ("looking", "loading"):
            self._stepper.wait(self._desk.cancelled)
            self._refuse_if_cancelled()

    def chose(self, transfer: Transfer) -> None:
        self._choices.publish(to_choice(self._scribe.note_choice(transfer)))

    def holds(self, transfer: Transfer | None) -> None:
        held = Held(transfer.placement.part, float(transfer.way.gaps.width)) if transfer else None
        self._journal.note_held(held)
        self._state.holding = held.part if held else ""

    def gave_up(self, failure: Failure) -> None:
        self._scribe.gave_up(failure)
        self._journal.flush()

    def _notice_held_part(self) -> None:
        """By the fingers' gap alone, since nothing may move unasked."""
        if not (held := self._journal.held):
            return
        gap = math.nan
        with suppress(Failure):
            gap = self._motion.gap()
        has_gone = abs(gap - held.width) > self.config.grasping.width_tolerance
        if self._journal.held is held and not has_gone:
            self._state.holding, self._state.code = held.part, int(Code.HOLDING)
            self._state.message = f"The gripper still holds '{held.part}': {TAKE_IT_OUT}."
            self._publish()

    def _make_picker(self, bundle: Bundle) -> Picker:
        return Picker(
            self.config,
            fit_to_tool(bundle, self.config),
            self._perception,
            self._motion,
            self._motion,
            NodeClock(self),
            self,
            hover=self._hovers,
            occupancy=self.records.occupancy,
            policies=self._policies,
        )

    def _serve(self, kind: Any, name: str, work: Work, *, logged: bool = False) -> None:
        async def serve(request: Any, response: Any) -> Any:
            return await self._desk.serve(work, request, response, logged=logged)

        self.create_service(kind, name, serve)

    def _trigger(self, name: str, work: Callable[[], None], done: str) -> None:
        async def serve(request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            answer = await self._desk.serve(lambda *_: work(), request, Retreat.Response())
            response.success, response.message = answer.success, answer.message or done
            return response

        self.create_service(Trigger, name, serve)

    def _offer(self, kind: Any, name: str, work: Work) -> None:
        async def execute(handle: ServerGoalHandle) -> Any:
            def start() -> None:
                self._goal = handle, kind.Feedback
                if handle.is_cancel_requested:
                    self._desk.cancelled.set()

            result = kind.Result()
            await self._desk.serve(work, handle.request, result, logged=True, on_start=start)
            conclude(handle, result)
            return result

        def cancel(handle: ServerGoalHandle) -> CancelResponse:
            # Whoever repeats a request waits for that very work, and may end it.
            is_repeat = self._desk.is_running(handle.request.request_id)
            if is_repeat or (self._goal and self._goal[0] is handle):
                self._desk.cancelled.set()
            return CancelResponse.ACCEPT

        ActionServer(
            self,
            kind,
            name,
            execute,
            cancel_callback=cancel,
            result_timeout=RESULT_LIFETIME,
            **qos.ACTION,
        )

    def _on_end(self, response: Any) -> None:
        self._goal, state = None, self._state
        state.phase, state.code, state.message = IDLE, response.code, response.message
        self._publish()
        self._choices.publish(to_choice(None))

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
            self._desk.refuse_if_busy()
            self._picker.targets.empty(target)
            self._publish()
            response.success = True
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
        self._state.fault, self._state.fault_code = fault.message, fault.code
        # A stop ends the request even if a reset follows before the arm is next asked to move.
        if fault.code != Code.OK and self._desk.busy:
            self._desk.cancelled.set()
        self._publish()

    async def _rewrite(self) -> None:
        if self._journal.fault and not self._desk.busy:
            await self.in_thread(self._journal.try_flush)

    def _pick(self, work: Work, request: Any, response: Any) -> None:
        if self.drivers == "real" and not self.is_calibrated:
            raise Failure(
                Code.NOT_CALIBRATED,
                "A real arm does not pick by the cell file's nominal camera pose. Run "
                "`cell calibrate --out FILE`, then start the cell with calibration:=FILE.",
            )
        self._changeover.catch_up()
        self._scribe.begin(to_plain(request))
        try:
            work(request, response)
        except Failure as failure:
            # Whoever is waiting when motion latches a fault knows only that the wait has ended.
            if failure.code in WAIT_ENDED and self._state.fault_code:
                failure.code = Code(self._state.fault_code)
                if self._state.fault not in failure.message:
                    failure.message += f" {self._state.fault}"
            self._scribe.failed(failure)
            raise

    def _grasp(self, request: Any, response: Any) -> None:
        try:
            placed = self._picker.grasp(request.part, request.target)
        except FailureAfterPlacing as failure:
            response.placed = to_placed(failure.placed)
            self._scribe.placed(failure.placed)
            raise
        response.placed, response.message = to_placed(placed), placed.account
        self._scribe.placed(placed)

    def _clear_table(self, goal: ClearTable.Goal, result: ClearTable.Result) -> None:
        def on_placed(placed: Placed) -> None:
            result.placed.append(to_placed(placed))
            self._scribe.placed(placed)
            self._journal.flush()

        try:
            leftovers = self._picker.clear_table(on_placed, goal.job)
        except NothingToTake as failure:
            result.remaining = to_remaining(failure.leftovers)
            raise
        result.remaining = to_remaining(leftovers)
        what = f"part of job {goal.job}" if goal.job else "taught part"
        result.message = f"No {what} is left. Placed {len(result.placed)}."
        if not all(placed.verified for placed in result.placed):
            result.message += UNVERIFIED

    def _retreat(self, request: Retreat.Request, response: Retreat.Response) -> None:
        self._picker.retreat(request.distance, request.confirmed)
        response.message = f"The tool has backed away by {request.distance * 1000:g} mm."

    def _load_bundle(self, request: LoadBundle.Request, response: LoadBundle.Response) -> None:
        if self._state.holding:
            raise Failure(
                Code.HOLDING, f"The gripper still holds '{self._state.holding}': {TAKE_IT_OUT}."
            )
        self.announce("loading")
        self.bundle, picker = self._changeover.prepare(request.path, self._make_picker)
        picker.take_over(self._picker)
        self._picker, self._state.bundle = picker, request.path
        self._changeover.catch_up()
        response.message = f"The cell now picks {', '.join(self.bundle.parts)}."

    def _last_look(self) -> Look | None:
        look = self._perception.last_look
        return look and from_look(look)

    def _circumstances(self) -> dict[str, Any]:
        return {
            "bundle": self._state.bundle,
            "mode": self.mode,
            "config": self.config.model_dump(mode="json"),
            "occupancy": as_document(self._picker.targets.occupants),
        }

    def _refuse_if_cancelled(self) -> None:
        if self._desk.cancelled.is_set():
            raise Failure(Code.STOPPED, self._state.fault or "The request was cancelled.")

    def _publish(self) -> None:
        self._state.parts = list(self.bundle.parts)
        self._state.occupied_targets = list(self._picker.targets.occupants)
        self._states.publish(self._state)


def main() -> None:
    run(GraspingNode)
