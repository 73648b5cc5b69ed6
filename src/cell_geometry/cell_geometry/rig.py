"""Where the loop and the wire are in a cell. The loop is the gripper's two fingers, held open."""

import math

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.moves import Block
from cell_core.poses import invert, planar, yaw_of
from cell_geometry.kinematics import Kinematics
from cell_geometry.wires import THICKNESS

WIRE = "wire"
"""Its name in contacts."""
GOAL_RADIUS = 0.02
"""A loop that is astride the wire cannot pass the goal further off than this."""
LOOP_FROM_TOOL = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, -THICKNESS], [0, 0, 0, 1]])
"""The finger tips reach a wire's thickness below its centre line."""
TOOL_FROM_LOOP = invert(LOOP_FROM_TOOL)


class Rig:
    def __init__(self, config: CellConfig, kinematics: Kinematics) -> None:
        if config.wire_loop is None:
            raise Failure(Code.BAD_REQUEST, "This cell has no wire_loop. Name a slot.")
        self.settings = settings = config.wire_loop
        self._kinematics, self._home = kinematics, np.array(config.arm.home)
        self.start = np.array(settings.start)
        region, bottom, top = settings.region, config.table.height, settings.height + THICKNESS / 2
        middle = planar(sum(region.x) / 2, sum(region.y) / 2, (bottom + top) / 2, 0)
        self.block = Block(
            WIRE, middle, np.array([np.ptp(region.x), np.ptp(region.y), top - bottom])
        )
        """Wherever the wire may be."""
        self.loop_from_camera = invert(self.loop_pose(self._home)) @ kinematics.camera_pose(
            self._home
        )

    def loop_pose(self, joints: Floats) -> Floats:
        return np.asarray(self._kinematics.tool_pose(joints) @ TOOL_FROM_LOOP)

    def tool_poses(self, poses: Floats) -> Floats:
        """For the loop at each x, y and heading on the game plane."""
        loops = [planar(x, y, self.settings.height, heading) for x, y, heading in poses.tolist()]
        return np.asarray(np.array(loops) @ LOOP_FROM_TOOL)

    def start_posture(self) -> Floats:
        """The one nearest to home, so that the wrist is unwound for each game."""
        if not (
            found := self._kinematics.solutions(self.tool_poses(self.start[None])[0], self._home)
        ):
            raise Failure(Code.UNREACHABLE, "The arm cannot reach wire_loop.start. Move it.")
        return found[0]


def level(pose: Floats, near: float) -> Floats:
    """A pose's x, y and heading, with the heading at the turn that is nearest to `near`."""
    return np.array([*pose[:2, 3], near + math.remainder(yaw_of(pose) - near, math.tau)])
