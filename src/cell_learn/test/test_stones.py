import numpy as np

from cell_learn.collection.collector import Collector, Job
from cell_learn.collection.stones import SteppingStone
from cell_learn.environments.adapter import Environment


def goals_shown(recipe, candidates, path):
    stone = SteppingStone(np.array(candidates), Environment(recipe().environment))
    frames = ({"achieved_goal": np.array(each), "desired_goal": np.array([1, 1])} for each in path)
    return [stone.shown(frame, {})["desired_goal"].tolist() for frame in frames]


def test_the_nearest_achieved_goal_is_shown_until_it_is_reached(recipe):
    shown = goals_shown(recipe, [[0, -1], [1, 0.5], [0, 1]], [[0, 0], [0, 1], [1, 0.5], [0, 0]])
    assert shown == [[1, 0.5], [1, 0.5], [1, 1], [1, 1]]


def test_a_goal_that_was_achieved_before_needs_no_stone(recipe):
    assert goals_shown(recipe, [[0, -1], [1, 0.99]], [[0, 0]]) == [[1, 1]]


def test_a_stone_changes_the_actions_but_not_the_stored_goal(recipe):
    collector = Collector(recipe("collection.stepping_stones=1"))
    weights = [collector._actors[0].weights()]
    plain, guided = (
        collector.explore(Job(0, weights, 1, [each])) for each in (None, np.ones((1, 2), "f"))
    )
    assert not np.array_equal(plain.actions[0], guided.actions[0])
    assert np.all(guided.observations["desired_goal"] == plain.observations["desired_goal"][0])
