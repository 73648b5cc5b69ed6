"""The worked example of a tray, through the commands that an integrator types."""

import json

import numpy as np
import pytest

from cell.bench.judge import seating
from cell.remote import RemoteCell
from cell_core.errors import Code
from cell_core.slots import slots_of
from cell_geometry.kinematics import Kinematics
from cell_interfaces.srv import LoadScene
from cell_ros import topics
from cell_ros.calls import Service, wait_until
from cell_sim.truth import read_truth

PATIENCE = 600


@pytest.mark.cell(config="tray_job", seed=1_000_000)
def test_a_job_is_run_and_its_tray_declared_fresh(simulated_cell, command, answer):
    cell, config = simulated_cell, simulated_cell.bringup.cell
    scene = LoadScene.Request(seed=1_000_000, parts=["fork", "link"])
    assert Service(cell.client, LoadScene, topics.LOAD_SCENE).call(scene, PATIENCE).code == 0
    assert answer("clear", "--job", "2")["code"] == Code.UNKNOWN_JOB

    result = answer("clear", "--job", "1")
    assert result["success"], result
    assert {each["code"] for each in result["remaining"]} == {Code.UNKNOWN_PART}
    slots = {each["part"]: slots_of(config)[each["slot"]] for each in result["placed"]}
    wait_until(lambda: read_truth(cell.bringup.truth).at_rest, PATIENCE, "Never at rest.")
    truth = read_truth(cell.bringup.truth)
    for each in truth.parts:
        assert seating(cell.bringup.bundle.parts[each.name], each, slots[each.name], 0)[1]
    assert not truth.collisions

    remote = RemoteCell(cell.client)
    assert answer("empty", "bin")["code"] == Code.UNKNOWN_TARGET
    assert sorted(remote.state().occupied_targets) == ["tray/3", "tray/5"]
    assert answer("empty", "tray")["success"]
    wait_until(lambda: not remote.state().occupied_targets, PATIENCE, "Still occupied.")

    # Nobody jogs the arm here, so the three touches are one point, which fits no marks.
    refused = command("touch", "tray", typed="\n" * 3)
    assert refused.returncode == 2
    assert "miss their marks" in refused.stderr
    touched = json.loads(refused.stderr.split("Touched ")[1].split(":")[0])
    config = cell.bringup.cell
    tips = Kinematics(config).tool_pose(np.array(config.arm.viewing_joints))[:3, 3]
    assert np.array(touched) == pytest.approx(np.tile(tips, (3, 1)), abs=0.001)
