"""`cell bench cross-robot`: reaching motions mapped from an FR3 to a UR5e, and back."""

import itertools
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from tqdm import tqdm

from cell.bench.statistics import percentile, wilson_interval
from cell.resources import config_for
from cell.retargeting.curve import subdivided
from cell.retargeting.graph import Layer
from cell.retargeting.mapper import Mapped, Mapper
from cell.retargeting.reaches import bare_table, reaches
from cell.retargeting.task import MAX_SHIFT, MAX_TURN, Task, Unmappable, misses
from cell_core.arrays import Floats
from cell_core.config import load_config
from cell_geometry.chain import Kept
from cell_motion.scene import CLEARANCE, Layout

BACK_SHARE = 5
"""The way back is far slower, so it gets one trajectory for this many."""
FINE_SWIVEL = 0.1
"""Radians: less than a joint may move in one step, so that the thesis's method can swivel too."""
BETA = 0.5
"""The thesis's balance of correspondence against effort. It has no bearing on finding a path."""
JUDGED_PIECES = 8


def measure(seed: int, count: int) -> dict[str, Any]:
    fr3, ur5e = (bare_table(load_config(config_for(model))) for model in ("fr3", "ur5e"))
    figures = Trial(fr3, ur5e).run(seed, count)
    return figures | {"ur5e_to_fr3": Trial(ur5e, fr3).run(seed, max(count // BACK_SHARE, 1))}


class Trial:
    def __init__(self, source: Layout, target: Layout) -> None:
        self._source, self._target = source, target
        self._mapper = Mapper(source.kinematics, target)

    def run(self, seed: int, count: int) -> dict[str, Any]:
        recordings = list(itertools.islice(reaches(self._source, seed), count))
        failures: Counter[str] = Counter()
        errors, slowdowns, lost = [], [], []
        seconds = thesis_seconds = 0.0
        thesis_found = thesis_mapped = 0
        for times, joints in tqdm(recordings, unit="trajectory", disable=None):
            started = time.process_time()
            task = Task(self._source.kinematics, times, joints)
            outcome = self._attempt(task, "pose")
            halfway = time.process_time()
            theirs = self.state_by_state(task)
            seconds += halfway - started
            thesis_seconds += time.process_time() - halfway

            if theirs is not None:
                thesis_found += 1
                thesis_mapped += self._mapper.contacts.collision(theirs, CLEARANCE) is None
            if isinstance(outcome, Mapped) and (error := self.judge(task, outcome)) is not None:
                errors.append(error * 1000)
                slowdowns.append(outcome.times[-1] / times[-1])
            else:
                failures["judge" if isinstance(outcome, Mapped) else outcome.reason.value] += 1
                lost.append(task)

        mapped = len(errors)
        in_range, reachable = (mapped + each for each in self._reach(lost))
        return {
            "trajectories": count,
            "in_range": in_range,
            "reachable": reachable,
            "mapped": mapped,
            "mapped_interval": wilson_interval(mapped, count),
            "failures": dict(failures),
            "mapped_keeping_axis": mapped + self._rescued(lost, "axis"),
            "mapped_keeping_position": mapped + self._rescued(lost, "position"),
            "error_mm_max": round(max(errors), 4) if errors else None,
            "slowdown_median": percentile(slowdowns, 50) if slowdowns else None,
            "slowdown_p95": percentile(slowdowns, 95) if slowdowns else None,
            "samples_mean": round(float(np.mean([len(times) for times, _ in recordings])), 1),
            "trajectories_per_s": round(count / seconds, 1),
            "thesis_found": thesis_found,
            "thesis_mapped": thesis_mapped,
            "thesis_trajectories_per_s": round(count / thesis_seconds, 1),
        }

    def state_by_state(self, task: Task) -> Floats | None:
        """The thesis's method (equations 8.4 and 8.5): every sample, at its own time and pose."""
        graph, speed = self._mapper.graph, self._target.kinematics.limits.speed

        def effort(steps: Floats, before: Layer, after: Layer) -> Floats:
            actions = np.abs(steps) / (speed * (after.time - before.time))
            sizes = (1 - BETA) * np.linalg.norm(actions, axis=-1)
            return np.asarray(np.where(actions.max(axis=-1) <= 1, sizes, np.inf))

        with suppress(Unmappable):
            layers = graph.layers(task, task.times, "pose", FINE_SWIVEL)
            return graph.shortest_path(layers, [BETA * each.unlikeness for each in layers], effort)
        return None

    def judge(self, task: Task, mapped: Mapped) -> float | None:
        """The tool's largest error in metres, or None if the result breaks a rule.

        It looks more finely than the mapper does, and for collisions as the gate does.
        """
        arm, scene = self._target.kinematics, self._mapper.contacts
        moments = subdivided(mapped.moments, JUDGED_PIECES)
        postures = mapped.path(moments)
        shifts, turns = misses(arm.tool_pose(postures), task.poses(moments), mapped.kept)
        stations = np.interp(scene.steps(postures), np.arange(len(moments)), moments)

        # The arm stands still before the first row and after the last.
        rows, spans = mapped.postures, np.diff(mapped.times)[:, None]
        speeds = np.pad(np.diff(rows, axis=0) / spans, ((1, 1), (0, 0)))
        spans = np.pad(spans, ((1, 1), (0, 0)))
        accelerations = 2 * np.diff(speeds, axis=0) / (spans[:-1] + spans[1:])
        sound = (
            shifts.max() <= MAX_SHIFT
            and turns.max() <= MAX_TURN
            and ((arm.lower <= postures) & (postures <= arm.upper)).all()
            and (np.abs(speeds) <= arm.limits.speed).all()
            and (np.abs(accelerations) <= arm.limits.acceleration).all()
            and scene.collision(mapped.path(stations), CLEARANCE) is None
        )
        return float(shifts.max()) if sound else None

    def _attempt(self, task: Task, kept: Kept) -> Mapped | Unmappable:
        try:
            return self._mapper.map(task, kept)
        except Unmappable as failure:
            return failure

    def _rescued(self, tasks: Sequence[Task], kept: Kept) -> int:
        outcomes = ((task, self._attempt(task, kept)) for task in tasks)
        return sum(
            isinstance(outcome, Mapped) and self.judge(task, outcome) is not None
            for task, outcome in outcomes
        )

    def _reach(self, tasks: Sequence[Task]) -> tuple[int, int]:
        """How many have a posture for every sample, and how many one that collides with nothing."""
        in_range = free = 0
        for task in tasks:
            with suppress(Unmappable):
                layers = self._mapper.graph.layers(task, task.times, "pose", FINE_SWIVEL)
                in_range += 1
                free += not any(
                    self._mapper.contacts.blocked(each.postures).all() for each in layers
                )
        return in_range, free
