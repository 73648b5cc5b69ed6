"""The few qualities of service that the cell uses."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

IMAGES = QoSProfile(depth=2)
"""Reliable, because an image is many datagrams and one lost datagram would lose it all."""

RELIABLE = QoSProfile(depth=10)

REQUESTS = QoSProfile(depth=1000)
"""For both ends of a service. With the usual 10, a burst from many clients would push requests out
of the server's queue, and answers out of each client's, which receives those of all clients."""
ACTION = {f"{kind}_service_qos_profile": REQUESTS for kind in ("goal", "result", "cancel")}
"""The same, as keyword arguments for either end of an action."""

SAMPLES = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For subscribing to small, frequent readings. It matches a publisher of either reliability."""

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""A late subscriber still gets the last message."""

LATCHED_BY_MANY = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For subscribing to the last message of each of several publishers."""

SEGMENTS = QoSProfile(depth=100)
"""Reliable, and deep: a segment that is lost ends its run."""
