import pytest

from cell_learn.curriculum import Curriculum
from cell_learn.recipe import CurriculumSettings


def spreads(successes, **settings):
    curriculum = Curriculum(CurriculumSettings(**{"step": 0.25, "window": 2} | settings))
    result = []
    for number, success in enumerate(successes, 1):
        curriculum.note_episode(success == "+", number / len(successes))
        result.append(curriculum.spread)
    return result


def test_predefined_rises_in_a_line_whatever_happens():
    assert spreads("+-+--", mode="predefined", saturation=0.8) == pytest.approx(
        [0.25, 0.5, 0.75, 1, 1]
    )


def test_self_paced_waits_a_whole_window_after_each_change():
    assert spreads("++++-+--", mode="self-paced") == [0, 0.25, 0.25, 0.5, 0.5, 0.5, 0.5, 0.25]


def test_self_paced_needs_the_rate_to_pass_its_thresholds():
    assert spreads("+-+-", mode="self-paced", start=0.5, low=0.5, high=0.5) == [0.5] * 4


def test_control_moves_after_every_episode_and_stays_in_range():
    expected = [0.5, 0.75, 1, 1, 0.75, 0.5, 0.25, 0, 0]
    assert spreads("+++------", mode="control", start=0.5, target=0.5) == expected


@pytest.mark.parametrize(
    ("evaluations", "max_target", "expected"),
    [
        ([0.0], 0.9, 0.5),  # too few
        ([1.0, 0.25, 0.25], 0.9, 0.75),  # the target is 0.5, from the last two
        ([0.25, 0.5], 0.9, 0.25),  # 0.625
        ([1.0, 1.0], 0.5, 0.75),  # capped
    ],
)
def test_control_adaptive_aims_just_above_the_evaluations(evaluations, max_target, expected):
    settings = {"mode": "control-adaptive", "start": 0.5, "shift": 0.25, "max_target": max_target}
    curriculum = Curriculum(CurriculumSettings(step=0.25, window=2, evaluations=2, **settings))
    for rate in evaluations:
        curriculum.note_evaluation(rate)
    for success in (True, False):
        curriculum.note_episode(success, 0)
    assert curriculum.spread == expected
