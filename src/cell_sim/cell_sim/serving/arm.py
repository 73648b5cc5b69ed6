"""The arm's endpoints that have standard types."""

from collections.abc import Sequence
from typing import Any, cast

from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from cell_geometry.robot import FINGER_JOINTS
from cell_ros import qos, topics
from cell_ros.conversions import to_duration, to_header, to_seconds
from cell_ros.runtime import CellNode
from cell_sim.faults import Faults
from cell_sim.monitor import Monitor
from cell_sim.plant import Plant
from cell_sim.serving.actions import TickedAction
from cell_sim.tools import JointDriver
from cell_sim.trajectory_controller import Goal, Outcome, Point

FEEDBACK_PERIOD = 0.05

_Result = FollowJointTrajectory.Result
_RESULTS = {
    Outcome.SUCCEEDED: (_Result.SUCCESSFUL, "The goal was reached."),
    Outcome.CANCELED: (_Result.SUCCESSFUL, ""),
    Outcome.PREEMPTED: (_Result.INVALID_GOAL, "The trajectory was replaced."),
    Outcome.PATH_TOLERANCE_VIOLATED: (_Result.PATH_TOLERANCE_VIOLATED, "The arm left the path."),
    Outcome.GOAL_TOLERANCE_VIOLATED: (_Result.GOAL_TOLERANCE_VIOLATED, "The arm came too late."),
}


class ArmTopics:
    def __init__(self, node: CellNode, plant: Plant, fingers: JointDriver, faults: Faults) -> None:
        self._faults = faults
        self._plant, self._fingers, self._family = plant, fingers, plant.config.arm.family
        linkage, vendor = plant.config.tool.linkage, self._family.vendor
        self._finger_joints = (linkage.joint,) if linkage else FINGER_JOINTS

        def publisher(kind: type, topic: str) -> Any:
            return node.create_publisher(kind, node.driver_name(topic), qos.RELIABLE)

        self._joints = publisher(JointState, topics.ARM_STATES[vendor])
        self._wrench = publisher(WrenchStamped, topics.WRENCH[vendor])
        is_ur = vendor == "ur"
        self._merged = None if is_ur else publisher(JointState, topics.JOINT_STATES)
        self._scaling = publisher(Float64, topics.UR_SPEED_SCALING) if is_ur else None

    def publish(self) -> None:
        if self._faults.lasts("lost_joints"):
            return
        cabinet = self._plant.cabinet
        arm, (stamp, position) = cabinet.joint_sample(), self._fingers.position()
        joints = dict.fromkeys(self._finger_joints, (position, self._fingers.velocity()))
        if arm.stamp < stamp:  # The arm's driver has gone silent.
            self._joints.publish(self._joint_state(stamp, joints))
            return
        states = zip(arm.positions.tolist(), arm.velocities.tolist(), strict=True)
        message = self._joint_state(
            stamp, joints | dict(zip(self._family.joints, states, strict=True))
        )
        self._joints.publish(message)
        if self._merged:
            self._merged.publish(message)
        if self._scaling:
            self._scaling.publish(Float64(data=100.0 * cabinet.scaling))
        if self._wrench.get_subscription_count():
            sample = cabinet.force()
            wrench = WrenchStamped(
                header=to_header(self._plant.stamped(sample.stamp), self._family.flange)
            )
            force = wrench.wrench.force
            force.x, force.y, force.z = sample.forces[-1].tolist()
            self._wrench.publish(wrench)

    def _joint_state(self, stamp: float, joints: dict[str, tuple[float, float]]) -> JointState:
        """In alphabetical order, as the real broadcaster sends them, and not along the arm."""
        names = sorted(joints)
        return JointState(
            header=to_header(self._plant.stamped(stamp), self._family.base_frame),
            name=names,
            position=[joints[name][0] for name in names],
            velocity=[joints[name][1] for name in names],
        )


class ArmAction(TickedAction[Goal]):
    def __init__(self, node: CellNode, plant: Plant, monitor: Monitor) -> None:
        self._plant, self._monitor, self._informed_at = plant, monitor, 0.0
        name = topics.FOLLOW_TRAJECTORY[plant.config.arm.family.vendor]
        super().__init__(node, FollowJointTrajectory, name)

    def _check(self, request: Any) -> None:
        self._plant.controller.vet(self._read(request), self._plant.joint_sample().stamp)

    def _start(self, request: Any) -> Goal:
        goal = self._read(request)
        self._monitor.follow(goal)
        return goal

    def _read(self, request: Any) -> Goal:
        goal = _to_goal(request)
        goal.stamp = goal.stamp and goal.stamp - self._plant.clock_offset
        return goal

    def _stop(self) -> None:
        self._plant.cancel()

    def _inform(self, goal: Goal, handle: Any) -> None:
        if goal.report and goal.report[0] - self._informed_at >= FEEDBACK_PERIOD:
            self._informed_at, elapsed = goal.report
            feedback = FollowJointTrajectory.Feedback(
                header=to_header(self._plant.stamped(self._informed_at), ""),
                joint_names=self._plant.controller.joints,
            )
            feedback.desired.time_from_start = to_duration(elapsed)
            feedback.desired.positions = self._plant.controller.reference.tolist()
            feedback.actual.positions = self._plant.joint_sample().positions.tolist()
            handle.publish_feedback(feedback)

    def _conclude(self, goal: Goal, handle: Any) -> Any:
        statuses = {Outcome.SUCCEEDED: handle.succeed, Outcome.CANCELED: handle.canceled}
        outcome = cast(Outcome, goal.outcome)
        statuses.get(outcome, handle.abort)()
        code, text = _RESULTS[outcome]
        return _Result(error_code=code, error_string=text)


def _to_goal(request: FollowJointTrajectory.Goal) -> Goal:
    trajectory = request.trajectory
    points = [
        Point(to_seconds(p.time_from_start), p.positions, p.velocities, p.accelerations, p.effort)
        for p in trajectory.points
    ]
    return Goal(
        trajectory.joint_names,
        points,
        to_seconds(trajectory.header.stamp),
        _by_joint(request.path_tolerance),
        _by_joint(request.goal_tolerance),
        to_seconds(request.goal_time_tolerance),
    )


def _by_joint(tolerances: Sequence[JointTolerance]) -> dict[str, float]:
    return {tolerance.name: tolerance.position for tolerance in tolerances}
