from contextlib import closing

import numpy as np
import pytest

from cell_core.errors import UserError
from cell_learn.collection.collector import roll_out
from cell_learn.environments.adapter import Environment
from cell_learn.recipe import EnvironmentSettings

TASKS = ("push", "slide", "pick_and_place")
BENCHMARKS = [f"{arm}_{task}" for arm in ("panda", "fetch") for task in TASKS]


def towards_the_goal(seen, *_):
    return np.clip(10 * (seen["desired_goal"] - seen["achieved_goal"]), -1, 1)


@pytest.mark.parametrize("name", [*BENCHMARKS, "maze_wall", "maze_s"])
def test_benchmark_tasks_repeat_and_judge_other_goals_as_their_own(recipe, name):
    settings = recipe("environment.max_steps=10", name=name).environment
    with closing(Environment(settings)) as environment:
        actions = np.random.default_rng(0).uniform(-1, 1, (10, environment.layout.action_size))
        (episode, infos), (again, _) = (
            roll_out(environment, lambda seen, frame, info: actions[frame], seed=4)
            for _ in range(2)
        )
        np.testing.assert_equal(episode.observations, again.observations)
        assert (episode.outcome.steps, episode.outcome.total_reward) == (10, -10)
        assert episode.outcome.success is False
        assert not episode.transitions["terminated"].any()  # it ran out of time

        achieved, desired = (episode.observations[k] for k in ("achieved_goal", "desired_goal"))
        assert np.all(environment.rewards(achieved, desired, infos) == -1)
        assert np.all(environment.rewards(achieved, achieved, infos) == 0)
        assert not environment.ends(achieved, desired, infos).any()
        assert environment.ends(achieved, achieved, infos).all() != name.startswith("fetch")


@pytest.mark.parametrize("task", TASKS)
def test_the_mirror_of_a_panda_episode_is_what_the_simulator_gives(recipe, task):
    chosen = recipe("environment.max_steps=8", name=f"panda_{task}")
    with closing(Environment(chosen.environment)) as environment:

        def strike(side):
            """Down beside the object, which lies at the centre, then a glancing blow."""
            moves = [[-0.7, 0.5 * side, -1, -1]] * 5 + [[1, -side, 0, -1]] * 3
            actions = np.array(moves)[:, : environment.layout.action_size]
            environment._env.unwrapped.task.distance_threshold = 0
            return roll_out(environment, lambda seen, frame, info: actions[frame], 0, spread=0)[0]

        left, right = strike(1), strike(-1)
    mirrored = left.mirrored(chosen.replay.mirror)
    assert np.array_equal(mirrored.actions, right.actions)
    found, expected = (each.observations["observation"] for each in (mirrored, right))
    moving = expected.std(0) > 0.01  # the rest is the contact solver's noise
    assert moving.sum() >= 12
    assert np.all((found * expected).sum(0)[moving] > 0)


def test_the_mirror_of_a_fetch_episode_is_what_the_simulator_gives(recipe):
    chosen = recipe("environment.max_steps=8", name="fetch_push")
    with closing(Environment(chosen.environment)) as environment:
        fetch = environment._env.unwrapped

        def strike(side):
            """A glancing blow at a block that is put in front of the gripper."""

            def act(seen, frame, info):
                if frame == 0:
                    block = fetch.data.joint("object0:joint").qpos
                    block[:2] = np.add(fetch.initial_gripper_xpos[:2], [0.08, 0.025 * side])
                return np.array([0.6, 0.1 * side, 0, 0])

            return roll_out(environment, act, 0)[0]

        left, right = strike(1), strike(-1)
    mirrored = left.mirrored(chosen.replay.mirror)
    found, expected = (each.observations["observation"][1:] for each in (mirrored, right))
    np.testing.assert_allclose(found[:, :9], expected[:, :9], atol=0.005)
    moving = np.abs(expected).max(0) > 0.001
    moving[[11, 12, 16, 17, 18]] = False  # the block rocks at the contact solver's whim
    assert moving.sum() >= 14
    assert np.all((found * expected).sum(0)[moving] > 0)


@pytest.mark.parametrize("name", ["panda_slide", "reach"])
def test_spread_scales_starts_and_goals_about_their_centres(recipe, name):
    with closing(Environment(recipe(name=name).environment)) as environment:
        for seed in range(5):
            centre, part, whole = (environment.reset(seed, each)[0] for each in (0, 0.3, 1))
            for key in ("achieved_goal", "desired_goal"):
                assert not np.allclose(centre[key], whole[key])
                expected = centre[key] + 0.3 * (whole[key] - centre[key])
                np.testing.assert_allclose(part[key], expected, atol=1e-6)


def test_a_composed_environment_ends_at_its_goal_or_its_failure(recipe):
    environment = Environment(recipe().environment)
    episode, _ = roll_out(environment, towards_the_goal, 0)
    assert episode.outcome.success
    assert episode.transitions[["reward", "terminated"]][-2:].tolist() == [(-1, False), (0, True)]
    environment._env.unwrapped.task.failed = lambda robot: True
    episode, _ = roll_out(environment, towards_the_goal, 0)
    assert (episode.outcome.success, episode.transitions["terminated"].tolist()) == (False, [True])


def test_actions_are_scaled_and_held():
    settings = EnvironmentSettings(id="oddities:Treadmill-v0", max_steps=7, hold=3)
    episode, infos = roll_out(Environment(settings), lambda *_: np.array([0.5, -1]), 0)
    assert infos[-1]["action"].tolist() == [3.5, -1]
    assert episode.observations["observation"].tolist() == [[0, 1]] * 4
    assert (episode.outcome.steps, episode.outcome.total_reward) == (7, 7)
    assert episode.outcome.success is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"id": "CartPole-v1"}, "Discrete.*bounded Box"),
        ({"id": "Pendulm-v1"}, "Did you mean.*Pendulum"),
        ({"id": "absent:Thing-v0"}, "No module named 'absent'"),
        ({"id": "oddities:Treadmill-v0"}, "Set environment.max_steps"),
        ({"id": "Pendulum-v1", "options": {"mass": "2"}}, "mass.*environment.options"),
        ({"id": "Pendulum-v1", "wrappers": ["oddities.image_only"]}, "Write module:name"),
        ({"id": "Pendulum-v1", "wrappers": ["math:pi"]}, "must take an environment"),
    ],
)
def test_unfit_environments_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        Environment(EnvironmentSettings(**settings))
