import numpy as np
import pytest

from cell_learn.experience import OWN_GOAL, Episode, Outcome, transitions
from cell_learn.recipe import HindsightSettings
from cell_learn.replay.hindsight import with_hindsight


class OnALine:
    """Goals are whole numbers."""

    def __init__(self, ends_at_goal):
        self._ends_at_goal = ends_at_goal

    def rewards(self, achieved, desired, infos):
        return -(achieved != desired)[:, 0].astype(float)

    def ends(self, achieved, desired, infos):
        return (achieved == desired)[:, 0] & self._ends_at_goal


def relabel(path, *, ends_at_goal=False, terminated=False, success=False, **settings):
    length = len(path) - 1
    last = np.arange(length) == length - 1
    real = transitions(np.arange(length), OWN_GOAL, -1, last & terminated)
    seen = {"achieved_goal": np.array(path)[:, None]}
    episode = Episode(seen, np.zeros((length, 1)), real, Outcome(length, -length, success))
    rules, rng = OnALine(ends_at_goal), np.random.default_rng(0)
    result = with_hindsight(episode, [{}] * len(path), rules, HindsightSettings(**settings), rng)
    assert np.array_equal(result.transitions[:length], real)
    return result.transitions[length:]


def test_final_gives_every_step_the_last_goal():
    virtual = relabel([0, 1, 2, 2], strategy="final", goals=2, resting=1)
    assert virtual.tolist() == [(0, 3, -1, False), (1, 3, 0, False), (2, 3, 0, False)] * 2


def test_future_draws_evenly_from_the_frames_after_each_step():
    virtual = relabel([0, 1, 2, 3, 4], goals=2000)
    for frame in range(4):
        shares = np.bincount(virtual["goal"][virtual["frame"] == frame]) / 2000
        expected = [0] * (frame + 1) + [1 / (4 - frame)] * (4 - frame)
        np.testing.assert_allclose(shares, expected, atol=0.03)
    assert np.array_equal(virtual["reward"] == 0, virtual["goal"] == virtual["frame"] + 1)


def test_a_virtual_episode_ends_at_its_goal_where_a_real_one_would():
    virtual = relabel([0, 1, 2, 2], ends_at_goal=True, strategy="final", goals=1)
    assert virtual.tolist() == [(0, 3, -1, False), (1, 3, 0, True)]


def test_only_a_share_of_the_steps_that_begin_at_their_goal_is_kept():
    frames = relabel([0, 1, 1], strategy="final", goals=2000, resting=0.2)["frame"]
    np.testing.assert_allclose(np.bincount(frames) / 2000, [1, 0.2], atol=0.03)


def test_goals_that_were_met_from_the_start_are_skipped_on_request():
    assert set(relabel([0, 0, 0, 1], goals=50)["goal"]) == {3}
    assert set(relabel([0, 0, 0, 1], goals=50, skip_unmoved=False, resting=1)["goal"]) == {1, 2, 3}
    assert len(relabel([0, 0, 0])) == 0


@pytest.mark.parametrize(
    ("terminated", "success", "ends"),
    [(False, False, False), (True, True, False), (True, False, True)],
    ids=["time limit", "success", "crash"],
)
def test_only_a_crash_ends_an_episode_for_every_goal(terminated, success, ends):
    virtual = relabel([0, 1, 2], terminated=terminated, success=success, strategy="final", goals=1)
    assert virtual["terminated"].tolist() == [False, ends]
