"""A topic that is read when it is needed, and costs nothing in between.

Drivers publish at up to 1 kHz. Delivered by the executor, that would take much of a core and hold
up every other callback.
"""

import threading
import time
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy


class _Unserved(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class Polled:
    """For any thread."""

    def __init__(self, node: Node, kind: type, topic: str, depth: int = 1) -> None:
        """Only the newest `depth` messages wait to be taken."""
        self.name: str = node.resolve_topic_name(topic)
        self._kind, self._depth, self._lock = kind, depth, threading.Lock()
        self._message: Any = None
        self._sent = 0.0
        profile = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._subscription = node.create_subscription(
            kind, topic, lambda _: None, profile, callback_group=_Unserved()
        )

    def take(self) -> list[Any]:
        """What has come since the last call, oldest first."""
        messages: list[Any] = []
        with self._lock, self._subscription.handle:
            while len(messages) < self._depth and (
                taken := self._subscription.handle.take_message(self._kind, False)
            ):
                self._message, self._sent = taken[0], taken[1]["source_timestamp"] * 1e-9
                messages.append(self._message)
        return messages

    def latest(self) -> Any:
        """None until a message has come."""
        self.take()
        return self._message

    @property
    def age(self) -> float:
        """Wall seconds since the last message taken was sent, for those that carry no stamp."""
        return time.time() - self._sent
