"""franka_ros2's endpoints, and its controller manager's, in their own message types."""

from typing import Any, cast

import numpy as np
from controller_manager_msgs.srv import SetHardwareComponentState, SwitchController
from franka_msgs.action import ErrorRecovery, Grasp, Move
from franka_msgs.msg import FrankaRobotState
from franka_msgs.srv import SetLoad
from lifecycle_msgs.msg import State
from rclpy.action import ActionServer
from sensor_msgs.msg import JointState

from cell_ros import qos, topics
from cell_ros.conversions import to_header
from cell_ros.runtime import CellNode
from cell_sim.cabinets import FrankaCabinet
from cell_sim.serving.actions import TickedAction, refusal
from cell_sim.tools import HandDriver, HandTask

ARM_CONTROLLER = topics.ARM_CONTROLLERS["franka"]


class FrankaEndpoints:
    def __init__(self, node: CellNode, cabinet: FrankaCabinet) -> None:
        self._cabinet, name = cabinet, node.driver_name
        self._state, self._stamp = FrankaRobotState(), -1.0
        self._states = node.create_publisher(
            FrankaRobotState, name(topics.FRANKA_STATE), qos.RELIABLE
        )
        ActionServer(node, ErrorRecovery, name(topics.FRANKA_RECOVERY), self._recover)
        node.create_service(
            SetHardwareComponentState, name(topics.SET_HARDWARE_STATE), self._set_hardware
        )
        node.create_service(SwitchController, name(topics.SWITCH_CONTROLLERS), self._switch)
        node.create_service(SetLoad, name(topics.FRANKA_SET_LOAD), self._set_load)

    def publish(self) -> None:
        status, state = self._cabinet.status(), self._state
        if status.stamp > self._stamp:
            self._stamp = status.stamp
            state.header, state.robot_mode = to_header(status.stamp, ""), status.mode
            state.inertia_ee.inertia.m = status.hand_mass
            state.inertia_total.inertia.m = status.total_mass
            self._states.publish(state)

    def _recover(self, handle: Any) -> Any:
        (handle.abort if refusal(self._cabinet.clear_errors) else handle.succeed)()
        return ErrorRecovery.Result()

    def _set_hardware(self, request: Any, response: Any) -> Any:
        asked = request.name, request.target_state.id
        known = asked == (topics.FRANKA_HARDWARE, State.PRIMARY_STATE_ACTIVE)
        response.ok = known and not refusal(self._cabinet.activate_hardware)
        return response

    def _switch(self, request: Any, response: Any) -> Any:
        if ARM_CONTROLLER in request.deactivate_controllers:
            self._cabinet.deactivate_arm_controller()
            response.ok = True
        elif set(request.activate_controllers) == {ARM_CONTROLLER, *topics.FRANKA_BROADCASTERS}:
            response.ok = not refusal(self._cabinet.activate_controllers)
        return response

    def _set_load(self, request: Any, response: Any) -> Any:
        inertia = np.reshape(request.load_inertia, (3, 3))
        response.error = refusal(
            lambda: self._cabinet.set_load(request.mass, request.center_of_mass, inertia)
        )
        response.success = not response.error
        return response


class HandEndpoints:
    def __init__(self, node: CellNode, hand: HandDriver) -> None:
        self._hand, self._stamp = hand, -1.0
        topic = node.driver_name(topics.FRANKA_HAND_STATES)
        self._states = node.create_publisher(JointState, topic, qos.RELIABLE)
        self._actions = (
            _HandAction(node, Grasp, topics.FRANKA_GRASP, hand),
            _HandAction(node, Move, topics.FRANKA_MOVE, hand),
        )

    def publish(self) -> None:
        stamp, half = self._hand.position()
        if stamp > self._stamp:
            self._stamp, names = stamp, [topics.FRANKA_FINGER, "fr3_finger_joint2"]
            header = to_header(stamp, "")
            self._states.publish(
                JointState(header=header, name=names, position=[half] * 2, velocity=[0.0] * 2)
            )
        for action in self._actions:
            action.publish()


class _HandAction(TickedAction[HandTask]):
    def __init__(self, node: CellNode, kind: Any, name: str, hand: HandDriver) -> None:
        self._hand = hand
        super().__init__(node, kind, name)

    def _start(self, request: Any) -> HandTask:
        if self._kind is Grasp:
            epsilon = min(request.epsilon.inner, request.epsilon.outer)
            self._hand.grasp(request.width, epsilon, request.speed, request.force)
        else:
            self._hand.move(request.width, request.speed)
        return cast(HandTask, self._hand.task)

    def _stop(self) -> None:
        self._hand.move(2 * self._hand.position()[1], 0.0)

    def _conclude(self, goal: HandTask, handle: Any) -> Any:
        if handle.is_cancel_requested:
            handle.canceled()
        else:
            (handle.succeed if goal.outcome else handle.abort)()
        return self._kind.Result(success=goal.outcome, error=self._hand.error)
