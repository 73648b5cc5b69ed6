"""Finds runs, and compares their methods."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import UserError
from cell_learn.report import statistics
from cell_learn.report.statistics import Estimate, Statistic, estimate
from cell_learn.runs import RECORD, Record, read_record


def find_runs(paths: Sequence[Path]) -> dict[Path, Record]:
    """Each path is a run, or a folder with runs at any depth."""
    records: dict[Path, Record] = {}
    for path in paths:
        if not (found := sorted(path.resolve().rglob(RECORD))):
            raise UserError(f"There is no run in {path}. Give a folder that `cell train` wrote.")
        records |= {file.parent: read_record(file.parent) for file in found}
    seen: dict[tuple[str, str], dict[int, Path]] = {}
    for folder, record in records.items():
        seeds = seen.setdefault((record.method, record.task), {})
        for seed, other in seeds.items():
            if seed == record.seed or records[other].settings != record.settings:
                fault = "have the same seed" if seed == record.seed else "differ in their recipes"
                raise UserError(
                    f"{other} and {folder} are both '{record.method}' on {record.task}, but "
                    f'{fault}. Leave one out, or change its "method" in {RECORD}.'
                )
        seeds[record.seed] = folder
    return records


class Comparison:
    """A diverged run scores the worst. An unfinished one is listed, and has no score."""

    def __init__(self, records: dict[Path, Record]) -> None:
        self.records = records
        points = [point for record in records.values() for point in record.curve]
        by_success = all(point.success_rate is not None for point in points)
        self.metric = "success_rate" if by_success else "mean_return"
        self.scores: dict[str, dict[str, list[float]]] = {}
        """By method, then by task."""
        for record in records.values():
            if (score := self._score(record)) is not None:
                self.scores.setdefault(record.method, {}).setdefault(record.task, []).append(score)

    def arrays(self, method: str, tasks: Sequence[str] | None = None) -> list[Floats]:
        return [np.array(self.scores[method][task]) for task in tasks or self.scores[method]]

    def aggregates(self, method: str, tasks: Sequence[str] | None = None) -> dict[str, Estimate]:
        kinds: list[Statistic] = [statistics.mean, statistics.median, statistics.iqm]
        if self.metric == "success_rate":  # a return has no known optimum
            kinds.append(statistics.optimality_gap)
        return {kind.__name__: estimate(kind, self.arrays(method, tasks)) for kind in kinds}

    def improvements(self) -> dict[tuple[str, str], Estimate]:
        """For each pair of methods, over the tasks that both have."""
        return {
            (a, b): estimate(statistics.improvement, self.arrays(a, both) + self.arrays(b, both))
            for a, b in combinations(self.scores, 2)
            if (both := sorted(self.scores[a].keys() & self.scores[b].keys()))
        }

    def curve(self, method: str, task: str) -> tuple[Floats, Estimate] | None:
        """The mean over seeds, as far as all unfinished ones have come."""
        runs = [r for r in self.records.values() if (r.method, r.task) == (method, task)]
        runs = [run for run in runs if run.curve or run.status == "diverged"]
        steps = np.array([p.steps for p in max((r.curve for r in runs), key=len, default=[])])
        for run in runs:
            if run.status == "unfinished":
                steps = steps[: len(run.curve)]
        if not len(steps):
            return None
        values = np.full((len(steps), len(runs)), self._worst(task))
        for column, run in enumerate(runs):
            if run.curve:
                x, y = np.array([(p.steps, getattr(p, self.metric)) for p in run.curve]).T
                after = self._worst(task) if run.status == "diverged" else None
                values[:, column] = np.interp(steps, x, y, right=after)
        return steps.astype(float), estimate(statistics.mean, [values])

    def summary(self) -> dict[str, Any]:
        def plain(estimates: dict[str, Estimate]) -> dict[str, Any]:
            return {name: asdict(each) for name, each in estimates.items()}

        return {
            "metric": self.metric,
            "runs": [
                {"folder": str(folder), "task": record.task, "score": self._score(record)}
                | record.model_dump(include={"method", "seed", "status", "cause"})
                | {"steps": record.curve[-1].steps if record.curve else 0}
                for folder, record in self.records.items()
            ],
            "methods": {
                method: plain(self.aggregates(method))
                | {"tasks": {task: plain(self.aggregates(method, [task])) for task in tasks}}
                for method, tasks in self.scores.items()
            },
            "improvement": [
                {"method": a, "over": b, **asdict(each)}
                for (a, b), each in self.improvements().items()
            ],
        }

    def _score(self, record: Record) -> float | None:
        if record.status == "diverged":
            return self._worst(record.task)
        return getattr(record.score, self.metric) if record.score else None

    def _worst(self, task: str) -> float | None:
        if self.metric == "success_rate":
            return 0.0
        runs = [record for record in self.records.values() if record.task == task]
        points = [point for run in runs for point in (*run.curve, run.score) if point]
        return min((point.mean_return for point in points), default=None)
