"""What a recorded motion asks of another arm, and the reasons why that arm may not manage it."""

import math
from enum import Enum

import numpy as np

from cell.retargeting.curve import Curve
from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.poses import from_rpy, planar
from cell_geometry.chain import Kept
from cell_geometry.kinematics import Kinematics

MAX_SHIFT = 1e-4
"""Of the tool from the recorded path, m."""
MAX_TURN = 1e-3
"""Of what is kept of its orientation, rad."""

_UPRIGHT = np.eye(4)
LIBERTIES: dict[Kept, Floats] = {
    "pose": _UPRIGHT[None],
    "axis": np.array([planar(0, 0, 0, eighth * math.tau / 8) for eighth in range(8)]),
    "position": np.array(
        [_UPRIGHT]
        + [
            from_rpy((0, 0, 0), (0, math.radians(tilt), heading)) @ planar(0, 0, 0, -heading)
            for tilt in (30, 60, 90)
            for heading in np.arange(6) * math.tau / 6
        ]
    ),
}
"""From the strictest task to the freest: turns, in the tool's frame, that sample its freedom."""


class Reason(Enum):
    OUT_OF_REACH = "out_of_reach"
    WORKSPACE = "workspace"
    COLLISION = "collision"
    JOINT_LIMIT = "joint_limit"
    JUMP = "jump"


class Unmappable(Failure):
    def __init__(self, reason: Reason, time: float, cause: str) -> None:
        """`time` is the recording's, in seconds from its start."""
        code = Code.BLOCKED if reason is Reason.COLLISION else Code.UNREACHABLE
        super().__init__(code, f"At {time:.2f} s of the recording, {cause}.")
        self.reason, self.time = reason, time


class Task:
    """A source arm's motion: the cubic spline through its samples, in the target's world."""

    def __init__(
        self, arm: Kinematics, times: Floats, joints: Floats, base: Floats = _UPRIGHT
    ) -> None:
        """`times` rise, and `base` is the pose of the source's base in the target's world."""
        self.arm, self.base = arm, base
        self.times = times - times[0]
        self.joints = Curve(self.times, joints)
        # While the arm waits, progress still has to rise, so that it can stand in for time.
        strides = np.abs(np.diff(joints, axis=0)).max(axis=1) + 1e-3 * np.diff(times)
        self._progress = np.concatenate([[0.0], np.cumsum(strides)])

    def poses(self, times: Floats) -> Floats:
        return np.asarray(self.base @ self.arm.tool_pose(self.joints(times)))

    def progress(self, times: Floats) -> Floats:
        """The way gone so far by whichever joint was the fastest, rad."""
        progress: Floats = np.interp(times, self.times, self._progress)
        return progress


def misses(tools: Floats, wanted: Floats, kept: Kept) -> tuple[Floats, Floats]:
    """How far each of the tool's poses is from the wanted one, in metres and in radians."""
    squares = np.square(tools - wanted)[:, :3].sum(axis=1)
    # A turn moves the tip of an axis along a chord. Three chords' squares add up to twice its own.
    chords = {"pose": squares[:, :3].sum(axis=1) / 2, "axis": squares[:, 2]}.get(
        kept, 0 * squares[:, 2]
    )
    return np.sqrt(squares[:, 3]), 2 * np.arcsin(np.minimum(np.sqrt(chords) / 2, 1))
