"""Each refusal, provoked by hand-made trajectories."""

from dataclasses import replace

import numpy as np
import pytest

from cell_core.errors import Code, Failure
from cell_core.moves import Block, JointSample, Move, Trajectory
from cell_core.poses import planar
from cell_motion import gate
from cell_motion.scene import Scene

PAN, LIFT, WRIST = np.eye(6)[[0, 1, 5]]


@pytest.fixture
def home(config):
    return np.array(config.arm.home)


@pytest.fixture
def swing(home):
    """Two samples at rest, so that all the motion lies between them."""

    def make(shift=-0.8 * PAN, seconds=2.0):
        still = np.zeros((2, 6))
        return Trajectory(np.array([0, seconds]), np.array([home, home + shift]), still, still)

    return make


@pytest.fixture
def verdict(layout, home):
    def judge(trajectory, measured=None, **request):
        move = replace(Move(trajectory.positions[-1]), **request)
        try:
            gate.check(
                Scene(layout, move), move, trajectory, measured or JointSample(0, home, 0 * home)
            )
        except Failure as failure:
            return failure.message if failure.code == Code.UNSAFE else failure.code.name
        return "passed"

    return judge


def test_a_good_trajectory_passes(verdict, swing):
    assert verdict(swing()) == "passed"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"velocities": np.zeros((2, 5))}, "6 joints"),
        ({"times": np.zeros(1)}, "two or more"),
        ({"accelerations": np.full((2, 6), np.nan)}, "not finite"),
        ({"times": np.array([0.0, 0.0])}, "times"),
        ({"times": np.array([1.0, 3.0])}, "times"),
        ({"times": np.array([0.0, 1e6])}, "times"),
        ({"velocities": np.outer([0, 1e-6], PAN)}, "end at rest"),
        ({"velocities": np.outer([0.1, 0], PAN)}, "start from rest"),
    ],
)
def test_malformed_trajectories(verdict, swing, change, reason):
    assert reason in verdict(replace(swing(), **change))


@pytest.mark.parametrize(
    ("shift", "seconds", "reason"),
    [
        (6.4 * WRIST, 9.0, "wrist_3_joint would pass its position limit"),
        (5.0 * WRIST, 2.9, "speed limit"),
        (0.8 * WRIST, 0.9, "acceleration limit"),
        (0.005 * WRIST, 0.1, "jerk limit"),
        (-2.0 * PAN, 4.0, "workspace"),
    ],
)
def test_limits_hold_between_samples(verdict, swing, shift, seconds, reason):
    assert reason in verdict(swing(shift, seconds))


def test_it_must_start_where_the_arm_stands(verdict, swing, home):
    assert "from where the arm is" in verdict(swing(), JointSample(0, home + 0.01 * LIFT, 0 * home))
    assert "from where the arm is" in verdict(swing(), JointSample(0, home * np.nan, 0 * home))
    assert "still moving" in verdict(swing(), JointSample(0, home, 0.1 * PAN))


def test_it_must_do_what_was_asked(verdict, swing, home):
    assert "end at the goal" in verdict(swing(), goal=home - 0.79 * PAN)
    assert "retreat is not straight" in verdict(swing(), retreat=0.05)
    assert "approach is not straight" in verdict(swing(), approach=0.05)


@pytest.mark.parametrize("share", np.linspace(0.2, 0.8, 7))
def test_a_wire_between_samples_is_not_jumped(verdict, swing, layout, home, share):
    x, y, z = layout.kinematics.tool_pose(home - 0.8 * share * PAN)[:3, 3]
    wire = Block("wire", planar(x, y, z + 0.001, 0), np.full(3, 1e-4))
    assert "'wire'" in verdict(swing(seconds=1.0), seen=(wire,), contacts=("wire",))
