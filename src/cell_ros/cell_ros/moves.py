"""Moves, between messages and plain values."""

from collections.abc import Sequence

import numpy as np

from cell_core.moves import Block, Move
from cell_interfaces import msg
from cell_ros.conversions import from_pose, to_pose


def to_block(block: Block) -> msg.Block:
    return msg.Block(name=block.name, pose=to_pose(block.pose), size=np.array(block.size, float))


def to_blocks(*blocks: Block | None) -> list[msg.Block]:
    return [to_block(block) for block in blocks if block is not None]


def from_blocks(messages: Sequence[msg.Block]) -> tuple[Block, ...]:
    return tuple(Block(each.name, from_pose(each.pose), np.array(each.size)) for each in messages)


def from_held(messages: Sequence[msg.Block]) -> Block | None:
    return from_blocks(messages)[0] if messages else None


def to_move(move: Move) -> msg.Move:
    message = msg.Move(
        retreat=float(move.retreat),
        approach=float(move.approach),
        probe=float(move.probe),
        pace=float(move.pace),
        gap=float(move.gap),
        seen=to_blocks(*move.seen),
        held=to_blocks(move.held),
        contacts=list(move.contacts),
    )
    if np.ndim(move.goal) == 1:
        message.joints = [float(position) for position in move.goal]
    else:
        message.pose = to_pose(move.goal)
    return message


def from_move(message: msg.Move) -> Move:
    return Move(
        goal=np.array(message.joints) if message.joints else from_pose(message.pose),
        retreat=message.retreat,
        approach=message.approach,
        probe=message.probe,
        pace=message.pace,
        gap=message.gap,
        seen=from_blocks(message.seen),
        held=from_held(message.held),
        contacts=tuple(message.contacts),
    )
