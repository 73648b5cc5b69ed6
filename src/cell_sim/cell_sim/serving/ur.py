"""ur_robot_driver's endpoints in its own message types."""

from typing import Any

from rclpy.action import ActionServer
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from ur_dashboard_msgs.action import SetMode
from ur_dashboard_msgs.msg import RobotMode, SafetyMode
from ur_msgs.msg import Digital, IOStates
from ur_msgs.srv import SetIO, SetPayload

from cell_core.config.tool import PINS
from cell_ros import qos, topics
from cell_ros.runtime import CellNode
from cell_sim.cabinets import UrCabinet
from cell_sim.serving.actions import refusal
from cell_sim.tools import Valve


class UrEndpoints:
    def __init__(self, node: CellNode, cabinet: UrCabinet) -> None:
        self._cabinet, name = cabinet, node.driver_name
        self._publishers = [
            node.create_publisher(kind, name(topic), qos.LATCHED)
            for kind, topic in (
                (SafetyMode, topics.UR_SAFETY_MODE),
                (RobotMode, topics.UR_ROBOT_MODE),
                (Bool, topics.UR_PROGRAM_RUNNING),
            )
        ]
        self._published = [SafetyMode(), RobotMode(), Bool()]
        node.create_service(Trigger, name(topics.UR_STOP_PROGRAM), self._stop)
        node.create_service(SetPayload, name(topics.UR_SET_PAYLOAD), self._set_payload)
        ActionServer(node, SetMode, name(topics.UR_SET_MODE), self._set_mode)

    def publish(self) -> None:
        """Only what has changed."""
        safety, mode, running, _ = self._cabinet.status()
        messages = [SafetyMode(mode=safety), RobotMode(mode=mode), Bool(data=running)]
        for publisher, new, old in zip(self._publishers, messages, self._published, strict=True):
            if new != old:
                publisher.publish(new)
        self._published = messages

    def _stop(self, _: Any, response: Any) -> Any:
        response.message = refusal(self._cabinet.stop_program)
        response.success = not response.message
        return response

    def _set_payload(self, request: Any, response: Any) -> Any:
        centre = request.center_of_gravity
        self._cabinet.set_payload(request.mass, (centre.x, centre.y, centre.z))
        response.success = True
        return response

    def _set_mode(self, handle: Any) -> Any:
        goal = handle.request
        reason = refusal(
            lambda: self._cabinet.set_mode(
                goal.target_robot_mode,
                stop_program=goal.stop_program,
                play_program=goal.play_program,
            )
        )
        (handle.abort if reason else handle.succeed)()
        return SetMode.Result(success=not reason, message=reason)


class UrPins:
    def __init__(self, node: CellNode, valve: Valve) -> None:
        self._valve, self._stamp, name = valve, -1.0, node.driver_name
        self._states = node.create_publisher(IOStates, name(topics.UR_IO_STATES), qos.RELIABLE)
        node.create_service(SetIO, name(topics.UR_SET_IO), self._set)

    def publish(self) -> None:
        pins = self._valve.pins()
        if pins.stamp <= self._stamp:
            return
        self._stamp = pins.stamp
        outputs, inputs = (
            [Digital(pin=pin, state=pin in high) for pin in range(PINS)]
            for high in (pins.outputs, pins.inputs)
        )
        self._states.publish(IOStates(digital_out_states=outputs, digital_in_states=inputs))

    def _set(self, request: Any, response: Any) -> Any:
        response.success = request.fun == request.FUN_SET_DIGITAL_OUT and 0 <= request.pin < PINS
        if response.success:
            self._valve.set_output(request.pin, bool(request.state))
        return response
