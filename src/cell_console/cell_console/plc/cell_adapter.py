"""The rest of the cell over ROS: the handshake's commands go out, and readings come back."""

import math
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from action_msgs.msg import GoalStatus, GoalStatusArray
from std_srvs.srv import Trigger

from cell_console.plc.handshake import STOP, Command, Handshake, Outcome
from cell_console.plc.knowledge import Reading
from cell_console.plc.signals import FRESH_TRAY, RESET, START
from cell_core.errors import Code, Failure
from cell_interfaces.action import ClearTable
from cell_interfaces.msg import State
from cell_interfaces.srv import GetJoints
from cell_ros import qos, topics
from cell_ros.calls import Action, Service
from cell_ros.client import watch_ready
from cell_ros.runtime import CellNode

# Wall seconds.
READING_PERIOD = 0.1
ANSWER_TIMEOUT = 3.0
RESET_TIMEOUT = 120.0
"""A real arm has to power up and release its brakes."""

MOTIONS = (topics.MOVE, topics.FOLLOW, topics.GRIP)
OPEN = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)


class RemoteCell:
    def __init__(self, node: CellNode, handshake: Handshake, peers: Collection[str]) -> None:
        """No reading is taken until the nodes named in `peers` are ready."""
        self._handshake, self._arm, self._log = handshake, node.config.arm, node.get_logger()
        self._peers, self._ready = set(peers), watch_ready(node)
        self._cancelled, self._closed = threading.Event(), threading.Event()

        self._job = Action(node, ClearTable, topics.CLEAR_TABLE)
        self._stop = Service(node, Trigger, topics.STOP)
        self._reset = Service(node, Trigger, topics.RESET)
        self._empty = Service(node, Trigger, topics.EMPTY_TARGETS)
        self._joints = Service(node, GetJoints, topics.GET_JOINTS)
        # A latched state outlives a node that hangs. Asking for the result of a goal that does not
        # exist shows that the grasping node still answers, and changes nothing.
        self._ping_type = ClearTable.Impl.GetResultService
        self._ping = Service(node, self._ping_type, f"{topics.CLEAR_TABLE}/_action/get_result")

        self._active: dict[str, bool] = {}
        node.create_subscription(State, topics.STATE, self._on_state, qos.LATCHED)
        # Calibration and playback command motion directly.
        for action in MOTIONS:
            on_goals = partial(self._on_goals, action)
            node.create_subscription(
                GoalStatusArray, f"{action}/_action/status", on_goals, qos.LATCHED
            )

    def watch(self) -> None:
        """Blocks, and takes readings until `close`."""
        motion = 0
        while not self._closed.wait(READING_PERIOD):
            # A node that dies leaves its goals open, and its successor never speaks of them.
            if (life := self._stop.life() or 0) != motion:
                motion = life
                for action in MOTIONS:
                    self._note(action, False)
            if self._peers <= self._ready and topics.STATE in self._active:
                self._refresh()

    def carry_out(self, command: Command) -> Outcome:
        """Blocks until the command has ended."""
        work: dict[str, Callable[[], Outcome]] = {
            STOP: self.stop,
            RESET: self._reset_arm,
            FRESH_TRAY: lambda: self._trigger(self._empty, ANSWER_TIMEOUT),
            START: lambda: self._run(command.job),
        }
        try:
            outcome = work[command.name]()
        except Failure as failure:
            self._log.warning(f"The {command.name} failed: {failure}")
            outcome = Outcome(failure.code)
        # So that the PLC sees the command's end and its effects at once.
        self._refresh()
        return outcome

    def stop(self) -> Outcome:
        # Cancelling also ends a job whose stop is lost, or is reset by an operator straight away.
        self._cancelled.set()
        self._stop.call(Trigger.Request(), ANSWER_TIMEOUT)
        return Outcome()

    def close(self) -> None:
        """Ends every wait but those for a stop and for a job."""
        self._closed.set()

    def _run(self, job: int) -> Outcome:
        goal = self._job.send(ClearTable.Goal(job=job), ANSWER_TIMEOUT)
        # A job may take any time. The handshake stops it if the readings cease.
        result = goal.wait(math.inf, self._cancelled).result
        self._log.info(f"Job {job}: {result.message}")
        # A goal that the server lost comes back with a blank result, whose code reads as OK.
        code = Code.OK if result.success else Code(result.code or Code.INTERNAL)
        return Outcome(code, len(result.placed), sum(bool(left.part) for left in result.remaining))

    def _reset_arm(self) -> Outcome:
        self._cancelled.clear()
        # A reset occupies motion. While nothing is latched there, an operator may need it.
        latched = self._take_reading().fault != Code.OK
        return self._trigger(self._reset, RESET_TIMEOUT) if latched else Outcome()

    def _trigger(self, service: Service, timeout: float) -> Outcome:
        response = service.call(Trigger.Request(), timeout, self._closed)
        if not response.success:
            raise Failure(Code.BUSY, response.message)  # A Trigger has no code of its own.
        return Outcome()

    def _refresh(self) -> None:
        # With no new reading, the last one goes stale.
        with suppress(Failure):
            self._handshake.note_reading(self._take_reading())

    def _take_reading(self) -> Reading:
        asked = time.monotonic()
        answer = self._joints.call(GetJoints.Request(), ANSWER_TIMEOUT, self._closed)
        self._ping.call(self._ping_type.Request(), ANSWER_TIMEOUT, self._closed)
        at_view = answer.code == Code.OK and self._arm.is_at_view(answer.posture.joints)
        return Reading(asked, Code(answer.code), at_view)

    def _on_state(self, state: State) -> None:
        self._note(topics.STATE, state.phase != "idle")

    def _on_goals(self, action: str, goals: GoalStatusArray) -> None:
        self._note(action, any(goal.status in OPEN for goal in goals.status_list))

    def _note(self, source: str, active: bool) -> None:
        self._active[source] = active
        self._handshake.note_activity(any(list(self._active.values())))
