"""Runs the graph as child processes, with no need for the `launch` package."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix

from cell.bringup import Bringup
from cell.children import Process, start_child
from cell.claims import claim_namespace
from cell.graph import NodeSpec, node_variables, nodes
from cell.housekeeping import with_records
from cell.restarts import Restarts, announcement
from cell_core.errors import Code, Failure
from cell_ros.client import client_node, watch_ready
from cell_ros.runtime import EXIT_DEADLINE

START_TIMEOUT = 120.0
POLL = 0.05
LAST_WORDS = 2.0
STOPS_FIRST = "motion"
"""It brakes the arm as it exits, for which it needs the drivers."""


@dataclass
class RunningCell:
    client: Any
    """A spinning rclpy node in the cell's namespace."""
    specs: dict[str, NodeSpec]
    processes: dict[str, Process]
    restarts: Restarts = field(default_factory=Restarts)

    @property
    def exit_statuses(self) -> dict[str, int | None]:
        return {name: process.poll() for name, process in self.processes.items()}

    def check(self) -> None:
        """Start each node again that has exited, or fail if that is of no use.

        A child ends with the thread that started it, so call this from the main thread.
        """
        for name, status in self.exit_statuses.items():
            if status is not None:
                spec = self.restarts.successor(self.specs[name], status, time.monotonic())
                print(announcement(spec, status), file=sys.stderr, flush=True)
                self.specs[name] = spec
                self.processes[name] = _start(spec, self.client.get_namespace().lstrip("/"))

    def wait_until_ready(self) -> None:
        ready, deadline = watch_ready(self.client), time.monotonic() + START_TIMEOUT
        while waiting := [name for name in self.processes if name not in ready]:
            self.check()
            if time.monotonic() > deadline:
                raise Failure(
                    Code.TIMEOUT, f"Not ready after {START_TIMEOUT:g} s: {', '.join(waiting)}."
                )
            time.sleep(POLL)


@contextmanager
def supervise(bringup: Bringup) -> Iterator[RunningCell]:
    """The whole cell, ready to serve, for the length of a block in the main thread."""
    with start_cell(bringup) as cell:
        cell.wait_until_ready()
        yield cell


@contextmanager
def start_cell(bringup: Bringup) -> Iterator[RunningCell]:
    # The namespace first, so that a second start of the same cell is told what matters.
    with claim_namespace(bringup.namespace), ExitStack() as held:
        specs = nodes(with_records(bringup, held, held))
        yield held.enter_context(_running(specs, bringup.namespace))


@contextmanager
def start_nodes(specs: Sequence[NodeSpec], namespace: str) -> Iterator[RunningCell]:
    with claim_namespace(namespace), _running(specs, namespace) as cell:
        yield cell


@contextmanager
def _running(specs: Sequence[NodeSpec], namespace: str) -> Iterator[RunningCell]:
    processes: dict[str, Process] = {}
    try:
        for spec in specs:
            processes[spec.name] = _start(spec, namespace)
        with client_node(namespace) as client:
            yield RunningCell(client, {spec.name: spec for spec in specs}, processes)
    finally:
        _stop(processes)


def _start(spec: NodeSpec, namespace: str) -> Process:
    executable = Path(get_package_prefix(spec.package), "lib", spec.package, spec.name)
    command = [str(executable), "--ros-args", "-r", f"__ns:=/{namespace}"]
    for source, target in spec.remappings:
        command += ["-r", f"{source}:={target}"]
    for name, value in spec.parameters.items():
        # Values are read as YAML, of which JSON is a subset.
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return start_child(command, env=os.environ | node_variables(), stdout=sys.__stderr__)


def _stop(processes: dict[str, Process]) -> None:
    # An impatient second Ctrl-C must not cut the braking short.
    signals = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, signal.SIG_IGN) for number in signals]
    try:
        _end([process for name, process in processes.items() if name == STOPS_FIRST])
        _end(list(processes.values()))
        # Fast DDS removes its shared memory as a process exits, but cannot if that was killed.
        subprocess.run(["fastdds", "shm", "clean"], capture_output=True)
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)


def _end(processes: list[Process]) -> None:
    for process in processes:
        process.terminate()
    # A node that hangs ends itself first, and says where it hung.
    deadline = time.monotonic() + EXIT_DEADLINE + LAST_WORDS
    for process in processes:
        try:
            process.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
