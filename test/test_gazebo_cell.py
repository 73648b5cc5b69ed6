"""The same nodes pick in Gazebo."""

import os

import pytest

from cell.bench.judge import pose_error
from cell.remote import RemoteCell
from cell_core.slots import slots_of
from cell_ros.calls import wait_until
from cell_sim.truth import read_truth

pytestmark = pytest.mark.skipif(
    not os.environ.get("CELL_GAZEBO"), reason="CELL_GAZEBO names no Gazebo"
)


@pytest.mark.cell(sim="gazebo", seed=1_000_000)
def test_a_part_is_placed(simulated_cell):
    bringup = simulated_cell.bringup
    placed = RemoteCell(simulated_cell.client).grasp("bracket")
    wait_until(lambda: read_truth(bringup.truth).at_rest, 90, "Never at rest.")
    truth = next(each for each in read_truth(bringup.truth).parts if each.name == "bracket")
    pose = bringup.bundle.parts["bracket"].resting_poses[truth.resting_pose]
    error = pose_error(pose, truth.world_from_mesh, slots_of(bringup.cell)[placed.target].frame)
    assert error.is_seated(pose, 0)
