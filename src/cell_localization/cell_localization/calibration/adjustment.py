"""The camera's pose, the board's pose and size, and the lens that best explain all corners.

An arm misreports its pose by more than a corner is misread, and that error moves all of a view's
corners together. Plain least squares would bend the lens to follow it, and would count each corner
as evidence of its own. So each view has a pose error of its own, which is integrated out. The
spreads of the three kinds of noise come from the data, by restricted maximum likelihood.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics
from cell_localization.calibration.board import Corners
from cell_localization.calibration.rigid import from_vector
from cell_localization.calibration.rough import Mount, links

CAMERA, BOARD, SCALE, LENS, UNKNOWNS = slice(0, 6), slice(6, 12), slice(12, 14), slice(14, 23), 23
PRIOR = np.array([*[10.0] * 12, 0.01, 0.002, 0.05, 0.002, 0.03, 0.03, 0.3, 0.3, 0.004, 0.004, 0.3])
"""How far each unknown is expected to lie from its start, in the order of `Estimate.moved`."""
KNOWN = 1e-9
NOISE = np.array([[0.02, 1e-5, 2e-5], [0.3, 5e-4, 1e-3], [20.0, 0.02, 0.05]])
"""Least, first and most: of a corner (px), and of the flange's position and orientation."""
NUDGE, SETTLED, MAX_STEPS = 1e-6, 0.01, 30


@dataclass(frozen=True, eq=False)
class Estimate:
    mount: Mount
    mount_from_camera: Floats
    carrier_from_board: Floats
    scale: Floats
    """Of the print, along its x and y."""
    lens: Intrinsics

    def moved(self, change: Floats) -> "Estimate":
        size, stretch = change[SCALE]
        zoom, aspect, right, down, *bend = change[LENS].tolist()
        lens = self.lens
        return Estimate(
            self.mount,
            self.mount_from_camera @ from_vector(change[CAMERA]),
            self.carrier_from_board @ from_vector(change[BOARD]),
            self.scale * np.exp([size + stretch, size - stretch]),
            replace(
                lens,
                fx=lens.fx * math.exp(zoom + aspect),
                fy=lens.fy * math.exp(zoom - aspect),
                cx=lens.cx + right * lens.width,
                cy=lens.cy + down * lens.width,
                distortion=tuple(np.add(lens.distortion, bend).tolist()),
            ),
        )

    def residuals(self, flanges: Floats, views: Sequence[Corners]) -> list[Floats]:
        """For each view, where its corners were seen less where they should be; (n, 2) pixels."""
        carrier_from_camera = links(self.mount, flanges) @ self.mount_from_camera
        poses = np.linalg.inv(carrier_from_camera) @ self.carrier_from_board
        points = [
            (view.points[:, :2] * self.scale) @ pose[:3, :2].T + pose[:3, 3]
            for view, pose in zip(views, poses, strict=True)
        ]
        misses = np.vstack([view.pixels for view in views]) - self.lens.project(np.vstack(points))
        return np.split(misses, np.cumsum([len(each) for each in points[:-1]]))


@dataclass(frozen=True, eq=False)
class Adjusted:
    estimate: Estimate
    change: Floats
    """From the start."""
    covariance: Floats
    """Of a further change."""
    pose_errors: Floats
    """Each view's, in standard deviations."""
    corner_errors: list[Floats]
    """What is left of each corner's residual once its view's pose error is taken out, px."""


def adjust(start: Estimate, flanges: Floats, views: Sequence[Corners], free_lens: bool) -> Adjusted:
    prior = PRIOR.copy()
    if not free_lens:
        prior[LENS] = KNOWN
    change, noise = np.zeros(UNKNOWNS), np.log(NOISE[1])
    for _ in range(MAX_STEPS):
        problem = _Linear(start, change, prior, flanges, views)
        bounds = np.log(NOISE[[0, 2]].T)
        noise = minimize(problem.cost, noise, method="Nelder-Mead", bounds=bounds, tol=0.02).x
        _, step, information, wobbles = problem.solve(np.exp(noise))
        change = change + step
        if step @ information @ step < SETTLED:
            break
    left = [
        (table @ np.concatenate([-wobble, -step, [1]])).reshape(-1, 2)
        for table, wobble in zip(problem.tables, wobbles, strict=True)
    ]
    return Adjusted(
        start.moved(change),
        change,
        np.linalg.inv(information),
        np.linalg.norm(wobbles / np.exp(noise[1:]).repeat(3), axis=1),
        [np.linalg.norm(each, axis=1) for each in left],
    )


class _Linear:
    """The problem near one estimate."""

    def __init__(
        self,
        start: Estimate,
        change: Floats,
        prior: Floats,
        flanges: Floats,
        views: Sequence[Corners],
    ) -> None:
        self._change, self._prior = change, prior
        here = start.moved(change)
        columns = [
            *(here.residuals(flanges @ from_vector(d), views) for d in NUDGE * np.eye(6)),
            *(start.moved(change + d).residuals(flanges, views) for d in NUDGE * np.eye(UNKNOWNS)),
        ]
        self.tables = [
            np.column_stack([*((misses - each).ravel() / NUDGE for each in nudged), misses.ravel()])
            for misses, *nudged in zip(here.residuals(flanges, views), *columns, strict=True)
        ]
        """For each view: the pixels' slopes by its pose error and the unknowns; the residual."""
        self._products = np.array([table.T @ table for table in self.tables])
        self._count = sum(map(len, self.tables))

    def cost(self, log_noise: Floats) -> float:
        return self.solve(np.exp(log_noise))[0]

    def solve(self, noise: Floats) -> tuple[float, Floats, Floats, Floats]:
        """-2 log likelihood, the best step, its inverse covariance, and each view's pose error."""
        products, spreads = self._products / noise[0] ** 2, noise[1:].repeat(3)
        own, shared = products[:, :6, :6] + np.diag(spreads**-2), products[:, :6, 6:]
        taken = np.linalg.solve(own, shared)
        rest = (products[:, 6:, 6:] - shared.transpose(0, 2, 1) @ taken).sum(0)
        information = rest[:-1, :-1] + np.diag(self._prior**-2)
        pull = rest[:-1, -1] - self._change / self._prior**2
        step = np.linalg.solve(information, pull)
        cost = (
            rest[-1, -1]
            - pull @ step
            + 2 * (self._count * np.log(noise[0]) + len(own) * np.log(spreads).sum())
            + np.linalg.slogdet(own)[1].sum()
            + np.linalg.slogdet(information)[1]
        )
        return float(cost), step, information, taken @ np.append(-step, 1)
