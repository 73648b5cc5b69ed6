"""The room that the tool takes."""

import itertools

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.moves import Block
from cell_core.poses import planar, transform
from cell_geometry.robot import FINGERS, GRIPPER_BODY, link_boxes

CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def tool_blocks(tool: ToolConfig, gap: float) -> list[Block]:
    """Boxes in the tool's frame that hold the gripper at this gap, each named after its link.

    A finger's first box is that of its tip. The bracket's boxes belong to the body.
    """
    length = tool.finger[2]
    origins = {
        FINGERS[0]: planar(gap / 2, 0, -length, 0),
        FINGERS[1]: planar(-gap / 2, 0, -length, 0),
        GRIPPER_BODY: planar(0, 0, -length - tool.body[2], 0),
    }
    boxes = link_boxes(tool)
    return [
        Block(name, origin @ box.matrix, np.array(box.size))
        for name, origin in origins.items()
        for box in boxes[name]
    ]


def tool_corners(tool: ToolConfig, *links: str) -> Floats:
    """Of those boxes with the fingers closed, (n, 3): of these links, or else of all."""
    blocks = [block for block in tool_blocks(tool, 0.0) if not links or block.name in links]
    return np.vstack([transform(block.pose, CORNERS * block.size) for block in blocks])


def free_length(tool: ToolConfig) -> float:
    """Of the fingers, beyond both the body and the bracket."""
    return float(-tool_corners(tool, GRIPPER_BODY)[:, 2].max())
