"""A Modbus client on loopback plays the PLC to the whole simulated cell."""

import socket
import threading
from contextlib import closing, contextmanager, suppress

import numpy as np
import pytest
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException
from sensor_msgs.msg import JointState

from cell.remote import RemoteCell
from cell.resources import DEFAULT_CONFIG
from cell_console.plc.signals import Fault
from cell_core.errors import Code
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.latest import Latest
from cell_ros.lives import restarts, watch_started

PATIENCE = 180
START, RESET, TRAY, FRESH = 1, 2, 4, 8
READY, BUSY, DONE, FAULT, CLEAR, REFUSED, EMPTIED = (1 << bit for bit in range(7))


@pytest.fixture
def more_arguments(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = tmp_path / "cell.yaml"
    config.write_text(
        DEFAULT_CONFIG.read_text()
        + "jobs: {1: {bracket: c, cleat: a, flange: b, clamp: d}, 2: {bracket: c}}\n"
        + f"plc: {{address: 127.0.0.1, port: {port}, heartbeat_timeout: 2}}\n"
    )
    # Slowed, so that a job is sure to outlast the heartbeat's timeout.
    return {"config": config, "seed": 1_000_000, "speed": 0.7}


class Plc:
    """Writes all its signals and reads all the cell's in each cycle."""

    def __init__(self, config, control):
        self.control, self.job, self.beating = control, 2, True
        self.status = self.fault = self.placed = self.remaining = 0
        self.beats = set()
        self._client = ModbusTcpClient(config.address, port=config.port, timeout=10, retries=0)
        self._beat, self._lock, self._closed = 0, threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._cycle, daemon=True)
        self._thread.start()

    def close(self):
        self._closed.set()
        self._thread.join()
        self._client.close()

    def send(self, control=None):
        with self._lock:
            self.control = self.control if control is None else control
            self._beat = (self._beat + self.beating) % 2**16
            values = [self.control, self.job, self._beat]
            answer = self._client.readwrite_registers(
                read_address=10, read_count=5, write_address=0, values=values
            )
            self.fault, self.placed, self.remaining, beat = answer.registers[1:]
            self.status = answer.registers[0]
            self.beats.add(beat)
            return self.status

    def pulse(self, bit):
        with self._lock:
            status = self.send(self.control | bit)
            self.send(self.control & ~bit)
            return status

    def wait(self, high=0, low=0):
        try:
            wait_until(lambda: self.status & (high | low) == high, PATIENCE, "No such status.")
        finally:
            print(f"status {self.status:08b}, fault {self.fault}")

    def _cycle(self):
        with suppress(ModbusException, ConnectionError):  # The cell has ended.
            while not self._closed.wait(0.05):
                self.send()


@pytest.fixture
def plc(simulated_cell):
    with closing(Plc(simulated_cell.bringup.cell.plc, TRAY | START)) as plc:
        yield plc


@contextmanager
def suspended(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def test_a_plc_runs_a_job_and_the_arm_stops_without_it(simulated_cell, plc):
    cell, remote, joints = simulated_cell, RemoteCell(simulated_cell.client), Latest()
    cell.client.create_subscription(JointState, topics.JOINT_STATES, joints.keep, qos.SAMPLES)

    def speed():
        return np.abs(joints.message.velocity).max()

    def wait_for_motion():
        wait_until(lambda: speed() > 0.3, PATIENCE, "The arm never moved.")

    def wait_for_stop():
        wait_until(lambda: remote.state().fault and speed() < 0.01, PATIENCE, "The arm ran on.")

    # A start that is high from the first runs nothing.
    plc.wait(READY | CLEAR | REFUSED)

    # A held start runs once.
    plc.send(TRAY)
    assert plc.send(TRAY | START) & (READY | BUSY | CLEAR) == BUSY
    plc.wait(low=BUSY)
    assert (plc.status & DONE, plc.fault, plc.placed, plc.remaining) == (DONE, 0, 1, 3)
    assert remote.state().occupied_targets == ["c"]
    beats = len(plc.beats)
    wait_until(lambda: len(plc.beats) > beats + 4, PATIENCE, "The cell's heartbeat has stopped.")
    plc.wait(READY | DONE | CLEAR)
    assert plc.placed == 1

    plc.send(TRAY)
    plc.pulse(FRESH)
    plc.wait(READY | EMPTIED)
    wait_until(lambda: not remote.state().occupied_targets, PATIENCE, "Never emptied.")

    # A hung node leaves its latched state behind, which must not pass for a good one.
    with suspended(cell.processes["grasping"]):
        plc.wait(FAULT, low=READY | CLEAR)
        assert plc.fault == Fault.CELL_SILENT
    plc.wait(READY | CLEAR)

    plc.job = 3
    plc.pulse(START)
    plc.wait(FAULT, low=BUSY)
    assert plc.fault == Code.UNKNOWN_JOB
    plc.pulse(RESET)
    plc.wait(READY)

    # The heartbeat ceases in mid-move.
    plc.job = 1
    plc.pulse(START)
    wait_for_motion()
    plc.beating = False
    plc.wait(FAULT, low=BUSY)
    assert (plc.fault, plc.status & (READY | DONE | CLEAR)) == (Fault.HEARTBEAT_LOST, 0)
    assert plc.placed < 3
    wait_for_stop()

    plc.beating = True
    plc.send()
    plc.pulse(RESET)
    plc.wait(READY)
    wait_until(lambda: not remote.state().fault, PATIENCE, "The stop is still latched.")

    # A hung node watches nothing, so motion stops by itself.
    plc.pulse(START)
    wait_for_motion()
    with suspended(cell.processes["plc"]):
        wait_for_stop()
        assert "plc node is silent" in remote.state().fault

    # A new node stands still until the PLC resets it.
    cell.processes["plc"].kill()
    wait_until(lambda: restarts(watch_started(cell.client), "plc"), PATIENCE, "No new node.")
    with closing(Plc(cell.bringup.cell.plc, TRAY)) as plc:
        wait_until(lambda: plc.fault == Fault.HEARTBEAT_LOST, PATIENCE, "Nothing is latched.")
        plc.wait(low=BUSY | READY)
        # A heartbeat is a change, so a new connection has none until its second cycle.
        plc.send()
        plc.pulse(RESET)
        plc.wait(READY)
