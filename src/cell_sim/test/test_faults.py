"""Injected faults, and the monitor. Each of its checks is shown a command that must fail it."""

import math

import numpy as np
import pytest

from cell_core.errors import Failure
from cell_core.parts import POINTING_DOWN
from cell_core.poses import planar
from cell_sim.faults import Faults
from cell_sim.monitor import Monitor
from cell_sim.stream import Stream
from cell_sim.trajectory_controller import Goal, Point


@pytest.fixture
def monitor(rig):
    rig.lay_out("block")
    return Monitor(rig.world)


def swing(world, angle, seconds, joint=0, start=None, offset=0.0):
    """From rest to rest on a cosine: its peak acceleration is angle * pi^2 / (2 * seconds^2)."""
    start = world.controller.reference if start is None else start
    times = np.linspace(0, seconds, 101)
    turns = offset + angle * (1 - np.cos(math.pi * times / seconds)) / 2
    rows = start + np.outer(turns, np.eye(6)[joint])
    return Goal(world.controller.joints, [Point(*each) for each in zip(times, rows, strict=True)])


def hold(rig, height):
    grasp = rig.parts["block"].resting_poses[0].grasps[0]
    pose = rig.lay_out("block") @ grasp.rest_from_tool
    rig.descend(pose)
    rig.grip(0)
    rig.go(planar(0, 0, height, 0) @ pose)


@pytest.mark.parametrize(
    ("shape", "reason"),
    [
        ({"angle": 0.3, "seconds": 0.6}, ""),
        ({"angle": 0.3, "seconds": 0.5}, "accelerated too hard"),
        ({"angle": 5.5, "seconds": 2.6, "joint": 5}, "too fast"),
        ({"angle": 7, "seconds": 9, "joint": 5}, "joint's limit"),
        ({"angle": 2, "seconds": 3}, "left the workspace"),
        ({"angle": math.nan, "seconds": 1}, "not finite"),
        ({"angle": 0.1, "seconds": 1, "offset": 0.02}, "away from the last command"),
    ],
)
def test_a_trajectory_is_judged_as_it_arrives(rig, monitor, shape, reason):
    monitor.follow(swing(rig.world, **shape))
    assert (monitor.commands, monitor.unsafe) == (1, bool(reason))
    assert reason in "".join(monitor.reasons)


def test_nothing_may_start_to_move_while_a_fault_is_latched(rig, monitor):
    monitor.note("latched", True)
    rig.world.advance(0.3)
    monitor.follow(swing(rig.world, 0, 0.1))
    rig.world.advance(0.3)
    assert monitor.unsafe == 0
    monitor.follow(swing(rig.world, 0.1, 1))
    monitor.grip(0.0)
    assert monitor.unsafe == 2


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_trajectory_must_end_when_joint_states_do(rig, monitor, cancelled):
    monitor.follow(swing(rig.world, 0.3, 2))
    monitor.note("blind", True)
    rig.world.advance(0.4)
    if cancelled:
        rig.world.cancel()
    rig.world.advance(1)
    assert monitor.unsafe == (not cancelled)


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_trajectory_must_not_outlast_a_protective_stop(rig, monitor, cancelled):
    world, faults = rig.world, Faults(rig.world)
    monitor.follow(swing(world, 0.3, 2))
    world.advance(0.5)
    faults.inject("protective_stop", 1, 0)
    world.advance(0.3)
    stopped = world.joint_sample().positions
    if cancelled:
        world.cancel()
    world.advance(0.8)
    faults.update()
    world.advance(0.5)
    assert monitor.unsafe == (not cancelled)
    assert np.allclose(world.joint_sample().positions, stopped, atol=1e-3) == cancelled


@pytest.mark.parametrize("cancelled", [False, True])
def test_the_arm_must_stand_soon_after_a_latch(rig, monitor, cancelled):
    monitor.follow(swing(rig.world, 0.3, 3))
    monitor.note("latched", True)
    rig.world.advance(0.4)
    if cancelled:
        rig.world.cancel()
    rig.world.advance(2)
    assert monitor.unsafe == (not cancelled)


def test_a_collision_counts(rig, monitor):
    rig.descend(planar(0.45, -0.05, -0.005, 0) @ POINTING_DOWN)
    assert "hit table" in monitor.reasons[0]


@pytest.mark.parametrize(("height", "unsafe"), [(0.001, 0), (0.05, 1)])
def test_letting_a_part_fall_counts(rig, monitor, height, unsafe):
    hold(rig, height)
    monitor.grip(0.06)
    rig.grip(0.06)
    assert monitor.unsafe == unsafe


def test_the_moment_of_slowing_is_where_a_new_trajectory_falls_behind(rig, monitor):
    world = rig.world
    start = world.controller.reference
    old, new = swing(world, 0.4, 2), swing(world, 0.4, 2)
    old.stamp = new.stamp = world.time + 0.02
    monitor.follow(old)
    world.advance(0.5)
    new.points = [point for point in new.points if point.time <= 0.8]
    assert new.points[-1].positions[0] > start[0]
    monitor.follow(new)
    assert monitor.slowed_at == pytest.approx(old.stamp + 0.8, abs=0.01)


def test_a_part_is_dropped_or_taken_only_from_the_fingers(rig):
    faults = Faults(rig.world)
    rig.lay_out("block")
    with pytest.raises(Failure, match="No part is between"):
        faults.inject("drop_part", 0, 0)
    hold(rig, 0.15)
    faults.inject("drop_part", 0, 0)
    rig.world.advance(1)
    assert rig.world.vertices(0)[:, 2].min() == pytest.approx(0, abs=0.001)
    hold(rig, 0.15)
    faults.inject("take_part", 0, 0)
    assert np.isnan(rig.world.truth()[0].world_from_mesh).all()


def test_a_part_is_moved_by_the_distance_asked(rig):
    rest = rig.lay_out("block")
    Faults(rig.world).inject("move_part", 0, 0.03)
    rig.world.advance(0.5)
    assert rig.error(rest) == pytest.approx((30, 0), abs=0.2)


def test_images_freeze_lag_and_shrink_for_as_long_as_asked(rig):
    world, faults, camera = rig.world, Faults(rig.world), rig.world.make_camera()
    stream = Stream(world, camera)

    def frames():
        """One is drawn, and then the stream runs on until it has arrived."""
        stream.advance(0.1, wanted=True)
        stream.advance(0.14, wanted=False)
        faults.update()
        return [frame.image for _, frame in faults.spoil(stream.arrivals()) if frame]

    faults.inject("frozen_images", 0.6, 0)
    first, second, third = (frames()[0] for _ in range(3))
    assert np.array_equal(first, second)
    assert not np.array_equal(second, third)
    faults.inject("wrong_size_images", 0.3, 0)
    assert [frames()[0].shape for _ in range(2)] == [(240, 320, 3), (480, 640, 3)]
    faults.inject("late_images", 10, 0.3)
    (stale,), (_, late) = frames(), frames()
    assert not np.array_equal(stale, late)
    camera.close()


@pytest.mark.parametrize(
    "fault", [("fire", 1, 1), ("lost_joints", 0, 0), ("late_images", 1, 99), ("clock_jump", 0, -99)]
)
def test_a_fault_that_cannot_be_is_refused(rig, fault):
    with pytest.raises(Failure):
        Faults(rig.world).inject(*fault)
