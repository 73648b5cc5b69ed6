"""The path that actions add up to, and the files that record it."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from cell_core.errors import UserError
from cell_geometry.bezier import Spacing
from cell_geometry.games import RecordedGame, read_game, write_game
from cell_geometry.steering import Steering, Trail


def walk(steering, seed, spacing=Spacing(0.001, 0.02)):  # noqa: B008
    rng, trail = np.random.default_rng(seed), Trail(steering, np.array([0.3, -0.2, 1.0]), spacing)
    return [trail.extend(rng.uniform(-0.6, 0.6, steering.action_space().size)) for _ in range(5)]


@pytest.mark.parametrize("seed", range(4))
def test_the_heading_trails_as_the_differential_equation_says(seed):
    tangents = np.vstack(walk(Steering(turn_lag=0), seed))
    poses = np.vstack(walk(Steering(turn_lag=0.008), seed))
    assert poses[:, :2] == pytest.approx(tangents[:, :2])
    way = np.r_[0, np.linalg.norm(np.diff(tangents[:, :2], axis=0), axis=1).cumsum()]
    solved = solve_ivp(
        lambda at, heading: (np.interp(at, way, tangents[:, 2]) - heading) / 0.008,
        (0, way[-1]),
        [1.0],
        dense_output=True,
        max_step=2e-4,
    )
    assert poses[:, 2] == pytest.approx(solved.sol(way)[0], abs=1e-3)


@pytest.mark.parametrize("actions", ["polar", "cartesian", "straight"])
def test_the_control_points_span_their_segment(actions):
    steering = Steering(actions=actions)
    trail = Trail(steering, np.array([0.3, -0.2, 1.0]))
    action = np.random.default_rng(0).uniform(-1, 1, steering.action_space().size)
    controls, poses = trail.controls(action), trail.extend(action)
    assert controls[[0, -1]] == pytest.approx(poses[[0, -1], :2])


def recorded(frames=4, motion=0.0):
    observations = {
        "image": np.full((frames, 40, 40, 3), 7, np.uint8),
        "motion": np.full((frames, 4), motion, np.float32),
    }
    return RecordedGame(Steering(degree=2), observations, np.ones((3, 3), np.float32), True)


def test_a_recorded_game_opens_whole(tmp_path):
    write_game(game := recorded(), tmp_path / "game")
    read = read_game(tmp_path / "game")
    assert (read.steering, read.touched) == (game.steering, True)
    np.testing.assert_equal((read.observations, read.actions), (game.observations, game.actions))


@pytest.mark.parametrize("fault", ["cut", "empty", "frames", "nan"])
def test_a_damaged_game_is_named(tmp_path, fault):
    path = tmp_path / "game"
    write_game(recorded(3 if fault == "frames" else 4, np.nan if fault == "nan" else 0), path)
    path.write_bytes(path.read_bytes()[: {"cut": -9, "empty": 0}.get(fault)])
    with pytest.raises(UserError, match="game is damaged"):
        read_game(path)
