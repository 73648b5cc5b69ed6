"""A node for programs that operate a cell from outside: commands, benchmarks and tests."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from cell_ros import qos, topics
from cell_ros.runtime import destroy


@contextmanager
def client_node(namespace: str = topics.DEFAULT_NAMESPACE) -> Iterator[Node]:
    """A node that spins in a thread, so that the caller may block. Signals stay the caller's."""
    context = Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(
        f"client_{uuid.uuid4().hex[:8]}",
        namespace=namespace,
        context=context,
        start_parameter_services=False,
        enable_rosout=False,
    )
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    finished = threading.Event()

    def spin() -> None:
        while not finished.is_set():
            executor.spin_once()

    spinner = threading.Thread(target=spin, daemon=True)
    spinner.start()
    try:
        yield node
    finally:
        executor.create_task(finished.set)  # only a task makes `spin_once` return
        spinner.join()
        executor.shutdown()
        destroy(node)
        context.shutdown()


def watch_ready(node: Node) -> set[str]:
    """A set that fills with the names of the ready nodes in this node's namespace."""
    names: set[str] = set()
    node.create_subscription(
        String, topics.READY, lambda message: names.add(message.data), qos.LATCHED_BY_MANY
    )
    return names
