"""Scores over several runs and tasks, after Agarwal et al. (2021).

Each function takes one array for each task, with its runs along the last axis, so tasks may have
different numbers of runs. Leading axes hold bootstrap samples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import trim_mean

from cell_core.arrays import Floats

RESAMPLES = 2000
Statistic = Callable[[Sequence[Floats]], Any]


@dataclass(frozen=True)
class Estimate:
    value: Any
    low: Any
    high: Any
    """The ends of the 95% interval."""


def _task_means(tasks: Sequence[Floats]) -> Floats:
    return np.stack([runs.mean(-1) for runs in tasks], -1)


def mean(tasks: Sequence[Floats]) -> Any:
    return _task_means(tasks).mean(-1)


def median(tasks: Sequence[Floats]) -> Any:
    """Of the tasks' means, or of the runs where there is one task."""
    return np.median(_task_means(tasks) if len(tasks) > 1 else tasks[0], -1)


def iqm(tasks: Sequence[Floats]) -> Any:
    """The mean of the middle half of all runs."""
    return trim_mean(np.concatenate(tasks, -1), 0.25, axis=-1)


def optimality_gap(tasks: Sequence[Floats]) -> Any:
    """How far runs fall short of 1, on average."""
    return 1 - mean([np.minimum(runs, 1) for runs in tasks])


def profile(tasks: Sequence[Floats], thresholds: Floats) -> Any:
    """For each threshold, the share of runs that score above it."""
    return mean([(runs[..., None, :] > thresholds[:, None]).astype(float) for runs in tasks])


def improvement(tasks: Sequence[Floats]) -> Any:
    """The chance that a run of one method beats a run of another, a tie counting half.

    The first half of `tasks` is the first method's, and the second half the other's.
    """
    half = len(tasks) // 2
    chances = [
        ((np.sign(first[..., :, None] - second[..., None, :]) + 1) / 2).mean((-2, -1))
        for first, second in zip(tasks[:half], tasks[half:], strict=True)
    ]
    return np.mean(chances, 0)


def estimate(statistic: Statistic, tasks: Sequence[Floats]) -> Estimate:
    """With a stratified percentile bootstrap: runs are drawn anew within each task."""
    rng = np.random.default_rng(0)
    resampled = []
    for runs in tasks:
        count = runs.shape[-1]
        resampled.append(
            np.moveaxis(runs[..., rng.integers(count, size=(RESAMPLES, count))], -2, 0)
        )
    low, high = np.percentile(statistic(resampled), [2.5, 97.5], axis=0)
    return Estimate(np.asarray(statistic(tasks)).tolist(), low.tolist(), high.tolist())
