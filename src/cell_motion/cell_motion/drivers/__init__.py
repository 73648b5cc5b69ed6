"""The adapters' ports over ROS, and the choice among them.

A maker's message packages are imported only for that maker's real driver. The simulator and mock
hardware are reached through standard types alone.
"""

from collections.abc import Callable

from cell_core.errors import Failure, UserError
from cell_core.protocols import Clock, Fingers, Robot
from cell_motion.adapters.digital import DigitalGripper
from cell_motion.adapters.franka import FrankaArm, reaction
from cell_motion.adapters.franka_hand import FrankaHand
from cell_motion.adapters.joint_gripper import JointGripper
from cell_motion.adapters.plain import AbsentGripper, PlainArm
from cell_motion.adapters.ur import UrArm
from cell_motion.drivers.grippers import GripperAction, SimulatedPins
from cell_motion.drivers.sensors import ForceSensor, SpeedScaling
from cell_motion.drivers.trajectory import TrajectoryController
from cell_ros import topics
from cell_ros.calls import wait_until
from cell_ros.runtime import CellNode


class Drivers:
    def __init__(self, node: CellNode, clock: Clock) -> None:
        self.controller = TrajectoryController(node)
        try:
            self.robot, self.fingers = _robot(node, clock), _fingers(node, clock)
        except ModuleNotFoundError as error:
            raise UserError(
                f"The ROS package {error.name} is missing. Install and source the robot's driver."
            ) from error

    def wait(self, timeout: float) -> None:
        """Until each driver has been heard from. That does not mean that the robot is ready."""
        self.controller.action.wait_for_server(timeout)
        for read in (self.controller.sample, self.fingers.sample):
            _wait_for(read, timeout)


def _wait_for(read: Callable[[], object], timeout: float) -> None:
    def heard() -> bool:
        try:
            read()
        except Failure:
            return False
        return True

    try:
        wait_until(heard, timeout, "")
    except Failure:
        read()  # Its own failure says what is missing.


def _robot(node: CellNode, clock: Clock) -> Robot:
    tool, is_ur = node.config.tool, node.config.arm.family.vendor == "ur"
    if node.drivers == "real" and is_ur:
        from cell_motion.drivers.ur import UrDriver

        return UrArm(tool, UrDriver(node), clock)
    if node.drivers == "real":
        from cell_motion.drivers.franka import FrankaDriver

        return FrankaArm(tool, FrankaDriver(node), clock)
    if node.drivers == "mock":
        return PlainArm(SpeedScaling(node).share) if is_ur else PlainArm()
    sensor = ForceSensor(node)
    if is_ur:
        return PlainArm(SpeedScaling(node).share, sensor.read)
    return PlainArm(force=lambda: reaction(sensor.read()))


def _fingers(node: CellNode, clock: Clock) -> Fingers:
    tool = node.config.tool
    if tool.driver in topics.GRIPPER_COMMAND:
        return JointGripper(tool, GripperAction(node, topics.GRIPPER_COMMAND[tool.driver]))
    if node.drivers == "mock":
        return AbsentGripper(tool, clock)
    real = node.drivers == "real"
    if tool.wiring and real:
        from cell_motion.drivers.ur import UrPins

        return DigitalGripper(tool, tool.wiring, UrPins(node, clock), clock)
    if tool.wiring:
        return DigitalGripper(tool, tool.wiring, SimulatedPins(node, tool.wiring), clock)
    if real:
        from cell_motion.drivers.franka import HandDriver

        return FrankaHand(node.config, HandDriver(node))
    return JointGripper(tool, GripperAction(node, topics.GRIPPER_COMMAND["parallel"]))
