"""The executor on the simulated controller, slowed by the cell's speed or by a UR's slider."""

import numpy as np
import pytest

from cell_core.errors import Code
from cell_core.moves import Trajectory
from cell_motion.executor import Executor
from cell_motion.latch import Latch
from cell_motion.scene import Layout
from cell_motion.spline import PERIOD, Spline, smooth
from cell_sim.bodies import STEP

ACROSS = (0.45, -0.3, 0.1)
# When it leads in to a new trajectory, the real controller skips up to two of its own cycles.
SKIP = 2 * STEP


def timed(cell, action, *arguments):
    began = cell.world.time
    action(*arguments)
    return cell.world.time - began


def speeds(cell):
    """Of the command, for the joint that moves furthest, in the direction of its travel."""
    commands = np.array(cell.commands)
    travel = commands[-1] - commands[0]
    joint = np.abs(travel).argmax()
    return np.diff(commands[:, joint]) * np.sign(travel[joint]) / STEP


@pytest.mark.parametrize(("speed", "slider"), [(0.1, 1), (1, 0.5), (0.5, 0.2)])
def test_a_move_takes_longer_in_proportion(make_cell, speed, slider):
    full, slow = make_cell("ur"), make_cell("ur", speed=speed)
    slow.cabinet.slide(slider)
    durations = [timed(cell, cell.motion.move, cell.to(*ACROSS)) for cell in (full, slow)]
    assert durations[1] * speed * slider == pytest.approx(durations[0], rel=0.08)
    assert slow.joints == pytest.approx(full.joints, abs=4e-4)


def test_the_slowest_speed_trips_no_deadline(make_cell):
    cell = make_cell("franka", speed=0.02)
    x, y, z = cell.tool_pose[:3, 3]
    move = cell.to(x, y, z - 0.01)
    move.goal[:3, :3] = cell.tool_pose[:3, :3]
    assert timed(cell, cell.motion.move, move) > 8


@pytest.mark.parametrize(
    ("speed", "slider"), [(1, 1), (0.25, 1), (1, 0.8), (1, 0.5), (1, 0.1), (0.5, 0.5)]
)
def test_braking_keeps_the_full_limits_and_the_path(make_cell, speed, slider):
    cell, plans = make_cell("ur", speed=speed), []
    cell.cabinet.slide(slider)
    follow = cell.adapters.controller.follow
    cell.adapters.controller.follow = lambda *sent: (plans.append(sent[0]), follow(*sent))
    moment = 0.45 / (speed * slider)
    cell.after(moment, cell.motion.stop)
    duration = timed(cell, cell.failure, cell.motion.move, cell.to(*ACROSS))
    assert cell.motion.fault.code == Code.STOPPED

    rates, limit = speeds(cell), cell.config.arm.max_acceleration
    top = np.sort(rates)[-2]
    assert duration - moment < top / limit + 0.35
    assert rates.min() > -0.02
    if slider == 1:
        assert np.abs(np.diff(rates)).max() / STEP < 1.05 * limit
    assert rates.max() * STEP < top * STEP + top / slider * SKIP
    path = Spline(plans[0]).at(np.linspace(0, plans[0].times[-1], 4000))
    assert max(np.abs(path - each).max(axis=1).min() for each in cell.commands[::5]) < 0.003


def test_the_slider_may_change_during_a_move_and_just_before_a_stop(make_cell, link):
    cell = make_cell("ur", link)
    for moment, share in ((0.2, 0.3), (0.5, 0.0), (1.5, 1.0), (1.7, 0.5)):
        cell.after(moment, lambda share=share: cell.cabinet.slide(share))
    cell.after(1.72, cell.motion.stop)
    assert "was stopped" in cell.failure(cell.motion.move, cell.to(*ACROSS)).message
    assert speeds(cell).min() > -0.02
    assert speeds(cell).max() < 4 * cell.config.arm.max_speed / 2
    cell.motion.reset()
    cell.after(0.3, lambda: cell.cabinet.slide(1.0))
    cell.motion.move(cell.to(*ACROSS))


@pytest.mark.parametrize(("stop", "code"), [(True, Code.STOPPED), (False, Code.ARM_FAULT)])
def test_a_move_that_ends_at_zero_speed_does_not_go_on_with_the_slider(make_cell, link, stop, code):
    cell = make_cell("ur", link)
    cell.after(0.3, lambda: cell.cabinet.slide(0.0))
    if stop:
        cell.after(0.6, cell.motion.stop)
    assert cell.failure(cell.motion.move, cell.to(*ACROSS)).code == code
    stopped = cell.joints
    cell.cabinet.slide(1.0)
    cell.wait(1)
    assert cell.joints == pytest.approx(stopped, abs=1e-3)


def test_a_stop_in_a_moment_of_zero_speed_is_not_lost(make_cell):
    cell, readings = make_cell("ur"), iter([1.0, 0.0])

    def blink():
        cell.adapters.robot.scaling = lambda: next(readings, 1.0)
        cell.motion.stop()

    cell.after(0.3, blink)
    assert timed(cell, cell.failure, cell.motion.move, cell.to(*ACROSS)) < 1
    assert np.linalg.norm(cell.tool_pose[:3, 3] - ACROSS) > 0.1


def test_a_cancel_one_second_into_a_slow_move_stops_within_a_third_of_one(make_cell, link):
    cell = make_cell("franka", link, speed=0.2)
    began = cell.world.time
    failure = cell.failure(cell.motion.move, cell.to(*ACROSS), lambda: cell.world.time > began + 1)
    assert (failure.code, cell.motion.fault) == (Code.STOPPED, None)
    assert cell.world.time - began < 1.33
    assert np.abs(cell.world.joint_sample().velocities).max() < 0.02


def chunk(start, velocity, cruise):
    """One joint eases from its speed to `cruise`, keeps that for a while, and comes to rest."""
    rates = np.interp(np.arange(80) * PERIOD, [0, 0.25, 0.5, 0.75], [velocity, cruise, cruise, 0])
    angles = np.concatenate([[-velocity, 0], np.cumsum(rates)]) * PERIOD
    return smooth(start + np.outer(angles, np.eye(6)[5]))


@pytest.mark.parametrize("slider", [1.0, 0.5])
def test_streamed_chunks_are_continuous_and_the_last_ends_at_rest(make_cell, config, slider):
    lagging = config.simulation.model_copy(update={"servo_lag": 0.03})
    cell, replaced = make_cell("ur", simulation=lagging), [0.0]
    cell.cabinet.slide(slider)
    began, cruise = cell.world.time, 1.0

    def policy(trajectory: Trajectory, phase):
        """Speaks ten times a second, and dies after two."""
        now = cell.world.time - began
        if now > 2 or now < len(replaced) / 10:
            return None
        replaced.append(now)
        position, velocity = (Spline(trajectory).at(np.array([phase]), n)[0] for n in (0, 1))
        return chunk(position, velocity[5], cruise)

    adapters = cell.adapters
    executor = Executor(
        Layout(cell.config), adapters.controller, adapters.robot, cell.clock, Latch()
    )
    executor.run(chunk(cell.joints, 0.0, cruise), revise=policy)
    rates = speeds(cell)
    assert len(replaced) >= 19
    # Started from the measured state, each chunk would step back by the lag: -3.75 rad/s here.
    assert rates[round(0.8 / STEP) : round(2 / STEP)].min() > 0.6 * slider * cruise
    assert rates.max() < cruise * (1.02 if slider == 1 else slider + SKIP / STEP)
    assert np.abs(cell.world.joint_sample().velocities).max() < 0.02
    assert rates[-1] == 0
