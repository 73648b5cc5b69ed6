import numpy as np
import pytest

from cell_core.moves import Block, Move
from cell_core.poses import from_rpy

pytest.importorskip("rclpy")
from rclpy.serialization import deserialize_message, serialize_message

from cell_ros.moves import from_move, to_move

POSE = from_rpy((0.4, -0.1, 0.02), (np.pi, 0.1, 2.0))
BLOCK = Block("bracket", POSE, np.array([0.01, 0.02, 0.03]))


def over_the_wire(move):
    message = to_move(move)
    return from_move(deserialize_message(serialize_message(message), type(message)))


def test_a_pose_move_survives():
    move = over_the_wire(Move(POSE, 0.05, 0.06, 0.03, (BLOCK,), BLOCK, ("table",)))
    assert move.goal == pytest.approx(POSE)
    assert (move.retreat, move.approach, move.gap, move.contacts) == (0.05, 0.06, 0.03, ("table",))
    for block in (move.held, *move.seen):
        assert (block.name, list(block.size)) == (BLOCK.name, list(BLOCK.size))
        assert block.pose == pytest.approx(POSE)


def test_a_joint_move_survives():
    move = over_the_wire(Move(np.zeros(6), retreat=0))
    assert (list(move.goal), move.seen, move.held) == ([0.0] * 6, (), None)
