import numpy as np
import pytest
import yaml
from scipy.interpolate import BPoly

from cell_core.config.arm import UR
from cell_core.errors import Code, Failure
from cell_core.moves import JointSample, Trajectory
from cell_core.protocols import Progress
from cell_ros import topics
from cell_sim import drivers
from cell_sim import trajectory_controller as jtc
from cell_sim.bodies import STEP
from cell_sim.gripper_controller import Grip, Verdict
from cell_sim.trajectory_controller import Goal, Outcome, Point, Rejected, TrajectoryController

ZERO = np.zeros(6)
SIX = [0.0] * 6


def swing(world, angle, duration, **options):
    """Start a linear move of the last joint."""
    end = world.joint_sample().positions + angle * np.eye(6)[5]
    goal = Goal(UR.joints, [Point(duration, end.tolist())], **options)
    world.follow(goal)
    return goal


def turned(world):
    return world.joint_sample().positions[5] - world.config.arm.viewing_joints[5]


@pytest.mark.parametrize(
    "goal",
    [
        Goal(UR.joints[:5], [Point(1, SIX[:5])]),
        Goal((*UR.joints[:5], "gripper"), [Point(1, SIX)]),
        Goal(UR.joints, []),
        Goal(UR.joints, [Point(1, SIX), Point(1, SIX)]),
        Goal(UR.joints, [Point(1, SIX, SIX[:5])]),
        Goal(UR.joints, [Point(1, SIX, effort=SIX)]),
        Goal(UR.joints, [Point(1, SIX, [1e-6] * 6)]),
        Goal(UR.joints, [Point(1, SIX)], stamp=2),
    ],
)
def test_bad_goals_are_rejected(goal):
    with pytest.raises(Rejected):
        TrajectoryController(UR.joints, ZERO).accept(goal, 10)


@pytest.mark.parametrize("given", [1, 2, 3])
def test_interpolation_matches_scipy_in_any_joint_order(given):
    knots = np.random.default_rng(0).normal(size=(3, given, 6))
    knots[-1, 1:2] = 0
    times = [0, 0.7, 2]
    points = [Point(time, *knot[:, ::-1].tolist()) for time, knot in zip(times, knots, strict=True)]
    controller = TrajectoryController(UR.joints, ZERO)
    controller.accept(Goal(UR.joints[::-1], points), 5 - STEP)
    curve = BPoly.from_derivatives(times, knots)
    for time in np.linspace(0, 1.9, 9):
        controller.update(5 + time, JointSample(5 + time, curve(time), ZERO))
        assert controller.reference == pytest.approx(curve(time + STEP))


def test_the_arm_lags_and_succeeds_before_it_has_arrived(rig):
    goal = swing(rig.world, 0.15, 1)
    rig.world.advance(1.01)
    assert goal.outcome is Outcome.SUCCEEDED
    assert 0.001 < 0.15 - turned(rig.world) < 0.15 * rig.config.simulation.servo_lag
    rig.world.advance(1)
    assert turned(rig.world) == pytest.approx(0.15, abs=1e-6)
    assert rig.world.at_rest


def test_a_new_goal_leads_in_from_the_last_command(rig):
    first = swing(rig.world, 2, 1)
    rig.world.advance(0.5)
    ahead, measured = rig.world.controller.reference[5], rig.world.joint_sample().positions[5]
    swing(rig.world, 0, 1)
    rig.world.advance(STEP)
    assert first.outcome is Outcome.PREEMPTED
    assert ahead - measured > 0.02
    assert rig.world.controller.reference[5] == pytest.approx(ahead, abs=0.001)


def test_cancel_ramps_down_from_the_measured_state(rig):
    goal = swing(rig.world, 2, 1)
    rig.world.advance(0.5)
    before = turned(rig.world)
    rig.world.cancel()
    rig.world.advance(1)
    assert goal.outcome is Outcome.CANCELED
    distance = 2**2 / (2 * jtc.DECELERATION)
    assert turned(rig.world) == pytest.approx(before + distance, abs=0.002)


@pytest.mark.parametrize("vendor", topics.ARM_CONTROLLERS)
def test_the_settings_are_those_of_the_real_controller(config_path, vendor):
    file = yaml.safe_load((config_path.parent / f"drivers/{vendor}_controllers.yaml").read_text())
    real = file[topics.ARM_CONTROLLERS[vendor]]["ros__parameters"]
    assert real["interpolate_from_desired_state"]
    assert real["constraints"].pop("decelerate_on_cancel")
    # What the UR's file leaves out, its driver's own file sets to these values.
    assert real["constraints"].pop("stopped_velocity_tolerance", 0.2) == jtc.STOPPED_VELOCITY
    for joint in real["constraints"].values():
        assert {"trajectory": 0.2, "goal": 0.1} | joint == {
            "trajectory": jtc.PATH_TOLERANCE,
            "goal": jtc.GOAL_TOLERANCE,
            "max_deceleration_on_cancel": jtc.DECELERATION,
        }


@pytest.mark.parametrize(
    ("angle", "options", "outcome"),
    [
        (2, {}, Outcome.PATH_TOLERANCE_VIOLATED),
        (np.nan, {}, Outcome.PATH_TOLERANCE_VIOLATED),
        (2, {"path_tolerance": {UR.joints[5]: -1}}, Outcome.SUCCEEDED),
        (
            2,
            {"path_tolerance": {UR.joints[5]: -1}, "goal_time": 0.1},
            Outcome.GOAL_TOLERANCE_VIOLATED,
        ),
    ],
)
def test_what_the_arm_cannot_follow_is_accepted_and_then_judged(rig, angle, options, outcome):
    goal = swing(rig.world, angle, 0.1, **options)
    rig.world.advance(2)
    assert goal.outcome is outcome
    assert np.isfinite(rig.world.joint_sample().positions).all()


def test_the_driver_reports_progress_and_rejection(rig):
    controller = rig.drivers.controller
    here, rest = np.array([controller.sample().positions]), np.zeros((1, 6))
    controller.follow(Trajectory(np.array([1.0]), here + 0.1, rest, rest))
    assert controller.progress() is Progress.RUNNING
    controller.cancel()
    assert controller.progress() is Progress.FAILED
    with pytest.raises(Failure, match="last point") as failure:
        controller.follow(Trajectory(np.array([1.0]), here, rest + 1, rest))
    assert failure.value.code is Code.ARM_FAULT


def test_an_empty_close_is_reached_while_the_fingers_still_move(rig):
    grip = Grip(0, 40)
    rig.world.grip(grip)
    rig.world.advance(0.48)
    assert grip.outcome is Verdict.REACHED
    tool = rig.config.tool
    assert rig.world.gap == pytest.approx(tool.stroke - 0.48 * tool.speed, abs=0.001)


def test_a_good_grip_is_a_stall(rig, parts):
    rest = rig.lay_out("block")
    rig.descend(rest @ parts["block"].resting_poses[0].grasps[0].rest_from_tool)
    grip = Grip(0, 40)
    rig.world.grip(grip)
    rig.world.advance(1)
    assert grip.outcome is None
    rig.world.advance(1)
    assert grip.outcome is Verdict.STALLED


def test_only_the_callers_computing_time_is_charged(rig, monkeypatch):
    wall = [0.0]
    monkeypatch.setattr(drivers.time, "perf_counter", lambda: wall[0])
    clock = drivers.SimClock(rig.world)
    wall[0] += 0.25
    with clock.inside():
        wall[0] += 100
    clock.sleep(1)
    assert clock.now() == pytest.approx(1.25)
    assert rig.drivers.clock.now() == pytest.approx(1.25)
