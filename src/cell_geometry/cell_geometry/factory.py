"""A UR's factory calibration: the file that ur_calibration saves."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import matmul
from pathlib import Path

import numpy as np

from cell_core.arrays import Floats
from cell_core.documents import Section, read_yaml
from cell_core.errors import UserError
from cell_core.poses import from_rpy, invert

# Further than this from the nominal arm, the file is another model's. Metres, and about radians.
MAX_SHIFT = 0.018
MAX_TURN = 0.06


class _Origin(Section):
    x: float
    y: float
    z: float
    roll: float
    pitch: float
    yaw: float


class _Chain(Section):
    shoulder: _Origin
    upper_arm: _Origin
    forearm: _Origin
    wrist_1: _Origin
    wrist_2: _Origin
    wrist_3: _Origin
    hash: str | None = None


class _File(Section):
    kinematics: _Chain


def calibrated_origins(path: Path, model: str, nominal: Sequence[Floats]) -> list[Floats]:
    """The origins of the six joints, which follow one another and each turn about z.

    Nearly parallel axes have their common normal far away, so a file may slide and turn a link's
    frame along its axis by any amount, and undo that at the next joint. Shapes hang on those
    frames. So only the axes and the last frame are taken, and each link stays where it belongs.
    """
    chain = read_yaml(path, _File).kinematics
    given = [
        from_rpy((origin.x, origin.y, origin.z), (origin.roll, origin.pitch, origin.yaw))
        for _, origin in chain
        if isinstance(origin, _Origin)
    ]
    measured, expected = (np.array([*accumulate(each, matmul)]) for each in (given, nominal))
    frames = [*map(_nearest_on_axis, measured[:-1], expected[:-1]), measured[-1]]
    errors = np.array(frames) - expected
    shift = np.linalg.norm(errors[:, :3, 3], axis=1).max()
    turn = np.linalg.norm(errors[:, :3, :3], axis=1).max()
    if not (shift <= MAX_SHIFT and turn <= MAX_TURN):
        raise UserError(
            f"{path} does not describe a {model}: its joints lie up to {shift * 1000:.0f} mm and "
            f"{turn:.2f} rad from that model's. Correct arm.model, or run ur_calibration on this "
            "arm and give its file as arm.factory_calibration."
        )
    return [invert(parent) @ child for parent, child in pairwise([np.eye(4), *frames])]


def _nearest_on_axis(frame: Floats, wanted: Floats) -> Floats:
    """`frame`, slid along and turned about its z to come as close to `wanted` as it can."""
    local = invert(frame) @ wanted
    yaw = np.arctan2(local[1, 0] - local[0, 1], local[0, 0] + local[1, 1])
    return np.asarray(frame @ from_rpy((0, 0, local[2, 3]), (0, 0, yaw)))
