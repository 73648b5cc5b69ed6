"""A move's scene as MoveIt is to hold it."""

from collections.abc import Sequence

import numpy as np

from cell_core.arrays import Floats
from cell_core.moves import Block
from cell_core.poses import invert, planar, quaternion_of
from cell_geometry.robot import TCP
from cell_motion.moveit.description import ATTACHED, by_link, never_meet
from cell_motion.moveit.queries import Attached, Box, World
from cell_motion.scene import Scene

THINNEST = 1e-6


def padded(scene: Scene, paddings: Sequence[float]) -> World:
    """For a free section: nothing may be touched, and each block is grown on every side."""
    objects = {
        _identifier(number): box(block.pose, block.size + 2 * padding)
        for number, (block, padding) in enumerate(zip(scene.blocks, paddings, strict=True))
    }
    return World(objects=objects, attached=_attached(scene), allowed=[])


def touchable(scene: Scene, contacts: Sequence[str]) -> World:
    """For a straight section: the fingers and the held part may touch the `contacts`.

    MoveIt allows a contact of any depth, so such a fixture gets a core that stays forbidden.
    """
    world = padded(scene, [0.0] * len(scene.blocks))
    for number, block in enumerate(scene.blocks):
        if block.name in contacts:
            world["allowed"] += [(piece, _identifier(number)) for piece in ATTACHED]
            if number < len(scene.layout.fixtures):
                world["objects"][f"{_identifier(number)} core"] = _core(
                    block, scene.layout.touch_depths[number]
                )
    return world


def block_number(identifier: str) -> int | None:
    """Which of the scene's blocks MoveIt means, unless it means a part of the robot."""
    return int(identifier[1:].split()[0]) if identifier.startswith("#") else None


def box(pose: Floats, size: Floats) -> Box:
    return Box(
        xyz=pose[:3, 3].tolist(),
        xyzw=quaternion_of(pose).tolist(),
        size=np.maximum(size, THINNEST).tolist(),
    )


def _identifier(number: int) -> str:
    """A block's own name may be that of another block, or of a link."""
    return f"#{number}"


def _core(fixture: Block, depth: float) -> Box:
    """What lies deeper than a touch. That of a thin plate is a sheet this far below its top."""
    sunk = max(depth - fixture.size[2] / 2, 0.0)
    return box(fixture.pose @ planar(0, 0, -sunk, 0), fixture.size - 2 * depth)


def _attached(scene: Scene) -> dict[str, Attached]:
    links, tool_from_world = by_link(scene.pieces), invert(scene.kinematics.at_zero[TCP])
    return {
        name: Attached(
            boxes=[box(tool_from_world @ piece.pose, piece.size) for piece in pieces],
            touch_links=[link for link, others in links.items() if never_meet(others, pieces)],
        )
        for name, pieces in links.items()
        if name in ATTACHED
    }
