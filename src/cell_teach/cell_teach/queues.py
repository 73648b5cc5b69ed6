"""Feeding a pool without holding all its tasks or results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future


def in_order[TaskT, ResultT](
    pool: Executor, work: Callable[[TaskT], ResultT], tasks: Iterable[TaskT], *, ahead: int
) -> Iterator[ResultT]:
    """As `Executor.map`, which however takes every task before it gives the first result."""
    running: deque[Future[ResultT]] = deque()
    for task in tasks:
        running.append(pool.submit(work, task))
        if len(running) == ahead:
            yield running.popleft().result()
    yield from (job.result() for job in running)
