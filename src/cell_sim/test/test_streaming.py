"""Streamed segments on the simulated controller, judged by what it commands."""

import numpy as np
import pytest
import shapely

from cell_core.errors import Code
from cell_core.poses import planar
from cell_core.streams import Segment, Stream
from cell_sim.bodies import STEP

FAST = Stream(speed=0.1, turn_speed=2.0)
LEAD = 0.1


def arcs(start, count, seed=0):
    """Of 30 mm each, level, with the tool facing along them. Together they wind."""
    rng, pose, poses = np.random.default_rng(seed), np.eye(4), []
    for turn in rng.uniform(0.02, 0.04) * np.sin(np.arange(10 * count) / rng.uniform(5, 8)):
        pose = pose @ planar(0.003, 0, 0, turn)
        poses.append(start @ pose)
    return np.split(np.array(poses), count)


def policy(segments, lead=LEAD, silent_from=None, number=lambda n: n):
    sent = 0

    def source(headway):
        nonlocal sent
        if sent in (len(segments), silent_from) or headway.segments < sent:
            return []
        if headway.seconds_left > lead:
            return []
        sent += 1
        return [Segment(number(sent - 1), segments[sent - 1], last=sent == len(segments))]

    return source


def tips(cell):
    return cell.world.kinematics.tool_pose(np.array(cell.commands))[:, :3, 3]


def tool_speeds(cell):
    return np.linalg.norm(np.diff(tips(cell), axis=0), axis=1) / STEP


def assert_smooth(cell, slack=1.0):
    accelerations = np.diff(cell.commands, 2, axis=0) / STEP**2
    assert np.abs(accelerations).max() <= slack * cell.config.arm.max_acceleration
    assert np.abs(cell.world.joint_sample().velocities).max() < 0.02


@pytest.mark.parametrize(("vendor", "seed"), [("ur", 0), ("ur", 1), ("franka", 2)])
def test_segments_join_with_no_stop_and_keep_to_the_path(make_cell, vendor, seed):
    cell = make_cell(vendor)
    segments = arcs(cell.tool_pose, 5, seed)
    path = shapely.LineString(np.vstack([[cell.tool_pose], *segments])[:, :2, 3])
    assert not cell.motion.stream(FAST, policy(segments))

    speeds = tool_speeds(cell)
    under_way = np.flatnonzero(speeds > 0.05)
    assert speeds[under_way[0] : under_way[-1]].min() > 0.02
    assert speeds.max() < FAST.speed * 1.01
    assert shapely.distance(path, shapely.points(tips(cell)[:, :2])).max() < 0.0002
    assert cell.tool_pose == pytest.approx(segments[-1][-1], abs=5e-4)
    assert_smooth(cell)


def test_a_slowed_controller_skips_no_more_than_two_cycles_at_a_joint(make_cell):
    cell = make_cell("ur")
    cell.cabinet.slide(0.5)
    segments = arcs(cell.tool_pose, 5)
    cell.motion.stream(FAST, policy(segments))
    speeds = tool_speeds(cell)
    assert np.percentile(speeds, 98) < 0.51 * FAST.speed
    assert speeds.max() < (0.5 + 2) * FAST.speed
    assert cell.tool_pose == pytest.approx(segments[-1][-1], abs=5e-4)


@pytest.mark.parametrize("seed", range(4))
def test_any_corners_and_any_lateness_keep_the_limits(make_cell, seed):
    cell, rng = make_cell("ur"), np.random.default_rng(seed)
    corners = [planar(*rng.uniform(-0.02, 0.02, 3), rng.uniform(-0.3, 0.3)) for _ in range(12)]
    segments = np.split(cell.tool_pose @ np.array(corners), 6)
    cell.motion.stream(FAST, policy(segments, lead=rng.uniform(0.01, 0.2)))
    assert cell.tool_pose == pytest.approx(segments[-1][-1], abs=5e-4)
    assert_smooth(cell, slack=1.02)


def test_a_dead_policy_means_a_smooth_stop_at_its_last_pose(make_cell):
    cell = make_cell("ur")
    segments = arcs(cell.tool_pose, 5)
    failure = cell.failure(cell.motion.stream, FAST, policy(segments, silent_from=3))
    assert (failure.code, cell.motion.fault) == (Code.TIMEOUT, None)
    assert cell.tool_pose == pytest.approx(segments[2][-1], abs=5e-4)
    assert_smooth(cell)


def test_a_policy_that_never_speaks_moves_nothing(make_cell):
    cell = make_cell("ur")
    before = cell.joints
    assert cell.failure(cell.motion.stream, FAST, lambda _: []).code == Code.TIMEOUT
    assert (cell.joints == before).all()


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda pose: pose @ planar(0, 0, 0.3, 0), Code.UNSAFE),
        (lambda pose: pose @ planar(5, 0, 0, 0), Code.BAD_REQUEST),
        (lambda pose: pose * np.nan, Code.BAD_REQUEST),
    ],
    ids=["into the table", "too long", "not finite"],
)
def test_a_bad_segment_is_refused_and_the_arm_stops_before_it(make_cell, spoil, code):
    cell = make_cell("ur")
    segments = arcs(cell.tool_pose, 4)
    segments[2] = spoil(segments[2])
    assert cell.failure(cell.motion.stream, FAST, policy(segments)).code == code
    assert cell.tool_pose == pytest.approx(segments[1][-1], abs=5e-4)
    assert not cell.world.collisions
    assert_smooth(cell)


def test_a_lost_segment_ends_the_run(make_cell):
    cell = make_cell("ur")
    segments = arcs(cell.tool_pose, 4)
    failure = cell.failure(cell.motion.stream, FAST, policy(segments, number=lambda n: n + (n > 1)))
    assert "Segment 3 came where 2 was due" in failure.message
    assert cell.tool_pose == pytest.approx(segments[1][-1], abs=5e-4)


def test_a_stop_brakes_a_stream(make_cell):
    cell = make_cell("ur")
    began = cell.world.time
    cell.after(0.6, cell.motion.stop)
    failure = cell.failure(cell.motion.stream, FAST, policy(arcs(cell.tool_pose, 8)))
    assert failure.code == Code.STOPPED
    assert cell.world.time - began < 1.1
    assert_smooth(cell, slack=1.02)


@pytest.mark.parametrize("stream", [Stream(0, 1), Stream(np.nan, 1), Stream(0.1, 100)])
def test_a_speed_out_of_range_is_refused(make_cell, stream):
    cell = make_cell("ur")
    assert cell.failure(cell.motion.stream, stream, lambda _: []).code == Code.BAD_REQUEST
