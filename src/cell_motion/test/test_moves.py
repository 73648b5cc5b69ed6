"""Planning and timing, judged by what the controller is sent."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import BPoly

from cell_core.config import Obstacle
from cell_core.errors import Code, Failure
from cell_core.moves import TABLE, Block, Move
from cell_core.poses import invert, planar
from cell_motion.planner import BuiltInPlanner, find_obstruction
from cell_motion.scene import Layout, Scene

FINE = 0.002
HELD = Block("part", planar(0, 0, -0.013, 0), np.full(3, 0.03))


def as_interpolated(trajectory):
    """Positions every 2 ms on scipy's quintics through the samples."""
    states = np.stack([trajectory.positions, trajectory.velocities, trajectory.accelerations], 1)
    times = np.arange(0, trajectory.times[-1] + FINE, FINE)
    return BPoly.from_derivatives(trajectory.times, states)(np.minimum(times, trajectory.times[-1]))


def assert_within_limits(arm, points):
    points = np.pad(points, ((3, 3), (0, 0)), mode="edge")
    for order, limit in enumerate((arm.max_speed, arm.max_acceleration, arm.max_jerk), start=1):
        assert np.abs(np.diff(points, order, axis=0)).max() / FINE**order <= limit


def assert_starts_straight(tools, length):
    local = invert(tools[0]) @ tools
    section = local[: np.argmax(-local[:, 2, 3] >= length - 1e-4) + 1][:-1]
    assert len(section) > 10
    assert np.abs(section[:, :2, 3]).max() < 2e-4
    assert np.abs(section[:, :3, :3] - np.eye(3)).max() < 1e-3


def refusal(action, *arguments):
    with pytest.raises(Failure) as caught:
        action(*arguments)
    return caught.value


@pytest.mark.parametrize("seed", range(5))
def test_a_transfer_is_one_straight_ended_motion_within_the_limits(
    make_rig, config, layout, down, seed
):
    rng = np.random.default_rng(seed)
    limits = {"max_speed": rng.uniform(1, 3.14), "max_acceleration": rng.uniform(2, 10)}
    arm = config.arm.model_copy(update=limits if seed else {})
    rig = make_rig(config.model_copy(update={"arm": arm}))
    x, y, yaw, place_yaw = rng.uniform((0.3, -0.35, -3, -3), (0.6, 0, 3, 3))
    retreat, approach = rng.uniform(0.03, 0.12, 2)
    goal = down(0.39, 0.15, 0.007, place_yaw)

    rig.motion.move(Move(down(x, y, 0.002, yaw), approach=retreat))
    rig.motion.move(Move(goal, retreat, approach, held=HELD, contacts=(TABLE, "a")))

    assert len(rig.controller.sent) == 2
    points = as_interpolated(rig.controller.sent[1])
    assert_within_limits(arm, points)
    tools = layout.kinematics.tool_pose(points)
    assert_starts_straight(tools, retreat)
    assert_starts_straight(tools[::-1], approach)
    assert np.abs(np.diff(points, axis=0)).max(axis=1)[50:-50].min() / FINE > 0.05
    reached = layout.kinematics.tool_pose(rig.motion.joints())
    assert np.linalg.norm(reached[:3, 3] - goal[:3, 3]) < 1.5e-4


def test_a_half_turn_costs_little_more_than_the_wrist_needs(rig, down):
    rig.motion.move(Move(down(0.39, -0.15, 0.002, -3.0), approach=0.06))
    rig.motion.move(Move(down(0.39, 0.15, 0.007, 0.14), 0.06, 0.06))
    wrist = np.ptp(rig.controller.sent[1].positions[:, 5])
    assert rig.controller.sent[1].times[-1] < wrist / 3.14 + 3.14 / 5 + 0.8


def test_corners_are_not_rounded_into_a_ceiling(make_rig, config, layout, down):
    space = config.workspace.model_copy(update={"z": (0.0, 0.152)})
    rig = make_rig(config.model_copy(update={"workspace": space}))
    rig.motion.move(Move(down(0.45, 0.0, 0.01, -1.5), approach=0.14))
    assert layout.kinematics.tool_pose(rig.controller.sent[0].positions)[:, 2, 3].max() < 0.1526


@pytest.mark.parametrize("retreat", [1e-6, 1e-4, 1e-3, 0.3])
def test_straights_of_any_length_arrive(rig, layout, down, retreat):
    rig.motion.move(Move(down(0.45, -0.1, 0.02, -1.0), retreat, retreat))
    assert layout.kinematics.tool_pose(rig.motion.joints())[2, 3] == pytest.approx(0.02, abs=2e-4)


def test_a_move_can_be_a_straight_section_alone(rig, layout, down):
    rig.motion.move(Move(down(0.45, -0.1, 0.0015), approach=0.05))
    rig.motion.move(Move(down(0.45, -0.1, 0.0035), retreat=0.002))
    rig.motion.move(Move(down(0.45, -0.1, 0.0535), retreat=0.05))
    tips = layout.kinematics.tool_pose(rig.controller.sent[-1].positions)[:, :3, 3]
    assert np.ptp(tips, axis=0) == pytest.approx([0, 0, 0.05], abs=5e-4)


def test_a_move_to_where_the_arm_is_sends_nothing(rig, config):
    before = rig.clock.now()
    rig.motion.move(Move(np.array(config.arm.home), retreat=0.05))
    assert (rig.controller.sent, rig.clock.now()) == ([], before)


def test_the_tool_passes_over_a_thin_wall(make_rig, walled, layout, down):
    rig = make_rig(walled)
    rig.motion.move(Move(down(0.5, -0.25, 0.01, -1.5), approach=0.05))
    points = as_interpolated(rig.controller.sent[0])
    assert_within_limits(walled.arm, points)
    tips = layout.kinematics.tool_pose(points)[:, :3, 3]
    x, _, z = tips[np.abs(tips[:, 1] + 0.06).argmin()]
    assert z > 0.2 or not 0.35 < x < 0.65


def test_the_search_goes_round_a_post_the_same_way_each_time(config, layout, down):
    post = Obstacle(xyz=(0.66, 0.0, 0.3), size=(0.1, 0.03, 0.6))
    scene = Scene(
        Layout(config.model_copy(update={"obstacles": {"post": post}})), Move(np.zeros(6))
    )
    home = np.array(config.arm.home)
    ends = [layout.kinematics.solutions(down(0.62, y, 0.1, -1.5), home)[0] for y in (0.25, -0.25)]
    path, again = (BuiltInPlanner(60).plan(scene, *ends, lambda: None) for _ in range(2))
    assert len(path) > 2
    assert find_obstruction(scene, path) is None
    assert np.array(path)[[0, -1]] == pytest.approx(np.array(ends))
    assert (np.sin(np.array(path)[:, [2, 4]]) * np.sin(home[[2, 4]]) > 0).all()
    assert np.array_equal(path, again)


def test_no_way_round_is_blocked(make_rig, config, down):
    wall = Obstacle(xyz=(0.7, -0.05, 0.6), size=(0.8, 0.002, 1.2))
    space = config.workspace.model_copy(update={"x": (0.3, 0.85)})
    sealed = config.model_copy(update={"obstacles": {"wall": wall}, "workspace": space})
    rig = make_rig(sealed, planner=BuiltInPlanner(deadline=0.1))
    failure = refusal(rig.motion.move, Move(down(0.35, -0.5, 0.1)))
    assert (failure.code, rig.controller.sent, rig.motion.fault) == (Code.BLOCKED, [], None)
    assert "no way round" in failure.message


def test_a_blocked_straight_is_never_planned_round(rig, down):
    lid = Block("lid", planar(0.45, -0.1, 0.42, 0), np.array([0.02, 0.02, 0.002]))
    move = Move(down(0.45, -0.1, 0.002), approach=0.25, seen=(lid,))
    for failure in (refusal(rig.motion.move, move), refusal(rig.motion.check, [move])):
        assert failure.code == Code.BLOCKED
        assert "'lid'" in failure.message
    assert rig.controller.sent == []


def test_a_straight_beyond_the_arms_reach_is_refused(rig, down):
    rig.motion.check([Move(down(0.85, 0.1, 0.02))])
    failure = refusal(rig.motion.move, Move(down(0.85, 0.1, 0.02), approach=0.4))
    assert failure.code == Code.UNREACHABLE
    assert "straight line" in failure.message


@pytest.mark.parametrize(
    ("place", "reason"), [((1.5, 0, 0.1), "cannot reach"), ((0.3, -0.6, 0.1), "workspace")]
)
def test_unreachable_goals(rig, down, place, reason):
    failure = refusal(rig.motion.check, [Move(down(*place))])
    assert failure.code == Code.UNREACHABLE
    assert reason in failure.message


def test_check_starts_each_move_where_the_last_one_ends(rig, down):
    pick = Move(down(0.45, -0.1, 0.002), approach=0.05)
    place = Move(down(0.39, 0.15, 0.007), 0.05, 0.05, held=HELD, contacts=(TABLE, "a"))
    rig.motion.check([pick, place])
    assert refusal(rig.motion.check, [pick, replace(place, retreat=0)]).code == Code.BLOCKED
    assert rig.controller.sent == []


@pytest.mark.parametrize(
    "change",
    [
        {"goal": np.zeros(5)},
        {"goal": np.full(6, np.nan)},
        {"goal": 2 * np.eye(4)},
        {"retreat": -0.01},
        {"approach": np.nan},
        {"seen": (replace(HELD, pose=planar(np.nan, 0, 0, 0)),)},
        {"held": replace(HELD, size=np.array([0.01, np.nan, 0.01]))},
    ],
)
def test_malformed_moves(rig, down, change):
    move = replace(Move(down(0.45, -0.1, 0.1)), **change)
    assert refusal(rig.motion.move, move).code == Code.BAD_REQUEST
    assert refusal(rig.motion.check, [move]).code == Code.BAD_REQUEST


def test_the_wrist_does_not_wind_up(rig, config, down):
    for turn in range(8):
        rig.motion.move(Move(down(0.45, 0.0, 0.1, 1.5 * turn)))
    assert np.abs(np.array(rig.controller.visited)[:, 5] - config.arm.home[5]).max() < 1.5 * np.pi


@pytest.mark.parametrize("rounded", [False, True])
def test_a_given_path_is_followed(rig, config, rounded):
    path = config.arm.home + np.outer([-0.2, -0.5, -0.6], [1, 0, 0, 0, 0, 0])
    path[1, 5] += 0.3
    rig.motion.follow(list(path), rounded=rounded)
    points = as_interpolated(rig.controller.sent[0])
    assert_within_limits(config.arm, points)
    distances = np.abs(points[:, None] - path).max(axis=2)
    assert distances.min(axis=0).max() < 0.002
    speed = np.abs(np.diff(points, axis=0)).max(axis=1)[distances[:, 0].argmin()] / FINE
    assert (speed > 0.1) == rounded


def test_a_given_path_is_gated_and_not_replanned(make_rig, walled):
    rig = make_rig(walled)
    failure = refusal(rig.motion.follow, [np.add(walled.arm.home, [-0.9, 0, 0, 0, 0, 0])])
    assert (failure.code, rig.controller.sent) == (Code.UNSAFE, [])
    assert refusal(rig.motion.follow, []).code == Code.BAD_REQUEST


@pytest.mark.parametrize("seconds", [0.3, 4.0])
def test_a_timed_path_keeps_its_curve_and_is_only_ever_slowed(rig, config, seconds):
    def curve(shares):
        eased = np.sin(shares * np.pi / 2) ** 2
        bow = np.outer(np.sin(eased * np.pi), [0, 0, 0, 0, 0, 0.3])
        return config.arm.home + np.outer(eased, [-0.5, 0, 0, 0, 0, 0]) + bow

    shares = np.linspace(0, 1, 201)
    rig.motion.replay(shares * seconds, list(curve(shares)))
    (sent,) = rig.controller.sent
    points = as_interpolated(sent)
    assert_within_limits(config.arm, points)
    eased = np.clip((config.arm.home[0] - points[:, 0]) / 0.5, 0, 1)
    expected = curve(np.arcsin(np.sqrt(eased)) * 2 / np.pi)
    assert np.abs(points - expected).max() < (2e-3 if seconds < 1 else 1e-4)
    assert sent.times[-1] > 1 if seconds < 1 else sent.times[-1] == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize(
    ("times", "turns", "code"),
    [
        ([0, 2], [0, -0.9], Code.UNSAFE),
        ([0, 2], [0.1, 0.2], Code.UNSAFE),
        ([0, 1, 1], [0, 0.1, 0.2], Code.BAD_REQUEST),
        ([1, 2], [0, 0.1], Code.BAD_REQUEST),
        ([0, 1], [0, 0.1, 0.2], Code.BAD_REQUEST),
        ([0, np.inf], [0, 0.1], Code.BAD_REQUEST),
        ([0, 1], [0, np.nan], Code.BAD_REQUEST),
    ],
)
def test_a_timed_path_is_gated(make_rig, walled, times, turns, code):
    rig = make_rig(walled)
    path = walled.arm.home + np.outer(turns, [1, 0, 0, 0, 0, 0])
    failure = refusal(rig.motion.replay, np.array(times, float), list(path))
    assert (failure.code, rig.controller.sent) == (code, [])
