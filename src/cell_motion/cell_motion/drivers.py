"""The `Controller` and `Fingers` protocols over ros2_control's actions and joint states."""

from array import array

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory, GripperCommand
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from cell_core.errors import Code
from cell_core.moves import JointSample, Trajectory
from cell_core.protocols import Progress
from cell_motion.readings import Readings
from cell_ros import qos, topics
from cell_ros.calls import Action, Goal, wait_until
from cell_ros.conversions import to_duration, to_seconds
from cell_ros.runtime import CellNode

TIMEOUT = 2.0
"""Wall seconds for a driver to accept or cancel a goal."""


def subscribe(node: CellNode) -> Readings:
    readings = Readings(node.config.arm.joints)

    def receive(state: JointState) -> None:
        readings.add(to_seconds(state.header.stamp), state.name, state.position, state.velocity)

    node.create_subscription(JointState, node.joint_states, receive, qos.SAMPLES)
    return readings


class TrajectoryController:
    def __init__(self, node: CellNode, readings: Readings) -> None:
        name = topics.FOLLOW_TRAJECTORY[node.config.arm.family.vendor]
        self.action = Action(node, FollowJointTrajectory, node.driver_name(name))
        self._joints = node.config.arm.joints
        self._readings = readings
        self._goal: Goal | None = None

    def sample(self) -> JointSample:
        return self._readings.arm()

    def follow(self, trajectory: Trajectory) -> None:
        states = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
        points = [
            JointTrajectoryPoint(
                time_from_start=to_duration(time),
                positions=array("d", position),
                velocities=array("d", velocity),
                accelerations=array("d", acceleration),
            )
            for time, position, velocity, acceleration in zip(
                trajectory.times.tolist(), *(values.tolist() for values in states), strict=True
            )
        ]
        # With no stamp it starts on arrival. A stamp would make a slowed controller jump ahead.
        message = JointTrajectory(joint_names=list(self._joints), points=points)
        goal = FollowJointTrajectory.Goal(trajectory=message)
        self._goal = self.action.send(goal, TIMEOUT, rejected=Code.ARM_FAULT)

    def progress(self) -> Progress:
        if self._goal is None:
            return Progress.SUCCEEDED
        if not self._goal.done:
            return Progress.RUNNING
        # A cancelled goal has the same error code as a successful one, so go by the status.
        finished = self._goal.wait(TIMEOUT).status == GoalStatus.STATUS_SUCCEEDED
        return Progress.SUCCEEDED if finished else Progress.FAILED

    def cancel(self) -> None:
        if (goal := self._goal) is not None and not goal.done:
            goal.cancel()
            wait_until(lambda: goal.done, TIMEOUT, f"{self.action.name} did not confirm a cancel.")


class GripperController:
    def __init__(self, node: CellNode, readings: Readings) -> None:
        self.action = Action(
            node, GripperCommand, node.driver_name(topics.GRIPPER_COMMAND["parallel"])
        )
        self._readings = readings

    def sample(self) -> tuple[float, float]:
        return self._readings.fingers()

    def command(self, gap: float, force: float) -> None:
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = gap / 2, float(force)
        self.action.send(goal, TIMEOUT, rejected=Code.GRIPPER_FAULT)
