import math

import pytest

from cell_core.errors import Code, Failure


@pytest.mark.parametrize("part", [0.0, 0.03, 0.0398])
@pytest.mark.parametrize(("delay", "period"), [(0, 0), (0.2, 0), (0.1, 1 / 15)])
def test_the_settled_gap_is_returned(rig, part, delay, period):
    rig.fingers.part, rig.fingers.delay, rig.fingers.period = part, delay, period
    assert rig.motion.grip(0.0) == pytest.approx(part, abs=1e-4)
    assert rig.fingers.gap == pytest.approx(part)


@pytest.mark.parametrize(
    ("goal", "travel", "extra"), [(0.07, 0.2, 0.03), (0.0, 0.1, 0.1), (0.04, 0, 0.03)]
)
def test_settling_adds_little_to_the_travel(rig, goal, travel, extra):
    rig.fingers.part = 0.025
    began = rig.clock.now()
    rig.motion.grip(goal)
    assert travel < rig.clock.now() - began < travel + extra


@pytest.mark.parametrize(("name", "value"), [("silent", True), ("jitter", 0.002)])
def test_fingers_that_go_silent_or_never_rest_are_a_latched_fault(rig, name, value):
    rig.clock.after(0.05, lambda: setattr(rig.fingers, name, value))
    with pytest.raises(Failure) as caught:
        rig.motion.grip(0.01)
    assert caught.value.code == rig.motion.fault.code == Code.GRIPPER_FAULT


@pytest.mark.parametrize(
    ("gap", "force"), [(-0.01, 0), (0.2, 0), (math.nan, 0), (0, 41), (0, -1), (0, math.nan)]
)
def test_a_gap_or_a_force_beyond_the_tool_is_refused(rig, gap, force):
    with pytest.raises(Failure) as caught:
        rig.motion.grip(gap, force=force)
    assert (caught.value.code, rig.fingers.commands) == (Code.BAD_REQUEST, [])


def test_a_stop_and_a_reset_keep_hold_of_the_part(rig):
    rig.fingers.part = 0.02
    rig.clock.after(0.05, rig.motion.stop)
    with pytest.raises(Failure) as caught:
        rig.motion.grip(0.0)
    rig.motion.reset()
    assert caught.value.code == Code.STOPPED
    assert rig.motion.gap() == pytest.approx(0.02)
    assert rig.fingers.commands == [(0.0, 0.0, 40.0)]
