"""A running cell, as the commands and integrators' programs operate it. See docs/client.md."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from cell.arguments import read_namespace
from cell.environment import cell_variables
from cell_core.errors import Code, Failure, UserError
from cell_core.files import expanded
from cell_interfaces.action import ClearTable, PickAndPlace, RunPolicy
from cell_interfaces.msg import Placed, Placement, State
from cell_interfaces.srv import FreshTray, LoadBundle, Locate, Retreat
from cell_ros import qos, topics
from cell_ros.answers import succeeded
from cell_ros.calls import Action, Service, wait_until
from cell_ros.client import client_node
from cell_ros.latest import Latest
from cell_ros.lives import watch_started
from cell_ros.roll_call import Condition, RollCall

# Wall seconds.
FIND_TIMEOUT = 10.0
RESTART_TIMEOUT = 30.0
"""For a node that has died to be back, on a busy computer."""
STATE_DELAY = 0.5
"""By which the state may follow the answer that it was published before."""
LOOK_TIMEOUT = 60.0
RESET_TIMEOUT = 120.0
"""A real arm has to power up and release its brakes."""
LOAD_TIMEOUT = 600.0
"""The grasps of a bundle that was taught for other fingers are worked out anew."""
PICK_TIMEOUT = 1800.0
"""Enough for every try at the least speed, or in step mode."""
CLEAR_TIMEOUT = 8 * PICK_TIMEOUT
MAX_SENDS = 4

TRIGGERS = {
    topics.STOP: FIND_TIMEOUT,
    topics.RESET: RESET_TIMEOUT,
    topics.STEP: FIND_TIMEOUT,
    topics.RELEASE: FIND_TIMEOUT,
    topics.HOME: PICK_TIMEOUT,
    topics.EMPTY_TARGETS: FIND_TIMEOUT,
}
"""With the time that each may take."""


class PlacedThenFailed(Failure):
    """The part is on its target, but the arm did not return or the pick is not yet logged."""

    def __init__(self, answer: PickAndPlace.Result) -> None:
        super().__init__(Code(answer.code), answer.message)
        self.placed: Placed = answer.placed


def no_cell(node: Node) -> UserError:
    return UserError(
        f"No cell is running as {node.get_namespace()}. Start one, or give --namespace."
    )


@contextmanager
def connect(namespace: str = topics.DEFAULT_NAMESPACE) -> Iterator["RemoteCell"]:
    """With the cell's own middleware settings, which keep discovery on this computer."""
    os.environ.update(cell_variables())
    with client_node(read_namespace(namespace)) as node:
        try:
            yield RemoteCell(node)
        except Failure as failure:
            if failure.code is Code.TIMEOUT and not watch_started(node):
                raise no_cell(node) from None
            raise


class RemoteCell:
    """Each call blocks until it is answered, and raises `Failure` unless it says otherwise."""

    def __init__(self, node: Node) -> None:
        self.node, self._started = node, watch_started(node)
        self._triggers = {name: Service(node, Trigger, name) for name in TRIGGERS}
        self._pick = Action(node, PickAndPlace, topics.PICK_AND_PLACE)
        self._clear = Action(node, ClearTable, topics.CLEAR_TABLE)
        self._play = Action(node, RunPolicy, topics.RUN_POLICY, "policy")
        self._fresh = Service(node, FreshTray, topics.FRESH_TRAY)
        self._retreat = Service(node, Retreat, topics.RETREAT)
        self._load = Service(node, LoadBundle, topics.LOAD_BUNDLE)
        self._locate = Service(node, Locate, topics.LOCATE)
        self._state = Latest()
        node.create_subscription(State, topics.STATE, self._state.keep, qos.LATCHED)

    def grasp(self, part: str = "", target: str = "", request_id: str = "") -> Placed:
        """As an action, so that Ctrl-C stops the arm."""
        goal = PickAndPlace.Goal(part=part, target=target, request_id=request_id)
        answer = self._run_once(self._pick, goal, PICK_TIMEOUT)
        if answer.code and answer.placed.part:
            raise PlacedThenFailed(answer)
        return succeeded(answer).placed

    def clear_table(
        self, on_phase: Callable[[str], None] | None = None, job: int = 0, request_id: str = ""
    ) -> ClearTable.Result:
        """Returns the answer even if that is a failure, since parts may have been placed."""
        goal = ClearTable.Goal(job=job, request_id=request_id)
        return self._run_once(self._clear, goal, CLEAR_TIMEOUT, on_phase)

    def play(self) -> str:
        """One game of the wire loop. Ctrl-C stops the arm."""
        wait_until(lambda: self._started, FIND_TIMEOUT, "No cell answers.")
        if self.picks():
            raise Failure(Code.BAD_REQUEST, "This cell picks parts. Start it with task:=wire_loop.")
        self._play.wait_for_server(RESTART_TIMEOUT)
        outcome = self._play.send(RunPolicy.Goal(), FIND_TIMEOUT).wait(PICK_TIMEOUT)
        if not succeeded(outcome.result).message:
            # A node answers with a blank result for a goal that its forerunner accepted.
            raise Failure(Code.TIMEOUT, f"{self._play.name} lost the goal, so the arm has stopped.")
        return str(outcome.result.message)

    def picks(self) -> bool:
        """False once a node has told that the cell has no grasping node."""
        rosters = [each.get("roster", "").split() for each in list(self._started.values())]
        return all("grasping" in roster for roster in rosters if roster)

    def locate(self) -> list[Placement]:
        """The taught parts in a new frame, those outside the pick region included."""
        self._find(self._locate)
        return list(succeeded(self._locate.call(Locate.Request(), LOOK_TIMEOUT)).parts)

    def stop(self) -> str:
        return self.trigger(topics.STOP)

    def reset(self) -> str:
        return self.trigger(topics.RESET)

    def release(self) -> str:
        return self.trigger(topics.RELEASE)

    def home(self) -> str:
        self._find(self._triggers[topics.HOME])
        with self._stopping_if_unanswered():
            response = self._call_trigger(topics.HOME)
        return self._outcome(response)

    def retreat(self, distance: float, confirmed: bool = False) -> str:
        """By so many metres. Unless confirmed, it fails as UNCONFIRMED with what it would do."""
        self._find(self._retreat)
        request = Retreat.Request(distance=float(distance), confirmed=confirmed)
        with self._stopping_if_unanswered():
            answer = self._retreat.call(request, PICK_TIMEOUT)
        return str(succeeded(answer).message)

    def load_bundle(self, folder: str | Path) -> str:
        self._find(self._load)
        request = LoadBundle.Request(path=str(expanded(folder).resolve()))
        return str(succeeded(self._load.call(request, LOAD_TIMEOUT)).message)

    def empty_targets(self) -> str:
        return self.trigger(topics.EMPTY_TARGETS)

    def fresh_tray(self, target: str) -> str:
        self._find(self._fresh)
        answer = self._fresh.call(FreshTray.Request(target=target), FIND_TIMEOUT)
        return str(succeeded(answer).message)

    def trigger(self, name: str) -> str:
        """Call one of `TRIGGERS`, and return its answer."""
        self._find(self._triggers[name])
        return self._outcome(self._call_trigger(name))

    def state(self) -> State:
        wait_until(
            lambda: self._state.message or not self.picks(),
            FIND_TIMEOUT,
            "The grasping node does not answer.",
        )
        self._check_picks()
        return self._state.message

    def health(self) -> dict[str, Condition]:
        """Of each node, by its name."""
        return self._roll_call.take()

    @cached_property
    def _roll_call(self) -> RollCall:
        return RollCall(self.node)

    def _find(self, service: Service) -> None:
        needs_picking = service not in (self._triggers[topics.STOP], self._triggers[topics.RESET])
        wait_until(
            lambda: service.is_served() or (needs_picking and not self.picks()),
            FIND_TIMEOUT,
            f"Nothing serves {service.name} after {FIND_TIMEOUT:g} s. Is its node running?",
        )
        if needs_picking:
            self._check_picks()

    def _check_picks(self) -> None:
        if not self.picks():
            raise Failure(Code.BAD_REQUEST, "This cell plays the wire loop, and picks nothing.")

    def _call_trigger(self, name: str) -> Trigger.Response:
        return self._triggers[name].call(Trigger.Request(), TRIGGERS[name])

    def _outcome(self, response: Trigger.Response) -> str:
        """A Trigger has no code, but the state has that of a request which ran."""
        if response.success:
            return str(response.message)
        with suppress(Failure):
            wait_until(lambda: self.state().message == response.message, STATE_DELAY, "")
        state = self._state.message or State()
        code = state.code if state.message == response.message else state.fault_code
        raise Failure(Code(code or Code.BUSY), response.message)

    @contextmanager
    def _stopping_if_unanswered(self) -> Iterator[None]:
        """A service cannot be cancelled, and the arm must not move on with nobody waiting."""
        try:
            yield
        except (Failure, KeyboardInterrupt):
            with suppress(Failure):
                self.stop()
            raise

    def _run_once(
        self,
        action: Action,
        goal: Any,
        timeout: float,
        on_phase: Callable[[str], None] | None = None,
    ) -> Any:
        """A restarted node knows the id from the pick log, and does not run it again.

        A cell that was started anew counts its restarts from 0. It is sent nothing, as it must
        stand still until somebody asks.
        """
        goal.request_id = goal.request_id or uuid.uuid4().hex
        listener = (lambda news: on_phase(news.phase)) if on_phase else None
        wait_until(lambda: self._started, FIND_TIMEOUT, "No cell answers.")
        self._check_picks()
        wait_until(lambda: action.life() is not None, RESTART_TIMEOUT, "No grasping node answers.")
        action.wait_for_server(RESTART_TIMEOUT)
        life = action.life() or 0
        unknown = f"What became of request '{goal.request_id}' is unknown. Look at `cell log`."
        for _ in range(MAX_SENDS):
            try:
                result = action.send(goal, FIND_TIMEOUT, listener).wait(timeout).result
            except Failure as failure:
                if failure.code is not Code.TIMEOUT:
                    raise
                reason = f"{failure} {unknown}"
            else:
                if result.success or result.code:
                    return result
                # A node answers with a blank result for a goal that its forerunner accepted.
                reason = f"{action.name} lost the goal. {unknown}"
            wait_until(lambda: (action.life() or 0) > life, RESTART_TIMEOUT, reason)
        raise Failure(Code.TIMEOUT, reason)
