"""An operator who asks for picks, and after a failure does what the manual says."""

import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from cell.supervisor import POLL, RunningCell
from cell_core.errors import Code, Failure
from cell_interfaces.msg import Audit, State
from cell_interfaces.srv import Grasp, InjectFault, Retreat
from cell_ros import qos, topics
from cell_ros.answers import succeeded
from cell_ros.calls import Service
from cell_ros.conversions import to_seconds
from cell_ros.latest import Latest
from cell_ros.polled import Polled

CLIENTS = 20
# Wall seconds.
PATIENCE = 90.0
"""After which a request counts as unanswered."""
BRIEF = 15.0
MOVING = 0.2
"""Rad/s. Fingers are slower, in m/s."""
RETREAT = 0.06
"""Metres."""


class Operator:
    """Its waits keep the cell's dead nodes restarting, so it is for the main thread."""

    def __init__(self, cell: RunningCell, threads: ThreadPoolExecutor) -> None:
        self.cell, self._threads = cell, threads
        node = cell.client
        self._graspers = [Service(node, Grasp, topics.GRASP) for _ in range(CLIENTS)]
        self._retreat = Service(node, Retreat, topics.RETREAT)
        self._inject = Service(node, InjectFault, topics.INJECT_FAULT, "simulator")
        triggers = (topics.RESET, topics.RELEASE, topics.EMPTY_TARGETS, topics.STOP)
        self._triggers = {name: Service(node, Trigger, name) for name in triggers}
        self.state, self.audit = Latest(), Latest()
        node.create_subscription(State, topics.STATE, self.state.keep, qos.LATCHED)
        node.create_subscription(Audit, topics.AUDIT, self.audit.keep, qos.LATCHED)
        self._ticks = Polled(node, Clock, "/clock")
        self._joints = Polled(node, JointState, topics.JOINT_STATES)
        self.has_killed = False
        """In this scene. Only then is a request sent again."""
        self.answers: list[tuple[str, Any]] = []
        """Each request's id and its response, which is None if none came."""

    def sees_motion(self) -> bool:
        joints = self._joints.latest()
        return bool(joints) and max(map(abs, joints.velocity)) > MOVING

    def simulated_time(self) -> float:
        self.wait(self._ticks.latest)
        return to_seconds(self._ticks.latest().clock)

    def ask(self, request_id: str = "", client: int = 0) -> Future[Any]:
        """For one pick. The request is repeated, under its id, if the node that had it dies."""
        request_id, service = request_id or uuid.uuid4().hex, self._graspers[client]

        def call() -> Any:
            answer = self._send(service, Grasp.Request(request_id=request_id))
            self.answers.append((request_id, answer))
            return answer

        return self._threads.submit(call)

    def wait(self, condition: Callable[[], object], timeout: float = 2 * PATIENCE) -> bool:
        """Whether it came to hold."""
        deadline = time.monotonic() + timeout
        while not (holds := condition()) and time.monotonic() < deadline:
            self.cell.check()
            time.sleep(POLL / 5)
        return bool(holds)

    def pause(self, seconds: float) -> None:
        self.wait(lambda: False, seconds)

    def result[T](self, future: Future[T]) -> T:
        self.wait(future.done)
        return future.result(0)

    def call(self, service: Service, request: Any) -> Any:
        """For requests that do no harm if they are carried out twice."""
        answer = self.result(self._threads.submit(self._send, service, request))
        if answer is None:
            raise Failure(Code.TIMEOUT, f"{service.name} did not answer.")
        return answer

    def trigger(self, name: str) -> Any:
        return self.call(self._triggers[name], Trigger.Request())

    def inject(self, kind: str, seconds: float = 0.0, size: float = 0.0) -> None:
        request = InjectFault.Request(kind=kind, seconds=float(seconds), size=float(size))
        succeeded(self._inject.call(request, BRIEF))

    def mend(self, code: Code) -> None:
        """After an answer with this code."""
        if self.state.message.fault_code or code in (Code.STOPPED, Code.INTERRUPTED):
            self.trigger(topics.RESET)
        if code is Code.HOLDING:
            with suppress(Failure):  # The part may have fallen out.
                self.inject("take_part")
            self.trigger(topics.RELEASE)
        elif code in (Code.CONTACT, Code.UNSAFE):
            self.call(self._retreat, Retreat.Request(distance=RETREAT, confirmed=True))
        elif code is Code.TARGET_OCCUPIED:
            self.trigger(topics.EMPTY_TARGETS)

    def _send(self, service: Service, request: Any) -> Any:
        deadline = time.monotonic() + PATIENCE
        while (left := deadline - time.monotonic()) > 0:
            # A request can be lost to a node that is known to the middleware, but already dead.
            with suppress(Failure):
                return service.call(request, min(left, BRIEF) if self.has_killed else left)
            if not self.has_killed:
                break
        return None
