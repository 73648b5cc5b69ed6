"""The `Controller` protocol over a joint_trajectory_controller's action."""

from array import array

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from cell_core.errors import Code, Failure
from cell_core.moves import JointSample, Trajectory
from cell_core.protocols import Progress
from cell_motion.drivers.sensors import Joints
from cell_ros import topics
from cell_ros.calls import Action, Goal, Service, wait_until
from cell_ros.conversions import to_duration, to_header, to_seconds
from cell_ros.latest import Latest
from cell_ros.runtime import CellNode

TIMEOUT = 2.0
"""Wall seconds for a driver to accept or cancel a goal, or to answer a simple request."""


class TrajectoryController:
    def __init__(self, node: CellNode) -> None:
        arm = node.config.arm
        name = node.driver_name(topics.FOLLOW_TRAJECTORY[arm.family.vendor])
        self.action = Action(node, FollowJointTrajectory, name)
        self._cancel = Service(node, CancelGoal, f"{name}/_action/cancel_goal")
        self._names = list(arm.joints)
        self._joints = Joints(node, node.joint_states, arm.joints, Code.ARM_FAULT)
        self._goal: Goal | None = None
        self._feedback = Latest()

    def sample(self) -> JointSample:
        return self._joints.sample()

    def follow(self, trajectory: Trajectory, start: float = 0.0) -> None:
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
        message = JointTrajectory(
            header=to_header(start, ""), joint_names=self._names, points=points
        )
        goal, feedback = FollowJointTrajectory.Goal(trajectory=message), Latest()
        try:
            self._goal = self.action.send(goal, TIMEOUT, feedback.keep)
        except Failure as failure:
            reason = f"{failure} Is the controller active? Its log has the reason."
            raise Failure(Code.ARM_FAULT, reason) from failure
        self._feedback = feedback

    def progress(self) -> Progress:
        if self._goal is None:
            return Progress.SUCCEEDED
        if not self._goal.done:
            return Progress.RUNNING
        # A cancelled goal has the same error code as a successful one, so go by the status.
        finished = self._goal.wait(TIMEOUT).status == GoalStatus.STATUS_SUCCEEDED
        return Progress.SUCCEEDED if finished else Progress.FAILED

    def report(self) -> tuple[float, float] | None:
        if (feedback := self._feedback.message) is None:
            return None
        return to_seconds(feedback.header.stamp), to_seconds(feedback.desired.time_from_start)

    def cancel_all(self) -> None:
        """Whoever sent them. A blank request means every goal."""
        self._cancel.call(CancelGoal.Request(), TIMEOUT)

    def cancel(self) -> None:
        if (goal := self._goal) is not None and not goal.done:
            goal.cancel()
            wait_until(lambda: goal.done, TIMEOUT, f"{self.action.name} did not confirm a cancel.")
