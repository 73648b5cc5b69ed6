"""The ports of a real Franka arm and hand, in franka_ros2's own message types."""

import time
from collections.abc import Sequence

from action_msgs.msg import GoalStatus
from controller_manager_msgs.srv import SetHardwareComponentState
from franka_msgs.action import ErrorRecovery, Grasp, Move
from franka_msgs.msg import FrankaRobotState, GraspEpsilon
from franka_msgs.srv import SetLoad
from lifecycle_msgs.msg import State

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_motion.adapters.franka import FrankaStatus
from cell_motion.drivers.sensors import ForceSensor, Joints
from cell_motion.drivers.switching import ControllerSwitch
from cell_motion.drivers.trajectory import TIMEOUT
from cell_ros import topics
from cell_ros.calls import Action, Goal, Service
from cell_ros.conversions import to_seconds
from cell_ros.polled import Polled
from cell_ros.runtime import CellNode

# Wall seconds.
STEP_TIMEOUT = 10.0
STATUS_PERIOD = 0.02
"""The robot's state is a large message, too slow to unpack at every look."""


class FrankaDriver:
    """Implements `FrankaPort`."""

    def __init__(self, node: CellNode) -> None:
        name = node.driver_name
        self.force = ForceSensor(node).read
        self._states = Polled(node, FrankaRobotState, name(topics.FRANKA_STATE))
        self._status: FrankaStatus | None = None
        self._looked_at = 0.0
        self._recovery = Action(node, ErrorRecovery, name(topics.FRANKA_RECOVERY))
        self._hardware = Service(node, SetHardwareComponentState, name(topics.SET_HARDWARE_STATE))
        self._switch = ControllerSwitch(node, name(topics.SWITCH_CONTROLLERS))
        self._set_load = Service(node, SetLoad, name(topics.FRANKA_SET_LOAD))

    def status(self) -> FrankaStatus | None:
        if time.monotonic() - self._looked_at >= STATUS_PERIOD:
            for state in self._states.take():
                errors, centre = state.current_errors, state.inertia_ee.inertia.com
                self._status = FrankaStatus(
                    to_seconds(state.header.stamp),
                    state.robot_mode,
                    tuple(
                        name
                        for name in errors.get_fields_and_field_types()
                        if getattr(errors, name)
                    ),
                    state.inertia_ee.inertia.m,
                    state.inertia_total.inertia.m,
                    (centre.x, centre.y, centre.z),
                )
            self._looked_at = time.monotonic()
        return self._status

    def clear_errors(self) -> None:
        outcome = self._recovery.send(ErrorRecovery.Goal(), TIMEOUT).wait(STEP_TIMEOUT)
        _require(outcome.status == GoalStatus.STATUS_SUCCEEDED, "Its error recovery failed.")

    def activate_hardware(self) -> None:
        active = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
        request = SetHardwareComponentState.Request(
            name=topics.FRANKA_HARDWARE, target_state=active
        )
        answer = self._hardware.call(request, STEP_TIMEOUT)
        _require(answer.ok, f"{topics.FRANKA_HARDWARE} did not become active.")

    def activate_controllers(self) -> None:
        names = [*topics.FRANKA_BROADCASTERS, topics.ARM_CONTROLLERS["franka"]]
        self._switch(on=names)

    def deactivate_arm_controller(self) -> None:
        self._switch(off=[topics.ARM_CONTROLLERS["franka"]])

    def set_load(self, mass: float, centre: Sequence[float], inertia: Floats) -> None:
        request = SetLoad.Request(
            mass=float(mass),
            center_of_mass=[float(value) for value in centre],
            load_inertia=inertia.ravel().tolist(),
        )
        answer = self._set_load.call(request, STEP_TIMEOUT)
        _require(answer.success, f"The robot refused its load ({answer.error}). Check tool.mass.")


class HandDriver:
    """Implements `HandPort`."""

    def __init__(self, node: CellNode) -> None:
        name = node.driver_name
        states = name(topics.FRANKA_HAND_STATES)
        self.position = Joints(node, states, [topics.FRANKA_FINGER], Code.GRIPPER_FAULT).position
        self._grasp = Action(node, Grasp, name(topics.FRANKA_GRASP))
        self._move = Action(node, Move, name(topics.FRANKA_MOVE))
        self._goal: Goal | None = None

    def grasp(self, width: float, epsilon: float, speed: float, force: float) -> None:
        band = GraspEpsilon(inner=float(epsilon), outer=float(epsilon))
        goal = Grasp.Goal(width=float(width), epsilon=band, speed=float(speed), force=float(force))
        self._goal = self._grasp.send(goal, TIMEOUT)

    def move(self, width: float, speed: float) -> None:
        self._goal = self._move.send(Move.Goal(width=float(width), speed=float(speed)), TIMEOUT)

    def outcome(self) -> str | None:
        if self._goal is None:
            return ""
        return str(self._goal.wait(TIMEOUT).result.error) if self._goal.done else None


def _require(condition: bool, reason: str) -> None:
    if not condition:
        raise Failure(Code.ARM_FAULT, reason)
