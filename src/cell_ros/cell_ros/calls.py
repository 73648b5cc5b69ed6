"""Blocking calls of services and actions, each with a deadline in wall time.

They are for worker threads and command-line clients. On the executor's own thread they would
only time out, because that thread delivers the answer.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from cell_core.errors import Code, Failure
from cell_ros import qos, topics
from cell_ros.lives import restarts, watch_started

POLL = 0.005
"""Seconds between looks at what gives no notice of a change."""
CANCEL_TIMEOUT = 5.0
"""For a server to wind up a cancelled goal."""
LIVENESS_PERIOD = 0.25


def wait_until(
    condition: Callable[[], object],
    timeout: float,
    reason: str,
    cancel: threading.Event | None = None,
) -> None:
    """Poll a condition. ``reason`` is the sentence for the failure if it never holds."""
    deadline = time.monotonic() + timeout
    while not condition():
        _check(deadline, reason, cancel)
        time.sleep(POLL)


def _check(deadline: float, reason: str, cancel: threading.Event | None) -> None:
    if cancel is not None and cancel.is_set():
        raise Failure(Code.STOPPED, "The request was cancelled.")
    if time.monotonic() >= deadline:
        raise Failure(Code.TIMEOUT, reason)


class _Endpoint:
    def __init__(
        self, node: Node, name: str, is_served: Callable[[], bool], server: str = ""
    ) -> None:
        self.node = node
        self.name: str = node.resolve_topic_name(name)
        self.is_served = is_served
        self._server = server or topics.SERVERS.get(name, "")
        self._started = watch_started(node) if self._server else {}
        self.when_lost = Code.TIMEOUT
        """The code for a server that goes away before it answers."""

    def life(self) -> int | None:
        """How often the cell has restarted the node that serves this. None until that is heard."""
        return restarts(self._started, self._server) if self._server in self._started else None

    def server(self) -> object:
        """Differs for each process that serves this, even of a new cell. None until it is heard."""
        return self._started.get(self._server)

    def wait_for_server(self, timeout: float, cancel: threading.Event | None = None) -> None:
        reason = f"Nothing serves {self.name} after {timeout:g} s. Is its node running?"
        wait_until(self.is_served, timeout, reason, cancel)


class _Reply:
    """The answer to a request that is sent from the executor's thread.

    rclpy's action client notes a request only after sending it, so it would drop a quick answer
    to one sent from any other thread.
    """

    def __init__(self, endpoint: _Endpoint, send: Callable[[], Future]) -> None:
        self.arrived = threading.Event()
        self._endpoint, self._server = endpoint, endpoint.server()
        self._value: Any = None
        self._error: Exception | None = None
        self._future: Future | None = None
        endpoint.node.executor.create_task(self._send, send)

    def wait(
        self,
        timeout: float,
        cancel: threading.Event | None = None,
        heard: Callable[[], float] = lambda: 0.0,
    ) -> Any:
        name, deadline = self._endpoint.name, time.monotonic() + timeout
        period = LIVENESS_PERIOD if cancel is None else POLL
        while not self.arrived.wait(max(0.0, min(period, deadline - time.monotonic()))):
            deadline = max(deadline, heard() + timeout)
            _check(deadline, f"{name} did not answer within {timeout:g} s.", cancel)
            # Asked twice: a server seems absent for a moment whenever the middleware adds or drops
            # the endpoints of another, such as its dead forerunner's.
            is_overdue = self._is_orphaned() and not self.arrived.wait(LIVENESS_PERIOD)
            if is_overdue and self._is_orphaned():
                raise Failure(self._endpoint.when_lost, f"{name} went away before it answered.")
        if self._error:
            raise self._error
        return self._value

    def then(self, callback: Callable[[Any], object]) -> None:
        """Have the executor call back with the answer, whenever that comes."""

        def attach() -> None:
            if self._future is not None:
                self._future.add_done_callback(lambda future: callback(future.result()))

        self._endpoint.node.executor.create_task(attach)

    def _is_orphaned(self) -> bool:
        server = self._endpoint.server()
        self._server = self._server or server
        return server != self._server or not self._endpoint.is_served()

    def _send(self, send: Callable[[], Future]) -> None:
        try:
            self._future = send()
            self._future.add_done_callback(self._receive)
        except Exception as error:
            self._error = error
            self.arrived.set()

    def _receive(self, future: Future) -> None:
        self._value = future.result()
        self.arrived.set()


class Service(_Endpoint):
    def __init__(self, node: Node, service_type: type, name: str, server: str = "") -> None:
        """`server` names the cell's node that serves it, where `topics.SERVERS` does not."""
        self._client = node.create_client(
            service_type, name, qos_profile=qos.REQUESTS, callback_group=ReentrantCallbackGroup()
        )
        super().__init__(node, name, self._client.service_is_ready, server)

    def call(self, request: Any, timeout: float, cancel: threading.Event | None = None) -> Any:
        """The response. The timeout applies to finding the server, and again to its answer."""
        self.wait_for_server(timeout, cancel)
        return _Reply(self, lambda: self._client.call_async(request)).wait(timeout, cancel)


class Goal:
    """A goal that a server has accepted."""

    def __init__(self, action: _Endpoint, handle: Any) -> None:
        self._action = action
        self._handle = handle
        self._outcome = _Reply(action, handle.get_result_async)

    @property
    def done(self) -> bool:
        return self._outcome.arrived.is_set()

    def cancel(self) -> None:
        """Ask the server to give up. Does not block."""
        _Reply(self._action, self._handle.cancel_goal_async)

    def wait(
        self,
        timeout: float,
        cancel: threading.Event | None = None,
        heard: Callable[[], float] = lambda: 0.0,
    ) -> Any:
        """The outcome, which has ``status`` (action_msgs/GoalStatus) and ``result``.

        A goal is never left running: it is cancelled on a timeout or Ctrl-C. When ``cancel`` is
        set, the outcome is the server's answer to that. ``heard`` gives the monotonic time of
        the server's last sign of life, from which the timeout counts anew.
        """
        try:
            return self._outcome.wait(timeout, cancel, heard)
        except Failure as failure:
            self.cancel()
            if failure.code != Code.STOPPED:
                raise
            return self._outcome.wait(CANCEL_TIMEOUT)
        except KeyboardInterrupt:
            self.cancel()
            self._outcome.arrived.wait(CANCEL_TIMEOUT)
            raise


class Action(_Endpoint):
    def __init__(self, node: Node, action_type: type, name: str, server: str = "") -> None:
        """`server` is as for a `Service`."""
        self._client = ActionClient(
            node, action_type, name, callback_group=ReentrantCallbackGroup(), **qos.ACTION
        )
        super().__init__(node, name, self._client.server_is_ready, server)

    def send(
        self,
        goal: Any,
        timeout: float,
        feedback: Callable[[Any], None] | None = None,
        rejected: Code = Code.BAD_REQUEST,
    ) -> Goal:
        """Returns once the goal is accepted, and fails with ``rejected`` if it is not."""
        self.wait_for_server(timeout)
        listener = feedback and (lambda message: feedback(message.feedback))
        reply = _Reply(self, lambda: self._client.send_goal_async(goal, listener))
        try:
            handle = reply.wait(timeout)
        except (Failure, KeyboardInterrupt):
            # Nobody watches this goal any more, so it must not run if it is accepted after all.
            reply.then(lambda late: late.accepted and late.cancel_goal_async())
            raise
        if not handle.accepted:
            raise Failure(rejected, f"{self.name} rejected the goal.")
        return Goal(self, handle)

    def call(
        self,
        goal: Any,
        timeout: float,
        cancel: threading.Event | None = None,
        feedback: Callable[[Any], None] | None = None,
    ) -> Any:
        """The result, however the goal ended. See `Goal.wait`."""
        self.wait_for_server(timeout, cancel)
        return self.send(goal, timeout, feedback).wait(timeout, cancel).result
