"""`cell calibrate` against the running cell."""

import json
import signal
import subprocess
import time

import numpy as np
import pytest
import yaml

from cell.resources import config_path
from cell_core.calibration import load_calibration
from cell_ros.calls import wait_until
from cell_ros.motion_client import MotionClient


@pytest.fixture
def cell_arguments(cell_arguments, tmp_path):
    config = yaml.safe_load(config_path("wrist_camera").read_text())
    config |= {"simulation": {"board": True}, "calibration": {"views": 12}}
    (tmp_path / "cell.yaml").write_text(yaml.safe_dump(config))
    return cell_arguments | {"config": str(tmp_path / "cell.yaml")}


def test_the_arm_stops_on_ctrl_c_and_then_calibrates_its_camera(simulated_cell, tmp_path):
    out, arm = tmp_path / "calibration.yaml", MotionClient(simulated_cell.client)
    command = ["cell", "calibrate", "--json", "--out", out]
    start = arm.joints()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: np.abs(arm.joints() - start).max() > 0.02, 120, "It never moved.")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 128 + signal.SIGINT
    stopped = arm.joints()
    time.sleep(0.5)
    assert arm.joints() == pytest.approx(stopped, abs=1e-3)
    assert not out.exists()

    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=600)
    assert done.returncode == 0
    assert json.loads(done.stdout)["translation_m"] == pytest.approx((0, -0.075, 0.07), abs=0.001)
    assert load_calibration(out).table.height == pytest.approx(0, abs=0.001)
    assert not simulated_cell.truth()["collisions"]

    # The arm is not jogged between the answers, so its touches are all alike.
    tool = subprocess.run([*command, "tool"], input=b"\n" * 6, capture_output=True, timeout=120)
    assert tool.returncode == 2
    assert b"6 poses have no rotation" in tool.stderr
