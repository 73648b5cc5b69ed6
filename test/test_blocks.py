"""The policy node picks a block, on the pose that perception gives."""

import pytest

from cell.bench.judge import seating
from cell.remote import RemoteCell
from cell_core.slots import slots_of
from cell_interfaces.action import RunPolicy
from cell_ros import topics
from cell_ros.calls import wait_until
from cell_sim.truth import read_truth

PATIENCE = 600


@pytest.mark.cell(config="blocks", seed=1_000_000)
def test_a_block_is_placed_by_its_policy(simulated_cell):
    cell, runs = simulated_cell, set()
    cell.client.create_subscription(
        RunPolicy.Impl.FeedbackMessage,
        f"{topics.RUN_POLICY}/_action/feedback",
        lambda message: runs.add(bytes(message.goal_id.uuid)),
        10,
    )
    placed = RemoteCell(cell.client).grasp("housing")
    wait_until(lambda: read_truth(cell.bringup.truth).at_rest, PATIENCE, "Never at rest.")
    truth, slot = read_truth(cell.bringup.truth), slots_of(cell.bringup.cell)[placed.slot]
    assert seating(cell.bringup.bundle.parts["housing"], truth.parts[0], slot, 0)[1]
    assert not truth.collisions
    assert len(runs) == 2
