"""Watching other people's topics and nodes from outside, for a check of the cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible

from cell_ros.calls import Service


@dataclass
class Heard:
    """What came on one topic."""

    topic: str
    publishers: int = 0
    mismatch: str = ""
    """Why a publisher's quality of service does not match the cell's, if one does not."""
    messages: list[Any] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    """On the cell's clock."""


class Listener:
    def __init__(
        self, node: Node, kind: type, topic: str, qos: QoSProfile, now: Callable[[], float]
    ) -> None:
        """Subscribes as the cell's own nodes do."""
        self._node, self._qos = node, qos
        self._topic: str = node.resolve_topic_name(topic)
        self.received: list[tuple[float, Any]] = []
        self._subscription = node.create_subscription(
            kind, topic, lambda message: self.received.append((now(), message)), qos
        )

    def finish(self) -> Heard:
        self._node.executor.create_task(self._node.destroy_subscription, self._subscription)
        offers = self._node.get_publishers_info_by_topic(self._topic)
        verdicts = [qos_check_compatible(offer.qos_profile, self._qos) for offer in offers]
        reasons = [reason for verdict, reason in verdicts if verdict == QoSCompatibility.ERROR]
        received = list(self.received)
        return Heard(
            self._topic,
            len(offers),
            reasons[0].removeprefix("ERROR: ").split(";")[0] if reasons else "",
            [message for _, message in received],
            [arrival for arrival, _ in received],
        )


def read_parameters(node: Node, owner: str, names: Sequence[str], timeout: float) -> dict[str, Any]:
    """Of another node. One that it does not have reads as None."""
    service = Service(node, GetParameters, f"{owner}/get_parameters")
    # A node answers with nothing at all if any name is unknown to it, so each is asked alone.
    answers = {name: service.call(GetParameters.Request(names=[name]), timeout) for name in names}
    return {
        name: parameter_value_to_python(answer.values[0]) if answer.values else None
        for name, answer in answers.items()
    }
