"""From a few key postures to a smooth joint path that keeps the tool on the task all the way."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from cell.retargeting.curve import Curve, merged, subdivided
from cell.retargeting.task import MAX_SHIFT, MAX_TURN, Task, misses
from cell_core.arrays import Floats
from cell_geometry.chain import Kept
from cell_geometry.kinematics import LIMIT_MARGIN, Kinematics

KNOT_PERIOD = 0.04
"""Seconds. A spline through every sample of a fast recording would turn noise into acceleration."""
KNOT_STRIDE = 0.1
"""The most progress between two knots, rad."""
HEADROOM = 0.6
"""The share of the tolerances that a probe may use. Between probes the tool strays further."""
ROUNDS = 5
NEWTON_STEPS = 6
LAST_STEP = 5e-3
"""Radians. The error that is left after a Newton step is about its square."""
BLUR = 2.0
"""The width of one smoothing pass, in knots."""


def first_knots(task: Task) -> Floats:
    """The recording's own times, thinned where they are dense and filled in where they are not."""
    times = task.times
    _, firsts = np.unique(np.floor(times / KNOT_PERIOD + 1e-6), return_index=True)
    inner = times[firsts[1:]]
    knots = np.concatenate([times[:1], inner[inner < times[-1] - KNOT_PERIOD / 2], times[-1:]])
    return subdivided(knots, np.ceil(np.diff(task.progress(knots)) / KNOT_STRIDE))


class Tracer:
    def __init__(self, task: Task, arm: Kinematics, kept: Kept) -> None:
        self._task, self._arm, self._kept = task, arm, kept

    def trace(self, knots: Floats, seeds: Floats, smoothings: int) -> tuple[Curve, Floats]:
        """The path over the recording's time, and the times at which it fails to keep the tool.

        Smoothing spreads out the steps that a search on a grid makes in a free direction.
        """
        probes, poses = self._probes(knots)
        at_knots = poses[np.searchsorted(probes, knots)]
        postures = self._settled(seeds, at_knots)
        for _ in range(smoothings):
            blurred = gaussian_filter1d(postures, BLUR, axis=0, mode="nearest")
            inside = np.clip(
                blurred, self._arm.lower + LIMIT_MARGIN, self._arm.upper - LIMIT_MARGIN
            )
            postures = self._settled(inside, at_knots)

        for rounds_left in reversed(range(ROUNDS)):
            path = Curve(knots, postures)
            guesses = path(probes)
            shifts, turns = misses(self._arm.tool_pose(guesses), poses, self._kept)
            astray = np.maximum(shifts / MAX_SHIFT, turns / MAX_TURN) > HEADROOM
            if not (astray.any() and rounds_left):
                break
            # More knots mend a rounded bend, but neither a knot that misses nor a leap.
            mended = self._settled(guesses[astray], poses[astray])
            hopeless = np.abs(mended - guesses[astray]).max(axis=1) > KNOT_STRIDE
            hopeless |= np.isin(probes[astray], knots)
            if hopeless.any():
                return path, probes[astray][hopeless]
            knots, order = np.unique(np.concatenate([knots, probes[astray]]), return_index=True)
            postures = np.concatenate([postures, mended])[order]
            probes, poses = self._probes(knots)
        return path, probes[astray]

    def _probes(self, knots: Floats) -> tuple[Floats, Floats]:
        """The knots, the times halfway between them and the recording's own, with their poses."""
        probes = merged(subdivided(knots, 2), self._task.times)
        return probes, self._task.poses(probes)

    def _settled(self, seeds: Floats, poses: Floats) -> Floats:
        """With no weights, each of Newton's steps is the smallest that serves the task."""
        return self._arm.refine(
            seeds,
            poses,
            seeds,
            np.zeros(seeds.shape[1]),
            kept=self._kept,
            max_steps=NEWTON_STEPS,
            converged=LAST_STEP,
        )
