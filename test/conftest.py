"""Starts the simulated cell for a system test.

    @pytest.mark.cell(config="wrist_camera", seed=3)  # optional: the launch file's arguments
    def test_something(simulated_cell): ...

The cell is started by launch_pytest where that is installed, and by `cell up` elsewhere.
"""

import asyncio
import importlib.util
import json
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import pytest
from ament_index_python import get_package_share_path

from cell.bringup import Bringup, read_arguments
from cell.claims import private_domain
from cell.graph import nodes
from cell.supervisor import START_TIMEOUT
from cell_ros.calls import wait_until
from cell_ros.client import client_node, watch_ready
from cell_ros.runtime import EXIT_DEADLINE


@dataclass(frozen=True)
class SimulatedCell:
    client: Any
    """A spinning rclpy node in the cell's namespace."""
    bringup: Bringup
    processes: dict[str, psutil.Process]
    stop: Callable[[], dict[str, int]]
    """Presses Ctrl-C, and returns each node's exit status."""

    def truth(self):
        return json.loads(self.bringup.truth.read_text())


@pytest.fixture
def command():
    def run(*arguments, typed=""):
        words = ["cell", *arguments, "--json"]
        return subprocess.run(words, input=typed, text=True, capture_output=True, timeout=600)

    return run


@pytest.fixture
def answer(command):
    return lambda *arguments: json.loads(command(*arguments).stdout.splitlines()[-1])


@pytest.fixture
def more_arguments():
    """For a test module to override, with arguments that name files which it makes."""
    return {}


@pytest.fixture
def cell_arguments(request, tmp_path, more_arguments):
    marker = request.node.get_closest_marker("cell")
    arguments = {**(marker.kwargs if marker else {}), **more_arguments}
    if not arguments.get("mock"):
        arguments["truth"] = tmp_path / "truth.json"
    with private_domain():
        yield {name: str(value) for name, value in arguments.items()}


@contextmanager
def _connect(arguments, stop, has_ended):
    bringup = read_arguments(**arguments)
    names = {spec.name for spec in nodes(bringup)}
    try:
        with client_node(bringup.namespace) as client:
            ready = watch_ready(client)
            wait_until(lambda: has_ended() or ready >= names, START_TIMEOUT, "Never ready.")
            assert ready >= names, f"The cell ended without {sorted(names - ready)}."
            processes = {
                Path(word).name: child
                for child in psutil.Process().children(recursive=True)
                for word in child.cmdline()[:2]
                if Path(word).name in names
            }
            yield SimulatedCell(client, bringup, processes, stop)
    finally:
        stop()


if importlib.util.find_spec("launch_pytest"):
    import launch_pytest
    from launch import LaunchDescription
    from launch.actions import IncludeLaunchDescription, RegisterEventHandler
    from launch.event_handlers import OnProcessExit
    from launch.logging import launch_config

    # Otherwise launch keeps the first test's captured stream, and writes to it once it is closed.
    launch_config.get_screen_handler().setStream(sys.__stdout__)

    @launch_pytest.fixture
    def launched_cell(cell_arguments):
        statuses = {}

        def note(event, context):
            statuses[Path(event.cmd[0]).name] = event.returncode

        file = get_package_share_path("cell") / "launch" / "bringup.launch.py"
        include = IncludeLaunchDescription(str(file), launch_arguments=cell_arguments.items())
        watch = RegisterEventHandler(OnProcessExit(on_exit=note))
        return LaunchDescription([watch, include]), statuses

    @pytest.fixture
    def simulated_cell(launched_cell, cell_arguments, launch_service, event_loop):
        _, statuses = launched_cell
        task, stopping = launch_service.task, threading.Event()

        def turn():
            event_loop.run_until_complete(asyncio.sleep(0.05))  # launch runs on this loop
            return task.done()

        def keep_turning():
            """So that launch starts a node again that the test has killed."""
            while not (stopping.is_set() or turn()):
                pass

        def stop():
            stopping.set()
            turner.join()
            launch_service.shutdown(force_sync=True)
            wait_until(turn, 2 * EXIT_DEADLINE, "The cell did not stop.")
            return statuses

        turner = threading.Thread(target=keep_turning, daemon=True)
        turner.start()
        with _connect(cell_arguments, stop, task.done) as cell:
            yield cell

else:

    @pytest.fixture
    def simulated_cell(cell_arguments):
        options = [
            f"--{name}" if value == "True" else f"--{name}={value}"
            for name, value in cell_arguments.items()
        ]
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(["cell", "up", "--json", *options], stdout=output)

            def stop():
                process.send_signal(signal.SIGINT)
                process.wait(2 * EXIT_DEADLINE)
                output.seek(0)
                return json.loads(output.read() or "{}")

            with _connect(cell_arguments, stop, lambda: process.poll() is not None) as cell:
                yield cell
