"""Generation and training, spread over the processor's cores."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any, TypeVar

import cv2

from cell_core.parts import Part
from cell_geometry.vantage import Vantage
from cell_teach.draft import Draft
from cell_teach.queues import in_order
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.framing import fitted
from cell_teach.synthetic.generator import ImageGenerator
from cell_teach.synthetic.recipe import Recipe

TaskT = TypeVar("TaskT")
ResultT = TypeVar("ResultT")

CORES = len(os.sched_getaffinity(0))
# Each holds its own OpenGL context and meshes.
GENERATORS = min(CORES, 8)
MAX_PICTURES = 20_000
NETWORKS = ("detector", "orientation")
# For each process of a crew: enough that none waits for another's slow task.
TASKS_AHEAD = 4

# What a worker keeps between its tasks.
_all_ready: Barrier
_hand: Callable[[Any], Any]


@contextmanager
def workers(count: int) -> Iterator[ProcessPoolExecutor]:
    """Processes that end when this one does, however it ends."""
    # glibc would hand each freed tensor back to the kernel, and fault it in again a moment later.
    os.environ.update(MALLOC_MMAP_THRESHOLD_=str(1 << 25), MALLOC_TRIM_THRESHOLD_=str(1 << 29))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(count, context, _start_worker, (context.Barrier(count),)) as pool:
        try:
            yield pool
        except BaseException:
            for child in multiprocessing.active_children():
                child.kill()
            raise


def gather(jobs: Sequence[Future[ResultT]], tick: Callable[[], None]) -> list[ResultT]:
    """The results, with a tick each second until they come. The first error ends the wait."""
    while True:
        done, running = wait(jobs, 1, FIRST_EXCEPTION)
        for job in done:
            job.result()
        if not running:
            return [job.result() for job in jobs]
        tick()


@contextmanager
def crew(
    count: int, hire: Callable[[], Callable[[TaskT], ResultT]]
) -> Iterator[Callable[[Iterable[TaskT]], Iterator[ResultT]]]:
    """Processes that have each called `hire` once, and pass their tasks to what it returned.

    Gives a function from tasks to their results, in order. It holds only a few at a time.
    """
    with workers(count) as pool:
        gather([pool.submit(_get_ready, hire) for _ in range(count)], lambda: None)
        yield lambda tasks: in_order(pool, _carry_out, tasks, ahead=TASKS_AHEAD * count)


def generate(
    parts: Sequence[Part],
    vantage: Vantage,
    recipe: Recipe,
    draft: Draft,
    seed: int,
    seconds: float,
    tick: Callable[[], None],
) -> int:
    """Draw pictures for this long, and return how many there are."""
    dataset = Dataset(draft.pictures)
    if seconds > 0 or not dataset.numbers():
        count, deadline = GENERATORS, time.monotonic() + seconds
        first = max(dataset.numbers(), default=-1) + 1
        with workers(count) as pool:
            shares = [range(first + index, MAX_PICTURES, count) for index in range(count)]
            gather(
                [
                    pool.submit(_draw, parts, vantage, recipe, dataset, seed, share, deadline)
                    for share in shares
                ],
                tick,
            )
    return len(dataset.numbers())


def train_networks(
    parts: Sequence[Part],
    vantage: Vantage,
    weights: Path,
    draft: Draft,
    seed: int,
    seconds: float,
    tick: Callable[[], None],
) -> dict[str, int]:
    """Train and export both, side by side, and return the steps that each took.

    Two small networks on a core each get through more than one after the other on both.
    """
    paths = (weights, draft.pictures, draft.checkpoints, draft.bundle)
    deadline = time.monotonic() + seconds
    with workers(len(NETWORKS)) as pool:
        jobs = [
            pool.submit(_train, name, parts, vantage, *paths, seed, deadline) for name in NETWORKS
        ]
        return dict(zip(NETWORKS, gather(jobs, tick), strict=True))


def _start_worker(all_ready: Barrier) -> None:
    global _all_ready
    _all_ready = all_ready

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    # Every core has a worker, so Mesa and OpenCV get no threads of their own.
    os.environ["LP_NUM_THREADS"] = "0"
    cv2.setNumThreads(1)


def _get_ready(hire: Callable[[], Callable[[Any], Any]]) -> None:
    global _hand
    _hand = hire()
    # The wait keeps this process from taking a call that is meant for another.
    _all_ready.wait()


def _carry_out(task: object) -> Any:
    return _hand(task)


def _draw(
    parts: Sequence[Part],
    vantage: Vantage,
    recipe: Recipe,
    dataset: Dataset,
    seed: int,
    numbers: range,
    deadline: float,
) -> None:
    generator = ImageGenerator(parts, vantage, seed, recipe)
    for number in numbers:
        dataset.write(number, *fitted(recipe, vantage, *generator.picture(number)))
        if time.monotonic() > deadline:
            break


def _train(
    name: str,
    parts: Sequence[Part],
    vantage: Vantage,
    weights: Path,
    pictures: Path,
    checkpoints: Path,
    bundle: Path,
    seed: int,
    deadline: float,
) -> int:
    # Imported here, so that only the two processes that train pay for torch.
    import torch

    from cell_teach.training.detection import DetectionLesson
    from cell_teach.training.loop import train
    from cell_teach.training.orientation import OrientationLesson

    torch.set_num_threads(max(1, CORES // len(NETWORKS)))
    torch.manual_seed(seed)
    lesson = (
        DetectionLesson(parts, vantage, weights)
        if name == "detector"
        else OrientationLesson(parts, weights)
    )
    checkpoint = checkpoints / f"{name}.safetensors"
    steps = train(lesson, Dataset(pictures), checkpoint, deadline - time.monotonic(), seed)
    lesson.export(bundle)
    return steps
