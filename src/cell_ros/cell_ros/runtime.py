"""How a node starts, spins and exits.

Each node has one executor thread; rclpy's MultiThreadedExecutor busy-waits while a callback runs.
A callback that must block is ``async`` and awaits `CellNode.in_thread`.
"""

import faulthandler
import gc
import json
import os
import signal
import sys
import threading
import traceback
import uuid
from collections.abc import Callable
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, NoReturn

import rclpy
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from cell_core.bundle import Bundle, load_bundle
from cell_core.calibration import load_calibrated
from cell_core.config import MODES, CellConfig, read_mode
from cell_core.errors import Failure, UserError
from cell_core.records import Records
from cell_ros import qos, topics
from cell_ros.diagnostics import Diagnostics, Health
from cell_ros.last_resort import exit_within
from cell_ros.memory import return_free_memory
from cell_ros.polled import Polled

NICENESS = 10
"""Against a node that steers, this gets a tenth of a core; on two cores, both have room."""
CRASHED, BAD_INPUT, NEVER_READY = 1, 2, 3
"""A node's exit statuses. After a signal it is 0."""
EXIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
EXIT_DEADLINE = 30.0
"""Seconds from the signal, after which a node that hangs shows its threads and ends itself."""
LEAVING_DEADLINE = 10
"""The same for leaving the network. The node's work is done by then, so its status stands."""


def driver_name(name: str, drivers: str) -> str:
    """Of an endpoint of the arm's or the gripper's driver.

    A vendor's launch file puts it at the root, and the simulator in the cell's namespace.
    """
    return name if drivers == "simulated" else f"/{name}"


class CellNode(Node):
    """Has the parameters ``parts``, ``config``, ``calibration``, ``records`` and a few more.

    Other callbacks run while an ``async`` one awaits, further calls of that same one included.
    """

    def __init__(self, name: str) -> None:
        self.settings: dict[str, str | int | float | bool] = {}
        """Every parameter that the node has read."""
        self._callbacks = ReentrantCallbackGroup()
        super().__init__(name, start_parameter_services=False, enable_rosout=False)
        paths = ("parts", "config", "calibration", "records")
        self._paths = {key: self.parameter(key, "") for key in paths}
        self.restarts = self.parameter("restarts", 0)
        """How often this node has died since the cell was started."""
        self.roster = self.parameter("roster", "").split()
        """The names of all the cell's nodes, in the graph's order."""
        self.mode = read_mode(self.parameter("mode", str(MODES[0])))
        self.drivers = self.parameter("drivers", "simulated")
        """simulated, mock (the vendor's driver with no robot behind it) or real."""
        # Under use_sim_time, rclpy's executor would spend a sixth of a core on these ticks.
        follows = self.parameter("simulated_time", False)
        self.simulator_ticks = Polled(self, Clock, "/clock") if follows else None
        """For `NodeClock`. The node's own clock stays the wall's."""
        self.is_ready = False
        self.diagnostics = Diagnostics(
            self, lambda: self.health() if self.is_ready else Health.warning("Starting.")
        )
        return_free_memory(self)
        if self.restarts:
            self.diagnostics.warn("It died, and was started again.")

    @property
    def default_callback_group(self) -> ReentrantCallbackGroup:
        return self._callbacks

    @cached_property
    def config(self) -> CellConfig:
        if self.restarts:
            return self.records.read_config()
        calibration = self._paths["calibration"]
        return load_calibrated(self._path("config"), Path(calibration) if calibration else None)

    @property
    def peers(self) -> list[str]:
        """The nodes that come before this one in the graph."""
        return list(takewhile(lambda name: name != self.get_name(), self.roster))

    @property
    def is_calibrated(self) -> bool:
        return bool(self._paths["calibration"])

    @cached_property
    def bundle(self) -> Bundle:
        """The running one. A changeover replaces it."""
        return load_bundle(self.records.bundle.resolve() if self.restarts else self._path("parts"))

    @property
    def records(self) -> Records:
        return Records(self._path("records"))

    def create_service(self, kind: Any, name: str, callback: Callable[[Any, Any], Any]) -> Any:
        return super().create_service(kind, name, callback, qos_profile=qos.REQUESTS)

    def health(self) -> Health:
        """For /diagnostics. Runs on the executor's thread."""
        return Health()

    def complain(self, failure: Failure) -> None:
        """Of a fault that no request is there to hear."""
        self.get_logger().error(failure.message, throttle_duration_sec=5)
        self.diagnostics.warn(failure.message)

    def parameter[Value: (str, int, float, bool)](self, name: str, default: Value) -> Value:
        """Declare a parameter, and return the value that the node was started with."""
        value: Value = self.declare_parameter(name, default).value
        self.settings[name] = value
        return value

    def driver_name(self, name: str) -> str:
        return driver_name(name, self.drivers)

    @property
    def joint_states(self) -> str:
        """The topic on which the arm's own driver reports its joints."""
        return self.driver_name(topics.ARM_STATES[self.config.arm.family.vendor])

    def before_ready(self) -> None:
        """Runs in a thread while the executor spins. The node counts as ready once it returns."""

    def before_exit(self) -> None:
        """Runs in a thread while the executor still spins, on a signal or after a crash."""

    def future(self) -> Future:
        """For callbacks to await."""
        return Future(executor=self.executor)

    async def in_thread[**P, T](
        self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run blocking work without holding up the executor."""
        executor, future = self.executor, self.future()

        def finish() -> None:
            try:
                future.set_result(work(*args, **kwargs))
            except Exception as error:
                future.set_exception(error)
            executor.wake()

        threading.Thread(target=finish, daemon=True).start()
        result: T = await future
        return result

    def _path(self, key: str) -> Path:
        if not self._paths[key]:
            raise UserError(f"The parameter '{key}' is not set. Start the cell with `cell up`.")
        return Path(self._paths[key])


def run(node_class: Callable[[], CellNode], *, gives_way: bool = False) -> NoReturn:
    """A node's whole life. One that `gives_way` has a lower priority than those that steer."""
    if gives_way:
        os.nice(NICENESS)
    # Python runs handlers in the main thread only, which may be asleep in DDS. The wake-up pipe
    # is written at once, so a thread can wait on that.
    exit_requested, request_exit = os.pipe()
    os.set_blocking(request_exit, False)
    signal.set_wakeup_fd(request_exit)
    for number in EXIT_SIGNALS:
        signal.signal(number, lambda *_: None)

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_class()
        status = _spin(node, exit_requested, request_exit)
        exit_within(LEAVING_DEADLINE, status)
        destroy(node)
    except Exception as error:
        status = _report(error, was_ready=False)
    rclpy.shutdown()
    # As Python finalises it restores the default handlers, under which a repeated Ctrl-C kills.
    for number in EXIT_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit(status)


def destroy(node: Node) -> None:
    """Also destroys actions, which rclpy leaves to keep the DDS participant alive."""
    for waitable in list(node.waitables):
        waitable.destroy()
    node.destroy_node()


def _spin(node: CellNode, exit_requested: int, request_exit: int) -> int:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    finished = threading.Event()
    status = 0

    async def announce() -> None:
        started = node.create_publisher(String, topics.STARTED, qos.LATCHED)
        settings = node.settings | {"process": uuid.uuid4().hex}
        started.publish(String(data=json.dumps({node.get_name(): settings})))
        await node.in_thread(node.before_ready)
        # A full collection of all that has been imported would stall every thread, also mid-move.
        gc.freeze()
        ready = node.create_publisher(String, topics.READY, qos.LATCHED)
        ready.publish(String(data=node.get_name()))
        node.is_ready = True

    def wind_down() -> None:
        nonlocal status
        os.read(exit_requested, 1)
        faulthandler.dump_traceback_later(EXIT_DEADLINE, exit=True)
        try:
            node.before_exit()
        except Exception as error:
            status = _report(error, was_ready=True)
        executor.create_task(finished.set)  # only a task makes `spin_once` return

    closer = threading.Thread(target=wind_down, daemon=True)
    closer.start()
    executor.create_task(announce)
    while not finished.is_set():
        try:
            executor.spin_once()
        except Exception as error:
            # Spinning goes on, because `before_exit` may have an arm to stop.
            if not status:
                status = _report(error, node.is_ready)
                os.write(request_exit, b"\0")
    closer.join()
    executor.shutdown(timeout_sec=0)  # a callback that still awaits will never be resumed
    return status


def _report(error: Exception, was_ready: bool) -> int:
    if isinstance(error, UserError | Failure):
        print(error, file=sys.stderr)
    else:
        traceback.print_exception(error)
    if was_ready:
        return CRASHED
    return BAD_INPUT if isinstance(error, UserError) else NEVER_READY
