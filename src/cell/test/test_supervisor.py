"""The supervisor, on small nodes that write down when they exit."""

import os
import re
import subprocess
import sys

import psutil
import pytest

from cell.graph import NodeSpec
from cell.supervisor import start_nodes
from cell_core.errors import UserError
from cell_ros.calls import wait_until

NODE = f"""#!{sys.executable}
import os, sys, time
from cell_ros.runtime import CellNode, run

class Probe(CellNode):
    def __init__(self):
        super().__init__(os.path.basename(sys.argv[0]))
        self.log = self.parameter("log", "")

    def before_exit(self):
        time.sleep(0.3 if self.get_name() == "motion" else 0)
        with open(self.log, "a") as log:
            print(self.get_name(), file=log)

run(Probe)
"""
NAMES = ["simulator", "motion"]


@pytest.fixture
def log(tmp_path, monkeypatch):
    """Installs the nodes as a package `probe`, and gives the file that they write to."""
    for folder in ("lib/probe", "share/ament_index/resource_index/packages"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "share/ament_index/resource_index/packages/probe").touch()
    for name in NAMES:
        (tmp_path / "lib/probe" / name).write_text(NODE)
        (tmp_path / "lib/probe" / name).chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    return tmp_path / "it's #1: é.log"


def specs(log, **parameters):
    return [NodeSpec("probe", name, {"log": str(log), **parameters}, []) for name in NAMES]


def test_the_arm_stops_before_its_driver(log):
    with start_nodes(specs(log), "cell") as cell:
        cell.wait_until_ready()
        assert cell.exit_statuses == dict.fromkeys(NAMES)
        with pytest.raises(UserError, match="already running"), start_nodes([], "cell"):
            pass
    assert log.read_text().split() == ["motion", "simulator"]
    assert cell.exit_statuses == dict.fromkeys(NAMES, 0)


def test_a_node_that_refuses_its_input_ends_the_start(log):
    with start_nodes(specs(log, mode="x"), "cell") as cell, pytest.raises(UserError, match="input"):
        cell.wait_until_ready()


def test_a_killed_node_is_started_again_and_its_shared_memory_removed(log):
    with start_nodes(specs(log), "cell") as cell:
        cell.wait_until_ready()
        victim = cell.processes["simulator"]
        files = [part.path for part in psutil.Process(victim.pid).memory_maps()]
        shared = [path for path in files if re.fullmatch(r"/dev/shm/fastrtps_[0-9a-f]+", path)]
        victim.kill()
        victim.wait()
        cell.check()
        assert cell.exit_statuses == dict.fromkeys(NAMES)
        assert cell.specs["simulator"].parameters["restarts"] == 1
    assert shared
    assert not any(map(os.path.exists, shared))


def test_no_node_outlives_a_killed_supervisor(log):
    script = f"""
from cell.graph import NodeSpec
from cell.supervisor import start_nodes
with start_nodes({specs(log)!r}, "cell") as cell:
    cell.wait_until_ready()
    print(flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as supervisor:
        supervisor.stdout.readline()
        children = psutil.Process(supervisor.pid).children()
        supervisor.kill()
    assert len(children) == len(NAMES)
    wait_until(lambda: all(map(has_ended, children)), 30, "A node was left behind.")
    assert sorted(log.read_text().split()) == sorted(NAMES)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
