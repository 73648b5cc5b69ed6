"""Where a collector runs. Each kind of worker answers calls in order, through futures."""

import multiprocessing
import signal
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, Protocol

import torch

from cell_learn.collection.collector import Collector
from cell_learn.processes import end_with_parent
from cell_learn.recipe import Recipe

CLOSING_SECONDS = 5.0


class Worker(Protocol):
    def call(self, method: str, *arguments: Any) -> Future[Any]:
        """A method of the worker's `Collector`."""

    def close(self) -> None: ...


class Host:
    """Builds its collector at the first call, so that a fault in it reaches the caller."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._collector: Collector | None = None

    def call(self, method: str, *arguments: Any) -> Any:
        self._collector = self._collector or Collector(self._recipe)
        return getattr(self._collector, method)(*arguments)

    def close(self) -> None:
        if self._collector:
            self._collector.close()


class LocalWorker:
    def __init__(self, recipe: Recipe) -> None:
        self._host = Host(recipe)

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(self._host.call(method, *arguments))
        return future

    def close(self) -> None:
        self._host.close()


class ProcessWorker:
    def __init__(self, recipe: Recipe) -> None:
        # A fork would inherit torch's threads and the simulator's handles.
        context = multiprocessing.get_context("spawn")
        self._executor = ProcessPoolExecutor(1, context, _start, (recipe,))
        others = set(multiprocessing.active_children())
        self._executor.submit(int)  # the first call starts the process
        self._processes = set(multiprocessing.active_children()) - others

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        return self._executor.submit(_call, method, *arguments)

    def close(self) -> None:
        try:
            self._executor.submit(_close).result(CLOSING_SECONDS)
        except Exception:  # It is stuck or dead, and the fault that led here matters more.
            for process in self._processes:
                process.kill()
        self._executor.shutdown(cancel_futures=True)


_host: Host


def _start(recipe: Recipe) -> None:
    global _host
    _host = Host(recipe)
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the learner decides when to stop
    end_with_parent()


def _call(method: str, *arguments: Any) -> Any:
    return _host.call(method, *arguments)


def _close() -> None:
    _host.close()
