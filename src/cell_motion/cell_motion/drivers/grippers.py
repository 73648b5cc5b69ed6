"""The grippers' ports that have standard types."""

from control_msgs.action import GripperCommand, ParallelGripperCommand
from sensor_msgs.msg import JointState, Joy
from std_srvs.srv import SetBool

from cell_core.config.tool import PINS, Wiring
from cell_core.errors import Code, Failure
from cell_motion.adapters.digital import Pins
from cell_motion.drivers.sensors import Joints, silence
from cell_motion.drivers.trajectory import TIMEOUT
from cell_ros import topics
from cell_ros.calls import Action, Service, wait_until
from cell_ros.conversions import to_seconds
from cell_ros.polled import Polled
from cell_ros.runtime import CellNode

DISCOVERY = 10.0
"""Wall seconds for a new client to find its server."""
KINDS = {
    f"control_msgs/action/{kind.__name__}_FeedbackMessage": kind
    for kind in (GripperCommand, ParallelGripperCommand)
}


class GripperAction:
    """Implements `JointPort` for both of ros2_control's gripper controllers."""

    def __init__(self, node: CellNode, name: str) -> None:
        self._node, self._name = node, node.resolve_topic_name(node.driver_name(name))
        self._joint = node.config.tool.joint
        self.position = Joints(node, node.joint_states, [self._joint], Code.GRIPPER_FAULT).position
        self._client: tuple[type, Action] | None = None

    def send(self, position: float, effort: float, velocity: float) -> None:
        kind, action = self._client = self._client or self._connect()
        goal = kind.Goal()  # type: ignore[attr-defined]
        if kind is GripperCommand:
            goal.command.position, goal.command.max_effort = float(position), float(effort)
        else:
            goal.command = JointState(
                name=[self._joint],
                position=[float(position)],
                velocity=[float(velocity)],
                effort=[float(effort)],
            )
        action.send(goal, TIMEOUT, rejected=Code.GRIPPER_FAULT)

    def _connect(self) -> tuple[type, Action]:
        """Both use the same name. Only a server publishes feedback, which shows its type."""

        def served() -> list[str]:
            infos = self._node.get_publishers_info_by_topic(f"{self._name}/_action/feedback")
            return [info.topic_type for info in infos]

        wait_until(served, DISCOVERY, f"Nothing serves {self._name}. Is its controller active?")
        kind = KINDS.get(found := next(iter(served()), ""))
        if kind is None:
            raise Failure(
                Code.GRIPPER_FAULT,
                f"{self._name} is no GripperCommand or ParallelGripperCommand, but has '{found}'.",
            )
        action = Action(self._node, kind, self._name)
        action.wait_for_server(DISCOVERY)
        return kind, action


class SimulatedPins:
    """Implements `PinPort`."""

    def __init__(self, node: CellNode, wiring: Wiring) -> None:
        self._topic = Polled(node, Joy, topics.SIMULATED_PINS)
        self._outputs = {
            pin: Service(node, SetBool, topics.SIMULATED_OUTPUT.format(pin=pin))
            for pin in wiring.outputs
        }

    def pins(self) -> Pins:
        if (message := self._topic.latest()) is None:
            raise silence(Code.GRIPPER_FAULT, "state of the pins", self._topic.name)
        outputs, inputs = (
            frozenset(pin for pin in range(PINS) if message.buttons[first + pin])
            for first in (0, PINS)
        )
        return Pins(to_seconds(message.header.stamp), outputs, inputs)

    def set_output(self, pin: int, high: bool) -> None:
        self._outputs[pin].call(SetBool.Request(data=high), TIMEOUT)
