"""Each node's line on /diagnostics."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from cell_ros import qos, topics
from cell_ros.timers import every

PERIOD = 1.0
"""Wall seconds, as diagnostic_updater has it."""
LINGERING = 10.0
"""For which a passing trouble stays a warning, so that a person can read it."""


@dataclass(frozen=True)
class Health:
    message: str = "Working."
    level: bytes = DiagnosticStatus.OK
    values: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def error(cls, message: str) -> "Health":
        return cls(message, DiagnosticStatus.ERROR)

    @classmethod
    def warning(cls, message: str) -> "Health":
        return cls(message, DiagnosticStatus.WARN)


class Diagnostics:
    def __init__(self, node: Node, health: Callable[[], Health]) -> None:
        self._node, self._health = node, health
        self._trouble, self._troubled_until = "", 0.0
        self._publisher = node.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, qos.RELIABLE)
        every(node, PERIOD, self._publish)

    def warn(self, trouble: str) -> None:
        self._trouble, self._troubled_until = trouble, time.monotonic() + LINGERING

    def _publish(self) -> None:
        health = self._health()
        status = DiagnosticStatus(
            name=self._node.get_fully_qualified_name(),
            hardware_id=self._node.get_namespace(),
            level=health.level,
            message=health.message,
            values=[KeyValue(key=key, value=str(each)) for key, each in health.values.items()],
        )
        if health.level == DiagnosticStatus.OK and time.monotonic() < self._troubled_until:
            status.level, status.message = DiagnosticStatus.WARN, self._trouble
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
