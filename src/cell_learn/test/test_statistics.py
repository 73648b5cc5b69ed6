import itertools

import numpy as np
import pytest
from scipy import stats

from cell_learn.report import statistics
from cell_learn.report.statistics import estimate


def test_aggregates_of_a_worked_example():
    tasks = [np.array([0.0, 0.2]), np.array([0.3, 0.4, 0.5]), np.array([0.9, 1.0, 1.7])]
    assert statistics.mean(tasks) == pytest.approx((0.1 + 0.4 + 1.2) / 3)
    assert statistics.median(tasks) == pytest.approx(0.4)
    assert statistics.median(tasks[2:]) == 1
    assert statistics.iqm(tasks) == pytest.approx((0.3 + 0.4 + 0.5 + 0.9) / 4)
    assert statistics.optimality_gap(tasks) == pytest.approx((0.9 + 0.6 + 0.1 / 3) / 3)
    shares = statistics.profile(tasks, np.array([-1, 0, 0.4, 2]))
    np.testing.assert_allclose(shares, [1, 2.5 / 3, 4 / 9, 0])


@pytest.mark.parametrize("seed", range(5))
def test_improvement_is_the_mann_whitney_statistic(seed):
    rng = np.random.default_rng(seed)
    first, second = ([rng.integers(5, size=rng.integers(2, 9)) / 4 for _ in "abc"] for _ in "ab")
    pairs = zip(first, second, strict=True)
    expected = [stats.mannwhitneyu(x, y).statistic / len(x) / len(y) for x, y in pairs]
    assert statistics.improvement(first + second) == pytest.approx(np.mean(expected))


def test_the_interval_is_that_of_every_possible_stratified_resample():
    tasks = [np.array([0.0, 0.15, 0.4]), np.array([0.55, 0.7, 0.75, 1.0])]
    draws = (itertools.product(runs, repeat=len(runs)) for runs in tasks)
    means = [np.mean([*map(np.mean, draw)]) for draw in itertools.product(*draws)]
    found = estimate(statistics.mean, tasks)
    np.testing.assert_allclose(
        [found.low, found.high], np.percentile(means, [2.5, 97.5]), atol=0.01
    )


def test_differences_between_tasks_do_not_widen_the_interval():
    found = estimate(statistics.iqm, [np.zeros(4), np.ones(4)])
    assert (found.low, found.value, found.high) == (0.5, 0.5, 0.5)
