"""Where to take the tool so that the camera sees the board from many sides."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import qmc

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics
from cell_core.config import CellConfig
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.rigid import angle_between

TILT = math.radians(14), math.radians(38)
ROLL = math.radians(75)
DISTANCE = {"fixed": (0.6, 0.92), "wrist": (0.55, 1.0)}
"""Shares of the camera's working distance."""
REACH = 0.38
"""Of the board's middle from the image's, as a share of its size. The board's rim goes further."""
LEVER = 0.3
"""Metres of travel that count as much as one radian of turning."""


@dataclass(frozen=True, eq=False)
class Layout:
    """What is known so far. What the arm carries is in the tool's frame, the other in the world."""

    camera: Floats
    board: Floats
    lens: Intrinsics


class Viewpoints:
    def __init__(self, config: CellConfig) -> None:
        self._config = config
        self._viewing = Kinematics(config).tool_pose(np.array(config.arm.viewing_joints))
        region = config.pick_region
        self._middle = np.array([np.mean(region.x), np.mean(region.y), config.table.height])
        self._draws = qmc.Halton(6, seed=0)

    def next(self, layout: Layout, boldness: float) -> Floats:
        """A pose of the tool. A boldness under 1 keeps it nearer to the plain, central view."""
        heading, tilt, roll, depth, *aim = self._draws.random(1)[0]
        mount, lens = self._config.camera.mount, layout.lens
        on_wrist = mount == "wrist"
        camera = self._viewing @ layout.camera if on_wrist else layout.camera
        plain = self._viewing[:3, :3] if on_wrist else self._facing(layout)

        across = np.array([math.cos(math.tau * heading), math.sin(math.tau * heading), 0])
        turn = Rotation.from_rotvec(
            camera[:3, :3] @ across * np.interp(tilt, (0, 1), TILT) * boldness
        )
        spin = Rotation.from_rotvec(camera[:3, 2] * ROLL * (2 * roll - 1) * boldness)
        tool = np.eye(4)
        tool[:3, :3] = (turn * spin).as_matrix() @ plain

        share = 0.5 + REACH * (2 * np.array(aim) - 1) * boldness
        working = (self._middle - camera[:3, 3]) @ camera[:3, 2]
        distance = working * np.interp(0.5 + (depth - 0.5) * boldness, (0, 1), DISTANCE[mount])
        in_view = np.append(lens.rays(share * (lens.width, lens.height)) * distance, 1)
        if on_wrist:
            tool[:3, 3] = (layout.board[:, 3] - tool @ layout.camera @ in_view)[:3]
        else:
            tool[:3, 3] = (layout.camera @ in_view - tool @ layout.board[:, 3])[:3]
        return tool

    def _facing(self, layout: Layout) -> Floats:
        """The board towards the camera, and on the far side of the arm, which would hide it."""
        outwards = np.append(self._middle[:2], 0)
        turn = Rotation.align_vectors(
            [layout.camera[:3, 2], outwards],
            [layout.board[:3, 2], layout.board[:3, 3] + 1e-3 * layout.board[:3, 1]],
            weights=[np.inf, 1],
        )[0]
        return np.asarray(turn.as_matrix())


def in_short_order(start: Floats, poses: list[Floats]) -> list[Floats]:
    """Always on to the nearest."""
    left, ordered = list(poses), [start]
    while left:
        here = ordered[-1]
        ways = [math.dist(here[:3, 3], p[:3, 3]) + LEVER * angle_between(here, p) for p in left]
        ordered.append(left.pop(int(np.argmin(ways))))
    return ordered[1:]
