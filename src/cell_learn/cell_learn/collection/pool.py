"""Several collectors, run in step or each at its own pace."""

from collections.abc import Callable, Sequence
from concurrent.futures import ALL_COMPLETED, FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import cycle
from typing import Any

import numpy as np

from cell_core.errors import UserError
from cell_core.policies import Layout
from cell_geometry.games import RecordedGame
from cell_learn.collection.collector import Job
from cell_learn.collection.workers import LocalWorker, ProcessWorker, Worker
from cell_learn.experience import Arrays, Episode, Outcome
from cell_learn.recipe import Recipe

EXAMPLES_A_CALL, MAX_CALLS = 5000, 1000


class Pool:
    def __init__(self, recipe: Recipe, make_worker: Callable[[Recipe], Worker] | None = None):
        self._settings = settings = recipe.collection
        if make_worker is None:
            make_worker = (
                LocalWorker if settings.workers == 1 and settings.in_step else ProcessWorker
            )
        self._workers = [make_worker(recipe) for _ in range(settings.workers)]
        self._running: dict[Future[Episode], Worker] = {}

    def describe(self) -> tuple[Layout, int]:
        """The layout, and the most steps that an episode takes."""
        first, *others = self._gather([worker.call("describe") for worker in self._workers])
        if any(other != first for other in others):
            raise UserError("The collectors' environments differ. Install one version everywhere.")
        return first  # type: ignore[no-any-return]

    def collect(self, next_job: Callable[[], Job]) -> list[Episode]:
        """In step, one episode from each worker. Otherwise those that are ready, at least one."""
        if self._settings.in_step:
            return self._gather([worker.call("explore", next_job()) for worker in self._workers])
        self._employ(next_job)
        done = self._wait(list(self._running), FIRST_COMPLETED)
        episodes = self._gather(done)
        for future in done:
            del self._running[future]
        self._employ(next_job)  # they collect while the learner learns
        return episodes

    def evaluate(self, weights: Sequence[Arrays], seeds: Sequence[int]) -> list[Outcome]:
        count = len(self._workers)
        calls = [
            worker.call("evaluate", weights, seeds[number::count])
            for number, worker in enumerate(self._workers)
        ]
        return [outcome for part in self._gather(calls, len(seeds)) for outcome in part]

    def examples(self, seed: int, count: int, labels: Sequence[str]) -> Arrays:
        """The same whatever the number of workers."""
        sizes = [min(EXAMPLES_A_CALL, count - first) for first in range(0, count, EXAMPLES_A_CALL)]
        calls = [
            worker.call("examples", seed * MAX_CALLS + number, size, labels)
            for number, (size, worker) in enumerate(zip(sizes, cycle(self._workers), strict=False))
        ]
        parts = self._gather(calls, len(calls))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def recall(self, game: RecordedGame) -> Episode:
        episode: Episode = self._gather([self._workers[0].call("recall", game)])[0]
        return episode

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _employ(self, next_job: Callable[[], Job]) -> None:
        for worker in self._workers:
            if worker not in self._running.values():
                self._running[worker.call("explore", next_job())] = worker

    def _wait(self, futures: list[Future[Any]], until: str, episodes: int = 1) -> list[Future[Any]]:
        seconds = self._settings.timeout * episodes
        done, waiting = wait(futures, seconds, until)
        if not done or (waiting and until == ALL_COMPLETED):
            raise UserError(
                f"A collector gave no answer in {seconds:g} s. Check its environment, or raise "
                "collection.timeout."
            )
        return [future for future in futures if future in done]

    def _gather(self, futures: list[Future[Any]], episodes: int = 1) -> list[Any]:
        try:
            return [future.result() for future in self._wait(futures, ALL_COMPLETED, episodes)]
        except BrokenExecutor as error:
            raise UserError("A collector's process died. Repeat the command to resume.") from error
