"""What Gazebo's contacts mean for the cell."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.poses import invert, transform
from cell_geometry.robot import FINGERS, GRIPPER_BODY
from cell_geometry.tool_shape import tool_blocks
from cell_sim.gazebo.protocol import Contact
from cell_sim.gazebo.robot import SEPARATOR
from cell_sim.gazebo.scenery import FIXTURES

HAND = (GRIPPER_BODY, *FINGERS)


class Touch(NamedTuple):
    link: str
    other: str
    forbidden: bool
    """Only a finger may touch anything, and then no fixture."""
    points: Sequence[tuple[float, ...]]


def to_touch(contact: Contact, fixtures: Sequence[str], objects: Mapping[str, str]) -> Touch:
    """`objects` gives each loose object's name by that of its model."""
    link = contact.shape.split("::")[-1].partition(SEPARATOR)[0]
    model, _, shape = contact.other.split("::")
    name, _, number = shape.partition(SEPARATOR)
    other = fixtures[int(number)] if model == FIXTURES else objects.get(model, name)
    return Touch(link, other, link not in FINGERS or model == FIXTURES, contact.points)


def force_on_hand(
    touches: Sequence[Touch], tool: ToolConfig, tool_pose: Floats, gap: float
) -> Floats:
    """In the world. A contact pushes into the box that it acts on, which settles its sign."""
    blocks = tool_blocks(tool, gap)
    total = np.zeros(3)
    for touch in touches:
        if boxes := [block for block in blocks if block.name == touch.link]:
            positions, normals, forces = np.hsplit(np.array(touch.points), 3)
            poses = np.array([tool_pose @ box.pose for box in boxes])
            outside = [
                (np.abs(transform(invert(pose), positions)) - box.size / 2).max(axis=1)
                for pose, box in zip(poses, boxes, strict=True)
            ]
            centres = poses[np.argmin(outside, axis=0), :3, 3]
            total += np.sign(((centres - positions) * normals).sum(1)) @ forces
    return total
