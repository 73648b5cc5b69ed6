"""The whole graph starts, keeps to its namespace, and ends."""

import subprocess
from pathlib import Path

import pytest

from cell.graph import nodes
from cell_ros.calls import wait_until


def test_ctrl_c_ends_every_node_with_status_zero(capfd, simulated_cell):
    names = [spec.name for spec in nodes(simulated_cell.bringup)]
    assert sorted(simulated_cell.processes) == sorted(names)
    assert simulated_cell.stop() == dict.fromkeys(names, 0)
    assert not any(process.is_running() for process in simulated_cell.processes.values())
    assert "Traceback" not in "".join(capfd.readouterr())


@pytest.mark.cell(namespace="line/two")
def test_a_second_cell_has_no_global_topic(simulated_cell):
    client = simulated_cell.client
    wait_until(lambda: client.count_publishers("/line/two/clock"), 30, "No private clock.")
    topics = {name for name, _ in client.get_topic_names_and_types()}
    # Each message on these two names its node in full.
    shared = {"/parameter_events", "/diagnostics"}
    assert {name for name in topics if not name.startswith("/line/two/")} <= shared


@pytest.mark.parametrize("folder", [".", "docs"], ids=["beside the script cell", "elsewhere"])
def test_ros2_launch_finds_the_package(folder):
    pytest.importorskip("ros2launch")
    command = ["ros2", "launch", "cell", "bringup.launch.py", "parts:=absent"]
    here = Path(__file__).parents[1] / folder
    ended = subprocess.run(command, cwd=here, capture_output=True, text=True, timeout=60)
    assert "absent is not a part bundle" in ended.stdout + ended.stderr
