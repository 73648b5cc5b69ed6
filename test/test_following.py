"""An FR3's recording is converted, and the simulated UR5e plays it."""

import json

import numpy as np
from sensor_msgs.msg import JointState

from cell.resources import cell_or_model
from cell_core.errors import Code
from cell_geometry.kinematics import Kinematics
from cell_ros import qos, topics


def test_the_tool_goes_where_the_other_arm_s_did(simulated_cell, command, answer, tmp_path):
    fr3, arm = cell_or_model("fr3"), simulated_cell.bringup.cell.arm

    def recorded(times):
        swing = np.sin(times * np.pi / 4) ** 2
        sway = np.outer(np.sin(swing * np.pi), [0, -0.15, 0, 0, 0, 0, 0.2])
        return fr3.arm.home + np.outer(swing, [-0.6, 0, 0, 0, 0, 0, 0]) + sway

    times, source, result = np.linspace(0, 2, 41), tmp_path / "fr3.csv", tmp_path / "ur5e.csv"
    header = ",".join(["time", *fr3.arm.joints])
    np.savetxt(source, np.c_[times, recorded(times)], delimiter=",", header=header, comments="")
    assert answer("retarget", source, "--from", "fr3", "--to", "ur5e", "--out", result)["success"]

    heard = []
    simulated_cell.client.create_subscription(
        JointState, topics.JOINT_STATES, heard.append, qos.SAMPLES
    )

    def postures():
        named = [dict(zip(each.name, each.position, strict=True)) for each in list(heard)]
        return np.array([[each[joint] for joint in arm.joints] for each in named])

    assert "no header that names" in command("follow", source, "--yes").stderr
    assert "does not look first" in command("follow", result, typed="no\n").stderr
    rows = np.loadtxt(result, delimiter=",", skiprows=1)
    rows[:, 2] += rows[:, 0] / 2  # The shoulder sinks, and the tool with it into the table.
    header = result.read_text().splitlines()[0]
    np.savetxt(tmp_path / "low.csv", rows, delimiter=",", header=header, comments="")
    assert answer("follow", tmp_path / "low.csv", "--yes")["code"] == Code.UNSAFE
    assert np.ptp(postures(), axis=0).max() < 0.002

    assert json.loads(command("follow", result, typed="yes\n").stdout)["success"]
    went = Kinematics(simulated_cell.bringup.cell).tool_pose(postures())[:, :3, 3]
    wanted = Kinematics(fr3).tool_pose(recorded(np.linspace(0, 2, 2000)))[:, :3, 3]
    distances = np.linalg.norm(went[:, None] - wanted, axis=-1)
    playing = np.flatnonzero(distances[:, 0] < 0.0005)[-1]
    assert distances[playing:].min(axis=1).max() < 0.002
    assert distances[-1, -1] < 0.0005
    assert not simulated_cell.truth()["collisions"]

    assert "Call home first" in answer("follow", result, "--yes")["message"]
    assert answer("grasp")["success"]
    assert answer("follow", result, "--yes")["code"] == Code.TARGET_OCCUPIED
