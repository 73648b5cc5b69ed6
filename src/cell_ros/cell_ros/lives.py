"""Knowing when a node has been restarted. The middleware takes a killed one for alive for long."""

import json
from typing import Any
from weakref import WeakKeyDictionary

from rclpy.node import Node
from std_msgs.msg import String

from cell_ros import qos, topics

_watched: WeakKeyDictionary[Node, dict[str, dict[str, Any]]] = WeakKeyDictionary()


def watch_started(node: Node) -> dict[str, dict[str, Any]]:
    """Fills with the parameters of each node that has started in this node's namespace."""
    if node not in _watched:
        nodes = _watched[node] = {}
        node.create_subscription(
            String,
            topics.STARTED,
            lambda message: nodes.update(json.loads(message.data)),
            qos.LATCHED_BY_MANY,
        )
    return _watched[node]


def restarts(started: dict[str, dict[str, Any]], *names: str) -> int:
    """Of these nodes together, as far as has been heard."""
    return sum(started.get(name, {}).get("restarts", 0) for name in names)
