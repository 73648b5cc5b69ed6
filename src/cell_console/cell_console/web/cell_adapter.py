"""The page's orders, as calls of the cell's services and actions."""

import math
import threading
from typing import Any

from std_srvs.srv import Trigger

from cell_console.web.board import Board
from cell_console.web.orders import Answer, Order
from cell_core.errors import Code, Failure
from cell_interfaces.action import ClearTable, PickAndPlace
from cell_interfaces.srv import FreshTray, Retreat
from cell_ros import topics
from cell_ros.calls import Action, Service
from cell_ros.runtime import CellNode

# Wall seconds.
FIND_TIMEOUT = 2.0
"""Short, since an order must not wait for a node and then move the arm unexpectedly."""
STOP_TIMEOUT = 1.0
ANSWER_TIMEOUT = 600.0
"""Enough to power a real arm up, or to go home at the least speed."""


class _Abandoned(Exception):
    """Ends the wait for a goal, and unlike a `Failure` leaves the goal running."""


class RemoteCell:
    def __init__(self, node: CellNode, board: Board) -> None:
        self._board, self._closed = board, threading.Event()
        self._pick = Action(node, PickAndPlace, topics.PICK_AND_PLACE)
        self._clear = Action(node, ClearTable, topics.CLEAR_TABLE)
        self._retreat = Service(node, Retreat, topics.RETREAT)
        self._fresh = Service(node, FreshTray, topics.FRESH_TRAY)
        self._stop = Service(node, Trigger, topics.STOP)
        names = {
            "reset": topics.RESET,
            "home": topics.HOME,
            "release": topics.RELEASE,
            "empty": topics.EMPTY_TARGETS,
            "step": topics.STEP,
        }
        self._triggers = {order: Service(node, Trigger, name) for order, name in names.items()}

    def stop(self) -> str:
        """Blocks until the motion node has latched it."""
        return str(self._stop.call(Trigger.Request(), STOP_TIMEOUT).message)

    def close(self) -> None:
        """Ends every wait. What the cell is doing goes on."""
        self._closed.set()

    def carry_out(self, order: Order, stopped: threading.Event) -> Answer:
        request_id = f"console-{order.id}"
        if order.name == "pick":
            goal = PickAndPlace.Goal(part=order.part, target=order.target, request_id=request_id)
            return self._pursue(self._pick, goal, stopped)
        if order.name == "clear":
            goal = ClearTable.Goal(job=order.job, request_id=request_id)
            return self._pursue(self._clear, goal, stopped)
        if order.name == "retreat":
            request = Retreat.Request(distance=order.distance, confirmed=bool(order.confirms))
            return _answer(self._call(self._retreat, request, stopped))
        if order.name == "empty" and order.target:
            return _answer(self._call(self._fresh, FreshTray.Request(target=order.target), stopped))
        response = self._call(self._triggers[order.name], Trigger.Request(), stopped)
        code = Code.OK if response.success else self._board.code_of(response.message)
        return Answer(code, response.message)

    def _call(self, service: Service, request: Any, stopped: threading.Event) -> Any:
        _find(service, stopped)
        return service.call(request, ANSWER_TIMEOUT, self._closed)

    def _pursue(self, action: Action, goal: Any, stopped: threading.Event) -> Answer:
        def heard() -> float:
            if self._closed.is_set():
                raise _Abandoned
            return 0.0

        _find(action, stopped)
        try:
            # Cancelling also ends a request whose stop is lost, or is reset straight away.
            return _answer(action.send(goal, FIND_TIMEOUT).wait(math.inf, stopped, heard).result)
        except _Abandoned:
            return Answer(Code.INTERRUPTED, "The console has closed.")


def _find(endpoint: Service | Action, stopped: threading.Event) -> None:
    endpoint.wait_for_server(FIND_TIMEOUT, stopped)
    if stopped.is_set():
        raise Failure(Code.STOPPED, "A stop came first.")


def _answer(response: Any) -> Answer:
    # A goal that the server lost comes back with a blank result, whose code reads as OK.
    code = Code.OK if response.success else response.code or Code.INTERRUPTED
    left = tuple(
        (each.part, each.code, each.message) for each in getattr(response, "remaining", ())
    )
    return Answer(code, response.message, left)
