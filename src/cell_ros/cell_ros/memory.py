"""Keeps a node's size from creeping up over a shift."""

import ctypes

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

PERIOD = 2.0
"""Wall seconds."""


def return_free_memory(node: Node) -> None:
    """glibc keeps what images once took in each thread's heap, until told to give it back."""
    trim = ctypes.CDLL(None).malloc_trim
    node.create_timer(PERIOD, lambda: trim(0), clock=Clock(clock_type=ClockType.STEADY_TIME))
