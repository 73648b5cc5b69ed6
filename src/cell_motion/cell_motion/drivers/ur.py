"""The ports of a real UR, in ur_robot_driver's own message types."""

from collections.abc import Sequence

from geometry_msgs.msg import Vector3
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from ur_dashboard_msgs.action import SetMode
from ur_dashboard_msgs.msg import RobotMode, SafetyMode
from ur_msgs.msg import IOStates
from ur_msgs.srv import SetIO, SetPayload

from cell_core.errors import Code, Failure
from cell_core.protocols import Clock
from cell_motion.adapters.digital import Pins
from cell_motion.adapters.ur import UrStatus
from cell_motion.drivers.sensors import ForceSensor, SpeedScaling, silence
from cell_motion.drivers.trajectory import TIMEOUT
from cell_ros import qos, topics
from cell_ros.calls import Action, Service
from cell_ros.latest import Latest
from cell_ros.polled import Polled
from cell_ros.runtime import CellNode

# Wall seconds.
POWER_UP = 40.0
PAYLOAD_TIMEOUT = 10.0


class UrDriver:
    """Implements `UrPort`."""

    def __init__(self, node: CellNode) -> None:
        name = node.driver_name
        self.force = ForceSensor(node).read
        self._scaling = SpeedScaling(node)
        # These are sent only when they change, so a subscriber must ask for the last one.
        self._safety, self._mode, self._program = Latest(), Latest(), Latest()
        for kind, topic, latest in (
            (SafetyMode, topics.UR_SAFETY_MODE, self._safety),
            (RobotMode, topics.UR_ROBOT_MODE, self._mode),
            (Bool, topics.UR_PROGRAM_RUNNING, self._program),
        ):
            node.create_subscription(kind, name(topic), latest.keep, qos.LATCHED)
        self._stop = Service(node, Trigger, name(topics.UR_STOP_PROGRAM))
        self._set_mode = Action(node, SetMode, name(topics.UR_SET_MODE))
        self._set_payload = Service(node, SetPayload, name(topics.UR_SET_PAYLOAD))

    def status(self) -> UrStatus:
        if (safety := self._safety.message) is None:
            raise silence(Code.ARM_FAULT, "safety mode", f"/{topics.UR_SAFETY_MODE}")
        # The driver starts from zeros, so it says nothing of a program that has never run.
        mode, program = self._mode.message or RobotMode(), self._program.message or Bool()
        return UrStatus(safety.mode, mode.mode, program.data, self._scaling.percent())

    def stop_program(self) -> None:
        response = self._stop.call(Trigger.Request(), TIMEOUT)
        if not response.success:
            raise Failure(Code.ARM_FAULT, response.message)

    def set_mode(self, mode: int, *, stop_program: bool, play_program: bool) -> None:
        goal = SetMode.Goal(
            target_robot_mode=mode, stop_program=stop_program, play_program=play_program
        )
        result = self._set_mode.send(goal, TIMEOUT).wait(POWER_UP).result
        if not result.success:
            raise Failure(Code.ARM_FAULT, f"{self._set_mode.name} answered '{result.message}'.")

    def set_payload(self, mass: float, centre: Sequence[float]) -> None:
        x, y, z = map(float, centre)
        request = SetPayload.Request(mass=float(mass), center_of_gravity=Vector3(x=x, y=y, z=z))
        if not self._set_payload.call(request, PAYLOAD_TIMEOUT).success:
            raise Failure(
                Code.ARM_FAULT, f"The robot refused a payload of {mass:g} kg. Check tool.mass."
            )


class UrPins:
    """Implements `PinPort`."""

    def __init__(self, node: CellNode, clock: Clock) -> None:
        self._clock = clock
        self._topic = Polled(node, IOStates, node.driver_name(topics.UR_IO_STATES))
        self._set = Service(node, SetIO, node.driver_name(topics.UR_SET_IO))

    def pins(self) -> Pins:
        if (message := self._topic.latest()) is None:
            raise silence(Code.GRIPPER_FAULT, "state of the pins", self._topic.name)
        outputs, inputs = (
            frozenset(each.pin for each in states if each.state)
            for states in (message.digital_out_states, message.digital_in_states)
        )
        return Pins(self._clock.now() - self._topic.age, outputs, inputs)

    def set_output(self, pin: int, high: bool) -> None:
        request = SetIO.Request(fun=SetIO.Request.FUN_SET_DIGITAL_OUT, pin=pin, state=float(high))
        if not self._set.call(request, TIMEOUT).success:
            raise Failure(
                Code.GRIPPER_FAULT, f"The robot did not set output {pin}. Check its connection."
            )
