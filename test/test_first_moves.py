"""What makes the first moves of a new cell safe: doctor, hovering and stepping."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from cell.bringup import read_arguments
from cell.graph import nodes
from cell.housekeeping import with_records
from cell.remote import RemoteCell
from cell.supervisor import start_nodes
from cell_core.errors import Code, Failure
from cell_geometry.kinematics import Kinematics
from cell_ros import topics
from cell_ros.calls import wait_until
from cell_ros.motion_client import MotionClient
from cell_sim.truth import read_truth

PATIENCE = 90


@pytest.mark.cell(seed=1_000_000, hover=True, step=True, namespace="first")
def test_doctor_then_a_stepped_hover_touch_nothing(simulated_cell):
    bringup, client = simulated_cell.bringup, simulated_cell.client
    remote, arm = RemoteCell(client), MotionClient(client)
    before, start = read_truth(bringup.truth), arm.joints()

    command = ["cell", "doctor", "--json", "--namespace=first"]
    doctor = subprocess.run(command, capture_output=True, timeout=PATIENCE)
    findings = json.loads(doctor.stdout.splitlines()[-1])["findings"]
    assert [each for each in findings if each["level"] != "ok"] == []
    checks = "topics rates qos clocks frames controller payload calibration reach bundle perception"
    assert {each["check"] for each in findings} == set(checks.split())
    assert doctor.returncode == 0

    # A step that nothing waits for is not saved up.
    with pytest.raises(Failure, match="Nothing waits"):
        remote.trigger(topics.STEP)
    with ThreadPoolExecutor() as pool:
        request = pool.submit(remote.grasp, "bracket")
        wait_until(lambda: remote.state().waiting, PATIENCE, "It never waited.")
        time.sleep(0.5)
        assert (remote.state().phase, arm.gap()) == ("checking", pytest.approx(0.085, abs=1e-3))
        remote.trigger(topics.STEP)
        wait_until(
            lambda: remote.state().phase == "reaching" and remote.state().waiting, PATIENCE, ""
        )
        time.sleep(0.5)
        np.testing.assert_allclose(arm.joints(), start, atol=1e-6)
        remote.trigger(topics.STEP)
        assert request.exception().code == Code.HOVERING

    tool = Kinematics(bringup.cell).tool_pose(arm.joints())[:3, 3]
    bracket = next(part for part in before.parts if part.name == "bracket")
    pose = bringup.bundle.parts["bracket"].resting_poses[bracket.resting_pose]
    assert np.linalg.norm(tool[:2] - bracket.world_from_mesh[:2, 3]) < 0.04
    assert tool[2] > pose.height + 0.01
    after = read_truth(bringup.truth)
    assert not after.collisions
    for was, now in zip(before.parts, after.parts, strict=True):
        np.testing.assert_allclose(
            now.world_from_mesh[:3, 3], was.world_from_mesh[:3, 3], atol=1e-4
        )

    with ThreadPoolExecutor() as pool:
        request = pool.submit(remote.grasp)
        wait_until(lambda: remote.state().waiting, PATIENCE, "It never waited.")
        remote.trigger(topics.STOP)
        assert request.exception().code == Code.STOPPED


def test_a_real_arm_does_not_pick_without_a_calibration(tmp_path):
    """The grasping node alone, since it refuses before it asks anything of the others."""
    real = read_arguments(robot="ur5e", robot_ip="127.0.0.1", planner="builtin", records=tmp_path)
    with ExitStack() as held:
        bringup = with_records(real, held, held)
    specs = [spec for spec in nodes(bringup) if spec.name == "grasping"]
    with start_nodes(specs, bringup.namespace) as cell:
        remote = RemoteCell(cell.client)
        wait_until(lambda: cell.client.count_publishers(topics.STATE), PATIENCE, "No node.")
        with pytest.raises(Failure) as answer:
            remote.grasp("bracket")
        assert answer.value.code == Code.NOT_CALIBRATED
        assert remote.clear_table(print).code == Code.NOT_CALIBRATED
