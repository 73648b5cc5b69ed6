"""From a task to an exported policy."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from cell_core.arrays import Floats
from cell_geometry.assembly.insertion import Attempt, Insertion, attempt
from cell_geometry.assembly.task import Task
from cell_learn.assembly.cloning import clone
from cell_learn.assembly.demonstrations import Demonstration, Guide
from cell_learn.assembly.planner import way_out
from cell_learn.assembly.reinforcement import LAYOUT, new_actor, practise, take_apart
from cell_learn.export import write_policy

TEACHING, CHECKING, SCORING = range(3)
"""Each has random starts of its own."""


@dataclass(frozen=True)
class Method:
    teacher: Literal["planner", "agent"] = "planner"
    demonstrations: int = 1000
    """With none, the policy learns by practice alone."""
    disassembly_steps: int = 15_000
    practice_steps: int = 0
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Lesson:
    demonstrations: Sequence[Demonstration]
    way: Floats
    """The planner's way out."""


def demonstrate(task: Task, folder: Path, method: Method, say: Callable[[str], None]) -> Lesson:
    """Writes the task to the folder. Raises `Unfit` if the part does not come out."""
    torch.set_num_threads(1)
    rng = np.random.default_rng([method.seed, TEACHING])
    # Also for an agent: the planner tells in seconds whether there is a way at all.
    say("Looking for a way out.")
    way = way_out(task, rng)
    task.write(folder)
    if method.teacher == "agent" and method.demonstrations:
        say("Learning to take the part out.")
        steps = method.disassembly_steps
        return Lesson(take_apart(folder, steps, method.demonstrations, method.seed), way)
    guide = Guide(task, way)
    return Lesson([guide.demonstrate(rng, number) for number in range(method.demonstrations)], way)


def learn(lesson: Lesson, folder: Path, method: Method, say: Callable[[str], None]) -> int:
    """Writes the policy beside the task. Returns the episodes that it has taken in all."""
    actor, episodes = new_actor(method.seed), 0
    if shown := lesson.demonstrations[: method.demonstrations]:
        say(f"Cloning {len(shown)} demonstrations.")
        clone(actor, shown, method.seed)
        episodes = shown[-1].episodes
    if method.practice_steps:
        say("Practising.")
        episodes += practise(actor, folder, method.practice_steps, method.seed, cloned=bool(shown))
    write_policy(actor, LAYOUT, {"method": asdict(method), "episodes": episodes}, folder)
    return episodes


def try_out(folder: Path, count: int, seed: int, purpose: int) -> list[Attempt]:
    """The exported policy, from random starts."""
    insertion, rng = Insertion(folder), np.random.default_rng([seed, purpose])
    task = insertion.task
    return [attempt(task, insertion.act, task.random_start(rng)) for _ in range(count)]


def endings(attempts: Sequence[Attempt]) -> dict[str, int]:
    return dict(Counter[str](each.ending for each in attempts))
