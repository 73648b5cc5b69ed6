"""Subscriptions that exist only while their messages are wanted.

Perception is a chain of these. When nothing listens at its end, no link subscribes, and the camera
has nobody to send images to.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription


class Demand:
    """Wanted while any of its publishers has a subscriber, or while anything holds it."""

    def __init__(self, node: Node, on_idle: Callable[[], None] = lambda: None) -> None:
        """``on_idle`` is called after unsubscribing, to drop what would otherwise go stale."""
        self._node = node
        self._on_idle = on_idle
        self._inputs: list[tuple[type, str, Callable[[Any], Any], QoSProfile]] = []
        self._subscriptions: list[Subscription] = []
        self._publishers: list[Publisher] = []
        self._holders = 0
        self._lock = threading.Lock()
        self._changed = node.create_guard_condition(self._update)

    @property
    def active(self) -> bool:
        return bool(self._subscriptions)

    def subscribe(
        self, message_type: type, topic: str, callback: Callable[[Any], Any], qos: QoSProfile
    ) -> None:
        """Add an input. Call this before the node spins."""
        self._inputs.append((message_type, topic, callback, qos))

    def publisher(self, message_type: type, topic: str, qos: QoSProfile) -> Publisher:
        """Create a publisher whose subscribers make the inputs wanted."""
        events = PublisherEventCallbacks(matched=lambda _: self._update())
        publisher = self._node.create_publisher(message_type, topic, qos, event_callbacks=events)
        self._publishers.append(publisher)
        return publisher

    @contextmanager
    def held(self) -> Iterator[None]:
        """Want the inputs for the length of a block, in any thread."""
        self._hold(1)
        try:
            yield
        finally:
            self._hold(-1)

    def _hold(self, change: int) -> None:
        with self._lock:
            self._holders += change
        self._changed.trigger()

    def _update(self) -> None:
        wanted = self._holders or any(each.get_subscription_count() for each in self._publishers)
        if wanted and not self.active:
            self._subscriptions = [self._node.create_subscription(*each) for each in self._inputs]
        elif self.active and not wanted:
            while self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop())
            self._on_idle()
