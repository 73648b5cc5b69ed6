"""Keeps a node's size from creeping up over a shift."""

import ctypes

from rclpy.node import Node

from cell_ros.timers import every

PERIOD = 2.0
"""Wall seconds."""


def return_free_memory(node: Node) -> None:
    """glibc keeps what images once took in each thread's heap, until told to give it back."""
    trim = ctypes.CDLL(None).malloc_trim
    every(node, PERIOD, lambda: trim(0))
