"""The room that the tool takes."""

import itertools

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.moves import Block
from cell_core.poses import planar, transform
from cell_geometry.robot import FINGERS, GRIPPER_BODY

CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def tool_blocks(tool: ToolConfig, gap: float) -> list[Block]:
    """Boxes in the tool's frame that hold the gripper at this gap, each named after its link."""
    thickness, _, length = tool.finger
    blocks = [
        Block(name, planar(side * (gap + thickness) / 2, 0, -length / 2, 0), np.array(tool.finger))
        for name, side in zip(FINGERS, (1, -1), strict=True)
    ]
    body = planar(0, 0, -length - tool.body[2] / 2, 0)
    return [*blocks, Block(GRIPPER_BODY, body, np.array(tool.body))]


def tool_corners(tool: ToolConfig) -> Floats:
    """Of all those boxes with the fingers closed, (n, 3)."""
    return np.vstack([transform(box.pose, CORNERS * box.size) for box in tool_blocks(tool, 0.0)])
