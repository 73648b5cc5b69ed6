"""The grippers' endpoints that have standard types."""

import math
from functools import partial
from typing import Any

from control_msgs.action import GripperCommand, ParallelGripperCommand
from sensor_msgs.msg import JointState, Joy
from std_srvs.srv import SetBool

from cell_core.config.tool import PINS, Wiring
from cell_ros import qos, topics
from cell_ros.conversions import to_header
from cell_ros.runtime import CellNode
from cell_sim.gripper_controller import Grip, Verdict
from cell_sim.monitor import Monitor
from cell_sim.plant import Plant
from cell_sim.serving.actions import TickedAction
from cell_sim.tools import JointDriver, Valve
from cell_sim.trajectory_controller import Rejected


class GripperAction(TickedAction[Grip]):
    """A Robotiq has the newer of ros2_control's two controllers, and any other the older.

    Positions are the joint's, in spite of what GripperCommand's definition says.
    """

    def __init__(self, node: CellNode, plant: Plant, joint: JointDriver, monitor: Monitor) -> None:
        self._plant, self._joint, self._monitor = plant, joint, monitor
        tool = plant.config.tool
        self._robotiq = tool.linkage is not None
        name = topics.GRIPPER_COMMAND[tool.driver if self._robotiq else "parallel"]
        super().__init__(node, ParallelGripperCommand if self._robotiq else GripperCommand, name)

    def _read(self, request: Any) -> tuple[float, float]:
        command = request.command
        if not self._robotiq:
            return command.position, command.max_effort
        if len(command.position) != 1:
            raise Rejected(f"A goal needs one position, not {len(command.position)}.")
        return command.position[0], next(iter(command.effort), 0.0)

    def _check(self, request: Any) -> None:
        if not math.isfinite(position := self._read(request)[0]):
            raise Rejected(f"The fingers cannot go to {position}.")

    def _start(self, request: Any) -> Grip:
        grip = self._joint.start(*self._read(request))
        self._monitor.grip(grip.gap)
        return grip

    def _stop(self) -> None:
        self._plant.cancel_grip()

    def _conclude(self, goal: Grip, handle: Any) -> Any:
        """Like the real controller's, the effort is what was asked for and no measurement."""
        stalled, reached = goal.outcome is Verdict.STALLED, goal.outcome is Verdict.REACHED
        if goal.outcome is Verdict.CANCELED:
            handle.canceled()
        elif reached or (stalled and self._robotiq):
            handle.succeed()
        else:
            handle.abort()
        result = self._kind.Result(stalled=stalled, reached_goal=reached)
        position = self._joint.position()[1]
        if self._robotiq:
            result.state = JointState(position=[position], effort=[goal.force])
        else:
            result.position, result.effort = position, goal.force
        return result


class SimulatedPins:
    def __init__(self, node: CellNode, plant: Plant, valve: Valve, wiring: Wiring) -> None:
        self._plant, self._valve = plant, valve
        self._pins = node.create_publisher(Joy, topics.SIMULATED_PINS, qos.RELIABLE)
        for pin in wiring.outputs:
            node.create_service(
                SetBool, topics.SIMULATED_OUTPUT.format(pin=pin), partial(self._set, pin)
            )

    def publish(self) -> None:
        stamp, *sides = self._valve.pins()
        buttons = [int(pin in high) for high in sides for pin in range(PINS)]
        self._pins.publish(Joy(header=to_header(self._plant.stamped(stamp), ""), buttons=buttons))

    def _set(self, pin: int, request: Any, response: Any) -> Any:
        self._valve.set_output(pin, request.data)
        response.success = True
        return response
