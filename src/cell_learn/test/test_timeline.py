"""The timing of motion, against closed forms and finite differences."""

import numpy as np
import pytest

from cell_geometry.action_spaces import Cartesian, Polar
from cell_learn.environments.wire_loop.timeline import Timeline, ToolLimits

LIMITS = ToolLimits(speed=0.1, acceleration=1.0, turn_speed=3.0, turn_acceleration=5.0)


def line(start, end, count=9):
    return np.linspace([start, 0, 0], [end, 0, 0], count)


@pytest.mark.parametrize(
    ("end", "seconds"),
    [
        ((0.03, 0.04, 0), 0.05 / 0.1 + 0.1 / 1),
        ((0.004, 0, 0), 2 * (0.004 / 1) ** 0.5),
        ((0, 0, 1.0), 2 * (1 / 5) ** 0.5),
        ((0.01, 0, -3.0), 3 / 3 + 3 / 5),
        ((0, 0, 0), 0),
    ],
)
def test_a_straight_step_takes_the_least_time(end, seconds):
    timeline = Timeline(np.zeros(3), LIMITS, blends=False)
    distances = timeline.extend(np.array([(0, 0, 0), end], float))
    assert timeline.time_at(distances[-1]) == pytest.approx(seconds)
    timeline.run_until(seconds / 2)
    assert timeline.pose == pytest.approx(np.divide(end, 2))
    timeline.run_until(seconds + 1)
    assert (*timeline.pose, *timeline.speeds) == pytest.approx((*end, 0, 0))


@pytest.mark.parametrize(("late", "least"), [(-0.01, 0.1), (0.08, 0.06), (0.3, 0)])
def test_late_waypoints_slow_the_tool_or_stop_it(late, least):
    timeline = Timeline(np.zeros(3), LIMITS)
    timeline.extend(line(0, 0.04))
    assert timeline.braking_begins() == pytest.approx(0.4)
    timeline.run_until(0.4 + late)
    end = timeline.extend(line(0.04, 0.08))[-1]
    timeline.run_until(timeline.time_at(end - 0.011))
    assert timeline.pose[0] == pytest.approx(0.069)
    assert timeline.least_speed == pytest.approx(least)


@pytest.mark.parametrize("space", [Polar(2), Polar(3), Cartesian(3)], ids=["p2", "p3", "c3"])
def test_limits_hold_whenever_waypoints_arrive(space):
    rng, tick = np.random.default_rng(0), 1e-7
    end = np.zeros(3)
    timeline, ahead, times, velocities = Timeline(end, LIMITS), [], [], []
    for _ in range(100):
        poses = space.waypoints(rng.uniform(-1, 1, space.size), end)
        ahead += zip(timeline.extend(poses)[1:], poses[1:], strict=True)
        end = poses[-1]
        splice = timeline.time + rng.uniform(0.3, 1.1) * (timeline.time_at(np.inf) - timeline.time)
        while ahead and (arrival := timeline.time_at(ahead[0][0])) < splice:
            timeline.run_until(arrival - 2 * tick)
            before = timeline.pose
            timeline.run_until(arrival - tick)
            times.append(arrival)
            velocities.append((timeline.pose - before) / tick)
            assert np.abs(timeline.pose - ahead.pop(0)[1]).max() < 1e-6
        timeline.run_until(splice)

    def peaks(rates):
        return np.hypot(rates[:, 0], rates[:, 1]).max(), np.abs(rates[:, 2]).max()

    travel, turn = peaks(np.array(velocities))
    assert 0.08 < travel <= 0.1001
    assert 2 < turn <= 3.001
    travel, turn = peaks(np.diff(velocities, axis=0) / np.diff(times)[:, None])
    assert 0.4 < travel <= 1.01
    assert 4 < turn <= 5.01
    timeline.run_until(timeline.time + 100)
    assert (*timeline.pose, *timeline.speeds) == pytest.approx((*end, 0, 0), abs=1e-8)


def test_a_tight_circle_is_taken_at_the_wrists_speed():
    angles = np.linspace(0, 12, 100)
    poses = np.c_[0.02 * np.sin(angles), 0.02 * (1 - np.cos(angles)), angles]
    timeline = Timeline(poses[0], LIMITS)
    timeline.run_until(timeline.time_at(timeline.extend(poses)[50]))
    assert timeline.speeds == pytest.approx((0.06, 3), rel=1e-3)
