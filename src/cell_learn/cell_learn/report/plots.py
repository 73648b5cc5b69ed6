"""One picture of a comparison: learning curves, aggregates, profiles and improvements."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cell_core.arrays import Floats
from cell_core.files import replacing
from cell_learn.report import statistics
from cell_learn.report.comparison import Comparison
from cell_learn.report.statistics import Estimate

COLUMNS = 4
TITLES = {"mean": "Mean", "median": "Median", "iqm": "IQM", "optimality_gap": "Optimality gap"}


def draw(comparison: Comparison, path: Path) -> None:
    """In the format that the path's ending names."""
    records = comparison.records.values()
    tasks = sorted({record.task for record in records})
    colours = {name: f"C{n}" for n, name in enumerate(sorted({each.method for each in records}))}
    metric = comparison.metric.replace("_", " ")
    columns = min(COLUMNS, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    heights = [3 * rows, 1 + 0.4 * len(colours), 3] if comparison.scores else [3 * rows]
    figure = Figure(figsize=(13, sum(heights)), layout="constrained")
    bands = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]

    for number, task in enumerate(tasks, 1):
        axes = bands[0].add_subplot(rows, columns, number)
        axes.set(title=task, xlabel="steps", ylabel=metric)
        for method, colour in colours.items():
            if curve := comparison.curve(method, task):
                _band(axes, *curve, colour, method)

    if comparison.scores:
        aggregates = {method: comparison.aggregates(method) for method in comparison.scores}
        kinds = next(iter(aggregates.values()))
        for axes, kind in zip(bands[1].subplots(1, len(kinds), sharey=True), kinds, strict=True):
            axes.set_title(TITLES[kind])
            axes.locator_params("x", nbins=4)
            for method, estimates in aggregates.items():
                _interval(axes, method, estimates[kind], colours[method])

        left, right = bands[2].subplots(1, 2)
        left.set(title="Performance profile", xlabel=metric, ylabel="share of runs above")
        scores = np.concatenate([runs for each in aggregates for runs in comparison.arrays(each)])
        low, high = (
            (0, 1) if comparison.metric == "success_rate" else (min(scores) - 1, max(scores))
        )
        thresholds = np.linspace(low, high, 101)
        for method in aggregates:
            profile = partial(statistics.profile, thresholds=thresholds)
            shares = statistics.estimate(profile, comparison.arrays(method))
            _band(left, thresholds, shares, colours[method], method)
        right.set(title="Probability of improvement", xlim=(-0.02, 1.02))
        right.axvline(0.5, color="grey", linewidth=0.5)
        improvements = comparison.improvements()
        right.set_visible(bool(improvements))
        for (first, second), chance in improvements.items():
            _interval(right, f"{first} over {second}", chance, colours[first])

    with replacing(path) as draft:
        figure.savefig(draft)


def _band(axes: Axes, x: Floats, estimate: Estimate, colour: str, label: str) -> None:
    axes.plot(x, estimate.value, color=colour, label=label, marker="o" if len(x) == 1 else "")
    axes.fill_between(x, estimate.low, estimate.high, color=colour, alpha=0.2, linewidth=0)
    axes.legend()


def _interval(axes: Axes, label: str, estimate: Estimate, colour: str) -> None:
    axes.plot([estimate.low, estimate.high], [label, label], color=colour, linewidth=8, alpha=0.4)
    axes.plot([estimate.value], [label], "o", color=colour)
    axes.margins(y=0.3)
