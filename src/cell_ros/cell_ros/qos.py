"""The few qualities of service that the cell uses."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

IMAGES = QoSProfile(depth=2)
"""Reliable, because an image is many datagrams and one lost datagram would lose it all."""

RELIABLE = QoSProfile(depth=10)

SAMPLES = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For subscribing to small, frequent readings. It matches a publisher of either reliability."""

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""A late subscriber still gets the last message."""

LATCHED_BY_MANY = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For subscribing to the last message of each of several publishers."""
