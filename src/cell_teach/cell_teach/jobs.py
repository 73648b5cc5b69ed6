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
from typing import Any

import cv2
import numpy as np

from cell_teach.adaptation.variants import variant
from cell_teach.course import Course, Timetable
from cell_teach.draft import Draft
from cell_teach.queues import in_order
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.framing import fitted
from cell_teach.synthetic.generator import ImageGenerator

CORES = len(os.sched_getaffinity(0))
# Each holds its own OpenGL context and meshes.
GENERATORS = min(CORES, 8)
MAX_PICTURES = 20_000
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


def gather[ResultT](jobs: Sequence[Future[ResultT]], tick: Callable[[], None]) -> list[ResultT]:
    """The results, with a tick each second until they come. The first error ends the wait."""
    while True:
        done, running = wait(jobs, 1, FIRST_EXCEPTION)
        for job in done:
            job.result()
        if not running:
            return [job.result() for job in jobs]
        tick()


@contextmanager
def crew[TaskT, ResultT](
    count: int, hire: Callable[[], Callable[[TaskT], ResultT]]
) -> Iterator[Callable[[Iterable[TaskT]], Iterator[ResultT]]]:
    """Processes that have each called `hire` once, and pass their tasks to what it returned.

    Gives a function from tasks to their results, in order. It holds only a few at a time.
    """
    with workers(count) as pool:
        gather([pool.submit(_get_ready, hire) for _ in range(count)], lambda: None)
        yield lambda tasks: in_order(pool, _carry_out, tasks, ahead=TASKS_AHEAD * count)


def generate(course: Course, draft: Draft, seconds: float, tick: Callable[[], None]) -> int:
    """Draw pictures for this long, and return how many there are."""
    dataset = Dataset(draft.pictures)
    if seconds > 0 or not dataset.numbers():
        count, deadline = GENERATORS, time.monotonic() + seconds
        first = max(dataset.numbers(), default=-1) + 1
        with workers(count) as pool:
            shares = [range(first + index, MAX_PICTURES, count) for index in range(count)]
            gather([pool.submit(_draw, course, dataset, each, deadline) for each in shares], tick)
    return len(dataset.numbers())


def train_networks(
    course: Course, draft: Draft, seconds: float, tick: Callable[[], None]
) -> dict[str, int]:
    """Train and export the course's networks, and return the steps that each took.

    Small networks on a core each get through more than one after the other on all.
    """
    paths = (draft.pictures, draft.checkpoints, draft.bundle)
    deadline, timetables = time.monotonic() + seconds, course.timetables
    with workers(len(timetables)) as pool:
        jobs = [pool.submit(_train, course, each, *paths, deadline) for each in timetables]
        return {name: steps for taken in gather(jobs, tick) for name, steps in taken.items()}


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


def _draw(course: Course, dataset: Dataset, numbers: range, deadline: float) -> None:
    recipe, vantage = course.recipe, course.vantage
    generator = ImageGenerator(course.parts, vantage, course.seed, recipe)
    for number in numbers:
        if course.photos and course.is_photo(number):
            rng = np.random.default_rng([number, course.seed])
            photo = course.photos.read(int(rng.integers(len(course.photos))))
            dataset.write(number, *variant(rng, *photo, vantage))
        else:
            dataset.write(number, *fitted(recipe, vantage, *generator.picture(number)))
        if time.monotonic() > deadline:
            break


def _train(
    course: Course,
    timetable: Timetable,
    pictures: Path,
    checkpoints: Path,
    bundle: Path,
    deadline: float,
) -> dict[str, int]:
    # Imported here, so that only the processes that train pay for torch.
    import torch

    from cell_teach.training.lessons import make_lesson
    from cell_teach.training.loop import train

    torch.set_num_threads(max(1, CORES // len(course.timetables)))
    torch.manual_seed(course.seed)
    steps: dict[str, int] = {}
    shares_left = sum(timetable.values())
    for name, share in timetable.items():
        lesson = make_lesson(name, course)
        seconds = (deadline - time.monotonic()) * share / shares_left
        checkpoint = checkpoints / f"{name}.safetensors"
        steps[name] = train(lesson, Dataset(pictures), checkpoint, seconds, course.seed)
        lesson.export(bundle)
        shares_left -= share
    return steps
