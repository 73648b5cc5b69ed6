"""How each node of a cell is, as a client hears it on /diagnostics."""

import time
from contextlib import suppress
from dataclasses import dataclass

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from cell_core.errors import Failure
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.diagnostics import PERIOD
from cell_ros.lives import watch_started

SILENCE = 4 * PERIOD
LEVELS = {DiagnosticStatus.OK: "ok", DiagnosticStatus.WARN: "warning"}


@dataclass(frozen=True)
class Condition:
    level: str
    """ok, warning, error or silent."""
    message: str


SILENT = Condition("silent", "It does not report. It has died, hangs or is starting.")


class RollCall:
    def __init__(self, node: Node) -> None:
        self._namespace = node.get_namespace()
        self._started = watch_started(node)
        self._heard: dict[str, tuple[float, Condition]] = {}
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._hear, qos.RELIABLE)

    def take(self) -> dict[str, Condition]:
        """Waits until each node has reported, or has been silent for long."""
        with suppress(Failure):
            wait_until(
                lambda: self._started and SILENT not in self._conditions().values(), SILENCE, ""
            )
        return self._conditions()

    def _conditions(self) -> dict[str, Condition]:
        heard, oldest = dict(self._heard), time.monotonic() - SILENCE
        recent = {name: condition for name, (at, condition) in heard.items() if at > oldest}
        # A dead node's announcement has gone with it, so the others must tell that it belongs.
        started = self._started.copy()
        roster = [name for each in started.values() for name in each.get("roster", "").split()]
        names = {*heard, *started, *(roster or topics.SERVERS.values())}
        return {name: recent.get(name, SILENT) for name in sorted(names)}

    def _hear(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.hardware_id == self._namespace:
                condition = Condition(LEVELS.get(status.level, "error"), status.message)
                self._heard[status.name.rpartition("/")[2]] = time.monotonic(), condition
