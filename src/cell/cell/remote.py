"""A running cell, as the commands operate it over ROS."""

from collections.abc import Callable

from rclpy.node import Node
from std_srvs.srv import Trigger

from cell_core.errors import Code, Failure, UserError
from cell_interfaces.action import ClearTable, PickAndPlace
from cell_interfaces.msg import Placed, State
from cell_interfaces.srv import FreshTray
from cell_ros import qos, topics
from cell_ros.answers import succeeded
from cell_ros.calls import Action, Service, wait_until
from cell_ros.latest import Latest

# Wall seconds.
FIND_TIMEOUT = 10.0
RESET_TIMEOUT = 120.0
"""A real arm has to power up and release its brakes."""
PICK_TIMEOUT = 1800.0
"""Enough for every try at the least speed, or in step mode."""
CLEAR_TIMEOUT = 8 * PICK_TIMEOUT


def no_cell(node: Node) -> UserError:
    return UserError(
        f"No cell is running as {node.get_namespace()}. Start one, or give --namespace."
    )


class RemoteCell:
    def __init__(self, node: Node) -> None:
        self._pick = Action(node, PickAndPlace, topics.PICK_AND_PLACE)
        self._clear = Action(node, ClearTable, topics.CLEAR_TABLE)
        self._fresh = Service(node, FreshTray, topics.FRESH_TRAY)
        triggers = (topics.STOP, topics.RESET, topics.STEP, topics.RELEASE, topics.EMPTY_TARGETS)
        self._triggers = {name: Service(node, Trigger, name) for name in triggers}
        self._state = Latest()
        node.create_subscription(State, topics.STATE, self._state.keep, qos.LATCHED)

    def grasp(self, part: str = "", target: str = "") -> Placed:
        """As an action, so that Ctrl-C stops the arm."""
        goal = self._pick.send(PickAndPlace.Goal(part=part, target=target), FIND_TIMEOUT)
        return succeeded(goal.wait(PICK_TIMEOUT).result).placed

    def clear_table(self, on_phase: Callable[[str], None], job: int = 0) -> ClearTable.Result:
        goal = self._clear.send(
            ClearTable.Goal(job=job), FIND_TIMEOUT, lambda news: on_phase(news.phase)
        )
        return goal.wait(CLEAR_TIMEOUT).result

    def fresh_tray(self, target: str) -> str:
        self._fresh.wait_for_server(FIND_TIMEOUT)
        answer = self._fresh.call(FreshTray.Request(target=target), FIND_TIMEOUT)
        return str(succeeded(answer).message)

    def trigger(self, name: str) -> str:
        """Call a Trigger service, and return its answer."""
        service = self._triggers[name]
        service.wait_for_server(FIND_TIMEOUT)
        patience = RESET_TIMEOUT if name == topics.RESET else FIND_TIMEOUT
        response = service.call(Trigger.Request(), patience)
        if not response.success:
            # A Trigger has no code. Each of these is refused only in a fault or during a request.
            raise Failure(Code.STOPPED if self.state().fault else Code.BUSY, response.message)
        return str(response.message)

    def state(self) -> State:
        wait_until(
            lambda: self._state.message, FIND_TIMEOUT, "No cell answers. Start one with `cell up`."
        )
        return self._state.message
