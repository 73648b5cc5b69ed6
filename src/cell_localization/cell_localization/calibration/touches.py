"""Measurements made by touching things with the tool: its own tip, the table and the board."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats, Mask
from cell_core.camera import Intrinsics
from cell_core.errors import UserError
from cell_core.poses import transform
from cell_localization.calibration.board import Corners
from cell_localization.calibration.hand_eye import MAX_SCALE, check_scale, rms_of
from cell_localization.calibration.rigid import align
from cell_localization.calibration.variety import check_turns

MIN_TOUCHES = 4
STRAY, CLOSE = 4.0, 0.001
"""A touch is left out if it misses by this many times the others' error, and over `CLOSE`."""
MAX_SCATTER = 0.0015
LEAST_NOISE = 0.0002
"""Along each axis. Nobody aims better by eye, though a few touches may happen to agree."""
MIN_WIDTH = 0.025
"""Root mean square distance of the touches from the line that fits them best."""
MAX_BOARD_RMS = 1.5
"""Pixels."""
SAMPLES = 200


@dataclass(frozen=True, eq=False)
class Agreement:
    used: Mask
    misses: Floats
    """Of each touch, m."""
    noise: float
    """Of one touch along one axis, m."""


@dataclass(frozen=True, eq=False)
class Tip:
    position: Floats
    """In the flange's frame."""
    error: float
    agreement: Agreement


@dataclass(frozen=True, eq=False)
class Plane:
    terms: Floats
    """z = terms @ (1, x, y)."""
    covariance: Floats

    @property
    def tilt(self) -> float:
        return math.atan(math.hypot(*self.terms[1:]))

    def heights(self, places: Floats) -> Floats:
        return np.asarray(_with_ones(places) @ self.terms)

    def errors(self, places: Floats) -> Floats:
        rows = _with_ones(places)
        return np.asarray(np.sqrt(((rows @ self.covariance) * rows).sum(1)))


@dataclass(frozen=True, eq=False)
class TouchedCamera:
    world_from_camera: Floats
    samples: list[Floats]
    """Poses that the data would allow as well."""
    agreement: Agreement


def fit_tip(flanges: Floats) -> Tip:
    """From poses in which the tip touches one and the same point."""
    turns = flanges[:, :3, :3]
    terms = np.concatenate([turns, np.broadcast_to(-np.eye(3), turns.shape)], axis=2)

    def solve(used: Mask) -> Floats:
        sides = -flanges[used, :3, 3].ravel()
        return np.asarray(np.linalg.lstsq(terms[used].reshape(-1, 6), sides, rcond=None)[0])

    _check_count(len(flanges))
    check_turns(flanges)
    agreement = _agree(lambda used: terms @ solve(used) + flanges[:, :3, 3], len(flanges), 6)
    check_turns(flanges[agreement.used])
    rows = terms[agreement.used].reshape(-1, 6)
    error = agreement.noise * math.sqrt(np.trace(np.linalg.inv(rows.T @ rows)[:3, :3]))
    return Tip(solve(agreement.used)[:3], error, agreement)


def fit_plane(tips: Floats) -> tuple[Plane, Agreement]:
    rows = _with_ones(tips[:, :2])

    def solve(used: Mask) -> Floats:
        return np.linalg.lstsq(rows[used], tips[used, 2], rcond=None)[0]

    _check_spread(tips[:, :2])
    agreement = _agree(lambda used: (rows @ solve(used) - tips[:, 2])[:, None], len(tips), 3)
    used = agreement.used
    _check_spread(tips[used, :2])
    covariance = agreement.noise**2 * np.linalg.inv(rows[used].T @ rows[used])
    return Plane(solve(used), covariance), agreement


def fit_touched_camera(
    corners: Corners, lens: Intrinsics, marks: Floats, tips: Floats
) -> TouchedCamera:
    """The image gives the board's marks in the camera's frame, and the touches in the world's."""
    _check_spread(marks[:, :2])
    camera_from_board = corners.camera_from_board(lens)
    blur = rms_of(lens.project(transform(camera_from_board, corners.points)) - corners.pixels)
    if blur > MAX_BOARD_RMS:
        raise UserError(
            f"The board's corners fit the camera's intrinsics to only {blur:.1f} px. Lay the board "
            "flat, or measure the lens with `cell calibrate camera`."
        )
    seen = transform(camera_from_board, marks)

    def solve(seen: Floats, tips: Floats) -> tuple[Floats, float]:
        scale = rms_of(tips - tips.mean(0)) / rms_of(seen - seen.mean(0))
        return align(scale * seen, tips), scale

    def misses(used: Mask) -> Floats:
        pose, scale = solve(seen[used], tips[used])
        return transform(pose, scale * seen) - tips

    _check_spread(tips)
    agreement = _agree(misses, len(tips), 7)
    used, random = agreement.used, np.random.default_rng(0)
    _check_spread(marks[used, :2])
    pose, scale = solve(seen[used], tips[used])
    check_scale(scale, MAX_SCALE)
    samples = []
    for _ in range(SAMPLES):
        pixels = random.normal(corners.pixels, blur / math.sqrt(2))
        again = transform(Corners(corners.points, pixels).camera_from_board(lens), marks[used])
        samples.append(solve(again, random.normal(tips[used], agreement.noise))[0])
    return TouchedCamera(pose, samples, agreement)


def _agree(misses_from: Callable[[Mask], Floats], count: int, unknowns: int) -> Agreement:
    """`misses_from` fits some of the touches, and gives the miss of all, (count, dimensions)."""

    def noise(used: Mask) -> float:
        misses = misses_from(used)[used]
        return math.sqrt(np.square(misses).sum() / (misses.size - unknowns))

    used = np.ones(count, bool)
    while used.sum() > max(MIN_TOUCHES, 2 * count / 3):
        fewer = min((used & (np.arange(count) != n) for n in np.flatnonzero(used)), key=noise)
        (miss,) = misses_from(fewer)[used & ~fewer]
        if rms_of(miss) <= max(STRAY * noise(fewer) * math.sqrt(len(miss)), CLOSE):
            break
        used = fewer
    if not noise(used) <= MAX_SCATTER:
        raise UserError(
            f"The touches disagree by {noise(used) * 1000:.1f} mm. Repeat them with the same "
            "point of the tool, on the points asked for, while nothing else moves."
        )
    misses = np.linalg.norm(misses_from(used), axis=1)
    return Agreement(used, misses, max(noise(used), LEAST_NOISE))


def _check_count(count: int) -> None:
    if count < MIN_TOUCHES:
        raise UserError(f"There are {count} touches, and at least {MIN_TOUCHES} are needed.")


def _check_spread(places: Floats) -> None:
    _check_count(len(places))
    widths = np.linalg.svd(places - places.mean(0), compute_uv=False) / math.sqrt(len(places))
    if widths[1] < MIN_WIDTH:
        raise UserError(
            "The touches lie along one line, so the tilt about it cannot be solved. "
            "Add touches well to the side of it."
        )


def _with_ones(places: Floats) -> Floats:
    return np.insert(places, 0, 1.0, axis=1)
