"""The drivers' fast topics that have standard types."""

import threading
from collections import deque
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from cell_core.errors import Code, Failure
from cell_core.moves import ForceSample, JointSample
from cell_motion.adapters.ur import share
from cell_motion.contact import READINGS
from cell_motion.readings import Readings
from cell_ros import topics
from cell_ros.conversions import to_seconds
from cell_ros.polled import Polled
from cell_ros.runtime import CellNode

SHARED_TOPIC = 10
"""Messages kept of a topic on which a slow driver's are mixed with a fast one's."""
MAX_SILENCE = 1.0
"""Wall seconds."""


def silence(code: Code, what: str, topic: str) -> Failure:
    return Failure(code, f"No {what} has come on {topic}. Is its driver up?")


class Joints:
    def __init__(self, node: CellNode, topic: str, joints: Sequence[str], code: Code) -> None:
        self._topic = Polled(node, JointState, topic, SHARED_TOPIC)
        self._readings, self._lock = Readings(joints), threading.Lock()
        self._what, self._code = f"state of {', '.join(joints)}", code

    def sample(self) -> JointSample:
        with self._lock:
            for state in self._topic.take():
                stamp = to_seconds(state.header.stamp)
                self._readings.add(stamp, state.name, state.position, state.velocity)
            if self._readings.latest is None:
                raise silence(self._code, self._what, self._topic.name)
            return self._readings.latest

    def position(self) -> tuple[float, float]:
        """The stamp, and the position of the first joint."""
        sample = self.sample()
        return sample.stamp, float(sample.positions[0])


class ForceSensor:
    def __init__(self, node: CellNode) -> None:
        topic = node.driver_name(topics.WRENCH[node.config.arm.family.vendor])
        self._topic = Polled(node, WrenchStamped, topic, READINGS)
        self._recent: deque[WrenchStamped] = deque(maxlen=READINGS)

    def read(self) -> ForceSample:
        self._recent.extend(self._topic.take())
        if not self._recent:
            raise silence(Code.ARM_FAULT, "force reading", self._topic.name)
        forces = [message.wrench.force for message in self._recent]
        stamp = to_seconds(self._recent[-1].header.stamp)
        return ForceSample(stamp, np.array([(force.x, force.y, force.z) for force in forces]))


class SpeedScaling:
    def __init__(self, node: CellNode) -> None:
        self._topic = Polled(node, Float64, node.driver_name(topics.UR_SPEED_SCALING))

    def percent(self) -> float:
        message = self._topic.latest()
        if message is None:
            raise silence(Code.ARM_FAULT, "speed scaling", self._topic.name)
        # The driver's other states are sent only as they change, so this one shows that it lives.
        if self._topic.age > MAX_SILENCE:
            raise Failure(Code.ARM_FAULT, f"{self._topic.name} has gone silent. Is its driver up?")
        return float(message.data)

    def share(self) -> float:
        """For an arm that need not report any."""
        message = self._topic.latest()
        return 1.0 if message is None else share(message.data)
