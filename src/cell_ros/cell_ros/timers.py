"""Timers that go by the wall, whatever clock their node follows and however that is stepped."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer


def every(node: Node, seconds: float, callback: Callable[[], object]) -> Timer:
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))
