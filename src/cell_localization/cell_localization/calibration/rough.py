"""A first hand-eye solution, in closed form, that needs no guess and bears bad views.

Both mounts are one problem. The camera is on a *mount* and the board on a *carrier*: one of them
is the world and the other the flange. In every view,

    carrier_from_mount @ mount_from_camera @ camera_from_board = carrier_from_board.
"""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from cell_core.arrays import Floats, Mask

Mount = Literal["fixed", "wrist"]

SAMPLE, TRIES = 4, 60
STRAY, CLOSE = 5.0, 0.01
"""A view is left out if its misfit is this many times the median, and also over `CLOSE`."""
SCALE_WEIGHT = 0.002
"""Keeps the scale at 1 where the flange only turns and so says nothing of it. Metres."""


@dataclass(frozen=True, eq=False)
class Rough:
    mount: Mount
    mount_from_camera: Floats
    carrier_from_board: Floats
    scale: float
    """The board's size as the arm's travel measures it, over its stated size."""
    misfits: Floats
    """Of each view: how far the board is from its place, over its distance from the camera."""

    @property
    def misfit(self) -> float:
        return float(np.median(self.misfits))

    @property
    def agreeing(self) -> Mask:
        return self.misfits <= max(STRAY * self.misfit, CLOSE)


def links(mount: Mount, flanges: Floats) -> Floats:
    """carrier_from_mount."""
    return flanges if mount == "wrist" else np.linalg.inv(flanges)


def solve_roughly(mount: Mount, flanges: Floats, boards: Floats) -> Rough | None:
    """From each view's world_from_flange and camera_from_board, by least median of misfits."""
    random, count = np.random.default_rng(0), len(flanges)
    samples = [random.permutation(count) < SAMPLE for _ in range(TRIES)]
    found = [_solve(mount, flanges, boards, used) for used in (np.ones(count, bool), *samples)]
    # A sample fits itself, so the median is taken among the other views.
    rank = min(count - 1, (count + SAMPLE) // 2)
    best = min(filter(None, found), key=lambda each: np.sort(each.misfits)[rank], default=None)
    return best and _solve(mount, flanges, boards, best.agreeing)


def _solve(mount: Mount, flanges: Floats, boards: Floats, used: Mask) -> Rough | None:
    link = links(mount, flanges)
    inverse = np.linalg.inv(link[used])
    try:
        board_from_carrier, _, camera_from_mount, _ = cv2.calibrateRobotWorldHandEye(
            list(boards[used, :3, :3]),
            list(boards[used, :3, 3:]),
            list(inverse[:, :3, :3]),
            list(inverse[:, :3, 3:]),
            method=cv2.CALIB_ROBOT_WORLD_HAND_EYE_SHAH,
        )
    except cv2.error:  # These views do not turn enough.
        return None
    camera, board = np.eye(4), np.eye(4)
    camera[:3, :3], board[:3, :3] = camera_from_mount.T, board_from_carrier.T
    if not np.isfinite(camera + board).all():
        return None

    # OpenCV's translations take the scale as known. Here the arm's travel has a free factor.
    turns = link[:, :3, :3]
    terms = np.concatenate([turns, np.broadcast_to(-np.eye(3), turns.shape), link[:, :3, 3:]], 2)
    sides = -(turns @ camera[:3, :3] @ boards[:, :3, 3:])[..., 0]
    solution = np.linalg.lstsq(
        np.vstack([*terms[used], SCALE_WEIGHT * np.eye(7)[6]]),
        np.append(sides[used], SCALE_WEIGHT),
        rcond=None,
    )[0]
    if solution[6] <= 0:
        return None
    camera[:3, 3], board[:3, 3] = solution[:6].reshape(2, 3) / solution[6]

    shifts = np.linalg.norm(terms @ solution - sides, axis=1)
    tilts = np.linalg.norm((link @ camera @ boards - board)[:, :3, :3], axis=(1, 2)) / math.sqrt(2)
    # One view tells a small board's tilt less well than its place.
    misfits = np.hypot(shifts / np.linalg.norm(boards[:, :3, 3], axis=1), tilts / 3)
    return Rough(mount, camera, board, float(1 / solution[6]), misfits)
