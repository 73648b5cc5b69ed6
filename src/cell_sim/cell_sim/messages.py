"""The drivers' messages, to and from the simulator's own types."""

from collections.abc import Sequence

from control_msgs.action import FollowJointTrajectory, GripperCommand
from control_msgs.msg import JointTolerance
from sensor_msgs.msg import JointState

from cell_geometry.robot import FINGER_JOINTS
from cell_ros.conversions import to_header, to_seconds
from cell_sim.gripper_controller import Grip, Verdict
from cell_sim.plant import Plant
from cell_sim.trajectory_controller import Goal, Outcome, Point

_Result = FollowJointTrajectory.Result
_RESULTS = {
    Outcome.SUCCEEDED: (_Result.SUCCESSFUL, "The goal was reached."),
    Outcome.CANCELED: (_Result.SUCCESSFUL, ""),
    Outcome.PREEMPTED: (_Result.INVALID_GOAL, "The trajectory was replaced."),
    Outcome.PATH_TOLERANCE_VIOLATED: (_Result.PATH_TOLERANCE_VIOLATED, "The arm left the path."),
    Outcome.GOAL_TOLERANCE_VIOLATED: (_Result.GOAL_TOLERANCE_VIOLATED, "The arm came too late."),
}


def joint_state(world: Plant) -> JointState:
    sample = world.joint_sample()
    positions = [*sample.positions.tolist(), *[world.gap / 2] * 2]
    velocities = [*sample.velocities.tolist(), *[world.gap_velocity / 2] * 2]
    names = (*world.config.arm.joints, *FINGER_JOINTS)
    order = sorted(range(len(names)), key=names.__getitem__)
    return JointState(
        header=to_header(sample.stamp, world.config.arm.family.base_frame),
        name=[names[index] for index in order],
        position=[positions[index] for index in order],
        velocity=[velocities[index] for index in order],
    )


def to_goal(request: FollowJointTrajectory.Goal) -> Goal:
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


def trajectory_result(outcome: Outcome) -> FollowJointTrajectory.Result:
    code, text = _RESULTS[outcome]
    return _Result(error_code=code, error_string=text)


def to_grip(request: GripperCommand.Goal) -> Grip:
    """The position is one finger's, in spite of what the message's definition says."""
    return Grip(2 * request.command.position, request.command.max_effort)


def grip_result(grip: Grip, gap: float) -> GripperCommand.Result:
    """Like the real controller's, its effort is what was asked for and no measurement."""
    return GripperCommand.Result(
        position=gap / 2,
        effort=grip.force,
        stalled=grip.outcome is Verdict.STALLED,
        reached_goal=grip.outcome is Verdict.REACHED,
    )


def _by_joint(tolerances: Sequence[JointTolerance]) -> dict[str, float]:
    return {tolerance.name: tolerance.position for tolerance in tolerances}
