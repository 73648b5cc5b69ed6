"""Insertions learned from CAD, each trained anew and scored from starts that it has not seen."""

import math
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cell.bench.penetration import Overlap, finely
from cell.bench.statistics import wilson_interval
from cell.commands import progress
from cell.environment import CONFIG_FOLDER
from cell.resources import DEMO_CAD
from cell_core.config.space import Pose
from cell_core.errors import UserError
from cell_geometry.assembly.insertion import Attempt, Insertion, attempt
from cell_geometry.assembly.task import Task
from cell_learn.assembly import course
from cell_learn.assembly.course import Lesson, Method
from cell_learn.assembly.demonstrations import Guide
from cell_learn.assembly.preparation import Job, prepare

OWN = {"lip": "flange", "hook": "cleat", "stud": "clamp"}
BEARING = "bearing"
BEARING_FIT = 0.0001
COUNTS = (10, 100, 1000)
DIRECT_STEPS, FINE_TUNING_STEPS = 30_000, 5000


def jobs(names: Sequence[str]) -> dict[str, Job]:
    """Those named, or all that this machine has the files for."""
    found = {
        name: Job(DEMO_CAD / f"{part}.stl", CONFIG_FOLDER / "assembly" / f"{name}.stl", units="mm")
        for name, part in OWN.items()
    }
    missing = f"The {BEARING} pair needs CELL_REAL_DATA to name the folder of real CAD files."
    if real := os.environ.get("CELL_REAL_DATA"):
        folder = Path(real, "cad", "o2ac-ur")
        files = folder / "07_SBARB6200ZZ_30.stl", folder / "03-PANEL2.step"
        pose = Pose(xyz=(0.035, 0.04, -0.008), rpy=(0, math.pi / 2, 0))
        found[BEARING] = Job(*files, pose, (0, 0, -0.05), BEARING_FIT, "mm")
    elif BEARING in names:
        raise UserError(missing)
    elif not names:
        progress(missing)
    return {name: found[name] for name in names or found}


def measure(seed: int, episodes: int, names: Sequence[str]) -> dict[str, Any]:
    fixtures = {}
    for name, job, folder in _each(names):
        began, method = time.monotonic(), Method(seed=seed)
        lesson = course.demonstrate(prepare(job), folder, method, progress)
        spent = course.learn(lesson, folder, method, progress)
        seconds = round(time.monotonic() - began, 1)
        attempts = course.try_out(folder, episodes, seed, course.SCORING)
        fixtures[name] = _judged(job, Insertion(folder), attempts)
        fixtures[name] |= {"training_s": seconds, "training_episodes": spent}
    total, successes = episodes * len(fixtures), sum(f["successes"] for f in fixtures.values())
    interval = wilson_interval(successes, total)
    return {"episodes": total, "successes": successes, "success_interval_95": interval, **fixtures}


def compare(seed: int, episodes: int, names: Sequence[str]) -> dict[str, Any]:
    """Table 7.1 of Bitter's thesis: successes, and the episodes that each took to learn."""
    table: dict[str, Any] = {"episodes": episodes}
    for name, job, folder in _each(names):
        task, rows = prepare(job), table.setdefault(name, {})
        for label, lesson, method in _methods(task, folder, seed):
            spent = course.learn(lesson, folder, method, progress)
            attempts = course.try_out(folder, episodes, seed, course.SCORING)
            rows[label] = {"successes": _seated(attempts), "training_episodes": spent}
            progress(f"{name}, {label}: {rows[label]}")
        guide, rng = Guide(task, lesson.way), np.random.default_rng([seed, course.SCORING])
        led = [attempt(task, guide, task.random_start(rng)) for _ in range(episodes)]
        rows["planner alone"] = {"successes": _seated(led), "training_episodes": 0}
    return table


def _methods(task: Task, folder: Path, seed: int) -> Iterator[tuple[str, Lesson, Method]]:
    for method in (Method("agent", seed=seed), Method("planner", seed=seed)):
        lesson = course.demonstrate(task, folder, method, progress)
        if not lesson.demonstrations:
            progress("The agent never got the part out, so it has no rows.")
            continue
        for count in COUNTS:
            yield f"{method.teacher}, {count}", lesson, replace(method, demonstrations=count)
        if method.teacher == "agent":
            tuned = replace(method, demonstrations=COUNTS[1], practice_steps=FINE_TUNING_STEPS)
            yield f"agent, {COUNTS[1]}, fine-tuned", lesson, tuned
    yield "direct", lesson, Method(demonstrations=0, practice_steps=DIRECT_STEPS, seed=seed)


def _each(names: Sequence[str]) -> Iterator[tuple[str, Job, Path]]:
    for name, job in jobs(names).items():
        progress(f"Fixture '{name}'")
        with tempfile.TemporaryDirectory() as folder:
            yield name, job, Path(folder)


def _seated(attempts: Sequence[Attempt]) -> int:
    return sum(each.ending == "seated" for each in attempts)


def _judged(job: Job, insertion: Insertion, attempts: Sequence[Attempt]) -> dict[str, Any]:
    """A success also passes the check on the original meshes."""
    overlap = Overlap(*job.meshes(), job.fit)
    seated = [each for each in attempts if each.ending == "seated"]
    penetrating = sum(
        overlap.anywhere(job.pose.matrix @ insertion.poses(finely(each.offsets))) for each in seated
    )
    endings = course.endings(attempts)
    return {"successes": len(seated) - penetrating, "penetrating": penetrating, "endings": endings}
