import numpy as np
import pytest

from cell_core.errors import Code, Failure
from cell_core.moves import Block, Move
from cell_core.poses import planar
from cell_motion import gate
from cell_motion.braking import braking
from cell_motion.planner import BuiltInPlanner
from cell_motion.spline import Spline

TICK = 0.0025


@pytest.fixture
def across(down):
    return Move(down(0.4, -0.3, 0.01, 1.2), approach=0.06)


def failure_of(action, *arguments):
    with pytest.raises(Failure) as caught:
        action(*arguments)
    return caught.value


def distance_from_path(points, trajectory):
    path = Spline(trajectory).at(np.arange(0, trajectory.times[-1] + 0.001, 0.0005))
    return max(np.abs(path - point).max(axis=1).min() for point in points)


def test_success_waits_for_the_arm_and_not_for_the_controller(rig, across):
    rig.controller.lag = 0.06
    rig.motion.move(across)
    assert rig.controller.phase > rig.controller.sent[0].times[-1] + 0.1
    assert rig.controller.positions == pytest.approx(rig.controller.command, abs=2e-4)


def test_an_arm_that_ends_beside_its_goal_is_a_fault(rig, across):
    rig.controller.droop = 0.001
    assert failure_of(rig.motion.move, across).code == Code.ARM_FAULT


def test_a_speed_slider_is_no_fault(rig, across):
    rig.controller.slider = 0.25
    rig.motion.move(across)
    assert rig.controller.positions == pytest.approx(rig.controller.command, abs=2e-4)


@pytest.mark.parametrize("moment", [0.01, 0.2, 0.5, 0.8, 1.1, 1.4, 1.7])
def test_a_stop_brakes_on_the_path_within_the_limits(rig, config, across, moment):
    rig.clock.after(moment, rig.motion.stop)
    began = rig.clock.now()
    assert failure_of(rig.motion.move, across).code == Code.STOPPED
    assert rig.clock.now() - began < moment + 1.2
    assert np.abs(rig.controller.sample().velocities).max() <= gate.AT_REST
    assert (len(rig.controller.sent), rig.controller.cancels) == (2, 0)

    commands = np.array(rig.controller.commands)[::8]
    assert (
        np.abs(np.diff(commands, 2, axis=0)).max() / (8 * TICK) ** 2
        < 1.05 * config.arm.max_acceleration
    )
    assert distance_from_path(commands, rig.controller.sent[0]) < 0.001


def test_braking_passes_the_gate_from_any_moment(rig, config, layout, down, across):
    rig.motion.move(across)
    rig.motion.move(Move(down(0.6, 0.25, 0.01, -1.9), 0.09, 0.04))
    rng = np.random.default_rng(0)
    for trajectory in rig.controller.sent:
        for phase in rng.uniform(0, trajectory.times[-1] - 0.025, 25):
            stop = braking(config.arm, trajectory, phase)
            gate.check_limits(layout, stop, jerk=False)
            assert stop.times[-1] < 1.1


def test_a_stop_under_a_speed_slider_does_not_jump(rig, across):
    rig.controller.slider = 0.5
    rig.clock.after(1.2, rig.motion.stop)
    assert failure_of(rig.motion.move, across).code == Code.STOPPED
    assert np.abs(np.diff(rig.controller.commands, 2, axis=0)).max() < 0.01


def test_a_stop_latches_and_a_reset_commands_nothing(rig, across):
    rig.clock.after(0.7, rig.motion.stop)
    failure_of(rig.motion.move, across)
    rig.clock.sleep(10)
    by_hand = rig.controller.positions + np.array([0.2, -0.1, 0, 0, 0, 0])
    rig.controller.place(by_hand)
    for action in (
        rig.motion.joints,
        lambda: rig.motion.move(across),
        lambda: rig.motion.grip(0.08),
    ):
        assert failure_of(action).code == Code.STOPPED

    rig.motion.reset()
    rig.clock.sleep(1)
    assert (len(rig.controller.sent), rig.fingers.commands, rig.motion.fault) == (2, [], None)
    rig.motion.move(across)
    assert rig.controller.sent[-1].positions[0] == pytest.approx(by_hand)


def test_the_arm_gets_out_after_a_stop_in_the_approach(rig, config, layout, down):
    part = Block("part", planar(0.45, -0.1, 0.04, 0), np.array([0.039, 0.03, 0.08]))
    common = {"seen": (part,), "contacts": ("part",)}
    rig.motion.move(Move(down(0.45, -0.1, 0.13)))
    rig.clock.after(0.24, rig.motion.stop)
    failure_of(rig.motion.move, Move(down(0.45, -0.1, 0.01), approach=0.12, **common))
    assert 0.011 < layout.kinematics.tool_pose(rig.controller.positions)[2, 3] < 0.08
    rig.motion.reset()
    rig.motion.move(Move(np.array(config.arm.home), retreat=0.08, **common))
    assert rig.motion.joints() == pytest.approx(config.arm.home, abs=2e-4)


def test_a_cancel_brakes_without_latching(make_rig, config, across):
    slow = config.arm.model_copy(update={"max_speed": 0.5})
    rig = make_rig(config.model_copy(update={"arm": slow}))
    began = rig.clock.now()
    assert (
        failure_of(rig.motion.move, across, lambda: rig.clock.now() > began + 1).code
        == Code.STOPPED
    )
    assert rig.controller.sent[0].times[-1] > 4
    assert rig.clock.now() - began < 1.35
    assert np.abs(rig.controller.sample().velocities).max() <= gate.AT_REST
    rig.motion.move(across)
    assert rig.motion.fault is None


def test_a_stop_during_planning_sends_nothing(make_rig, config, across):
    class Interrupted(BuiltInPlanner):
        def plan(self, scene, start, goal, checkpoint):
            rig.motion.stop()
            return [start, goal]

    rig = make_rig(config, planner=Interrupted())
    assert failure_of(rig.motion.move, across).code == Code.STOPPED
    assert rig.controller.sent == []


def test_an_arm_moved_during_planning_is_sent_nothing(make_rig, config, across):
    class Nudging(BuiltInPlanner):
        def plan(self, scene, start, goal, checkpoint):
            rig.controller.place(start + 0.01)
            return [start, goal]

    rig = make_rig(config, planner=Nudging())
    assert failure_of(rig.motion.move, across).code == Code.UNSAFE
    assert rig.controller.sent == []


def test_a_planner_is_not_trusted(make_rig, walled, down):
    class Blind(BuiltInPlanner):
        def plan(self, scene, start, goal, checkpoint):
            return [start, goal]

    rig = make_rig(walled, planner=Blind())
    assert failure_of(rig.motion.move, Move(down(0.5, -0.25, 0.05))).code == Code.UNSAFE
    assert rig.controller.sent == []


def test_one_goal_at_a_time_and_no_reset_while_braking(rig, across):
    codes = []

    def intrude():
        codes.append(failure_of(rig.motion.move, across).code)
        codes.append(failure_of(rig.motion.grip, 0.0).code)
        rig.motion.stop()
        codes.append(failure_of(rig.motion.reset).code)

    rig.clock.after(0.5, intrude)
    assert failure_of(rig.motion.move, across).code == Code.STOPPED
    assert codes == [Code.BUSY] * 3


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("silent", True, "stale"),
        ("failed", True, "gave up"),
        ("slider", 0.0, "paused"),
        ("stuck", np.arange(6) == 0, "off its path"),
        ("droop", np.nan, "not finite"),
    ],
)
def test_faults_cancel_the_trajectory_and_latch(rig, across, name, value, reason):
    rig.clock.after(0.4, lambda: setattr(rig.controller, name, value))
    began = rig.clock.now()
    failure = failure_of(rig.motion.move, across)
    assert failure.code == rig.motion.fault.code == Code.ARM_FAULT
    assert reason in failure.message
    assert rig.clock.now() - began < (2.8 if name == "slider" else 1.5)
    assert (len(rig.controller.sent), rig.controller.cancels) == (1, 1)
    assert failure_of(rig.motion.move, across).code == Code.ARM_FAULT


def test_stale_joint_states_start_nothing(rig, across):
    rig.controller.silent = True
    rig.clock.sleep(1)
    assert failure_of(rig.motion.move, across).code == Code.ARM_FAULT
    assert rig.controller.sent == []


def test_an_interrupt_leaves_the_arm_stopped(rig, across):
    def interrupt():
        raise KeyboardInterrupt

    rig.clock.after(0.5, interrupt)
    with pytest.raises(KeyboardInterrupt):
        rig.motion.move(across)
    assert rig.controller.cancels == 1


def test_a_short_approach_with_a_quarter_turn_is_slowed_and_stays_straight(rig, layout, down):
    rig.motion.move(Move(down(0.45, -0.1, 0.06)))
    goal = down(0.45, -0.1, 0.01, np.pi / 2)
    rig.motion.move(Move(goal, approach=0.05))
    sent = rig.controller.sent[-1]
    gate.check_limits(layout, sent)
    tools = layout.kinematics.tool_pose(sent.positions)
    below = tools[tools[:, 2, 3] < 0.0595]
    assert len(below) > 10
    assert np.abs(below[:, :2] - goal[:2]).max() < 0.001
