"""A Universal Robots arm behind ur_robot_driver.

A safety stop only pauses the robot's program, which can later go on with its last command. So the
program is ended, and a reset starts it anew, with the controller holding where the arm then is.
The driver runs headless, so that program is its own script and never one from the pendant.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple, Protocol

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.errors import Code, Failure
from cell_core.moves import ForceSample
from cell_core.protocols import Clock
from cell_motion.adapters.plain import POSITION_SERVO
from cell_motion.waiting import patiently

RUNNING = 7
"""The robot mode with the power on and the brakes released."""
PROGRAM_START = 3.0
CONTROLLER_START = 0.5
"""Seconds from the program's start until the driver has activated its controllers again."""


class Safety(IntEnum):
    """As ur_dashboard_msgs/SafetyMode."""

    NORMAL = 1
    REDUCED = 2
    PROTECTIVE_STOP = 3
    RECOVERY = 4
    SAFEGUARD_STOP = 5
    SYSTEM_EMERGENCY_STOP = 6
    ROBOT_EMERGENCY_STOP = 7
    VIOLATION = 8
    FAULT = 9
    AUTOMATIC_MODE_SAFEGUARD_STOP = 12
    ENABLING_DEVICE_STOP = 13


_EMERGENCY = "The robot is in an emergency stop. Make the cell safe, and release the button."
_SAFEGUARD = "The robot is in a safeguard stop. Leave the cell, and close its guards."
_BROKEN = "The robot's safety system has tripped. Read its log and restart it on the pendant."
STOPS: dict[int, str] = {
    Safety.PROTECTIVE_STOP: (
        "The robot is in a protective stop. Find what it met, and check tool.mass. "
        "It can be unlocked after 5 s."
    ),
    Safety.RECOVERY: "The arm is outside its safety limits. Move it back with the pendant.",
    Safety.SAFEGUARD_STOP: _SAFEGUARD,
    Safety.SYSTEM_EMERGENCY_STOP: _EMERGENCY,
    Safety.ROBOT_EMERGENCY_STOP: _EMERGENCY,
    Safety.VIOLATION: _BROKEN,
    Safety.FAULT: _BROKEN,
    Safety.AUTOMATIC_MODE_SAFEGUARD_STOP: _SAFEGUARD,
    Safety.ENABLING_DEVICE_STOP: "The robot's enabling device has stopped it. Leave manual mode.",
}
WORKING = (Safety.NORMAL, Safety.REDUCED)
BY_HAND = "Put the pendant in remote control."


class UrStatus(NamedTuple):
    safety_mode: int
    robot_mode: int
    program_running: bool
    speed_scaling: float
    """Percent."""


class UrPort(Protocol):
    """Each call raises `Failure` if the driver is silent or refuses."""

    def status(self) -> UrStatus: ...

    def force(self) -> ForceSample: ...

    def stop_program(self) -> None: ...

    def set_mode(self, mode: int, *, stop_program: bool, play_program: bool) -> None: ...

    def set_payload(self, mass: float, centre: Sequence[float]) -> None: ...


def share(percent: float) -> float:
    return min(max(percent / 100, 0.0), 1.0) if math.isfinite(percent) else 0.0


class UrArm:
    """Implements `Robot`."""

    accuracy: Floats | float = POSITION_SERVO

    def __init__(self, tool: ToolConfig, port: UrPort, clock: Clock) -> None:
        self._tool, self._port, self._clock = tool, port, clock
        self._told_to_stop = self._loaded = False

    def check(self) -> None:
        status = self._port.status()
        if status.safety_mode not in WORKING:
            other = f"The robot is in safety mode {status.safety_mode}. Look at its pendant."
            raise Failure(Code.ARM_FAULT, STOPS.get(status.safety_mode, other))
        if status.robot_mode != RUNNING:
            raise Failure(
                Code.ARM_FAULT,
                "The arm is off, or its brakes are on. Stand clear: a reset releases them.",
            )
        if not status.program_running:
            raise Failure(
                Code.ARM_FAULT,
                "The driver's program is not running on the robot, so commands have no effect. "
                "A reset starts it, once the pendant is in remote control.",
            )
        self._told_to_stop = False

    def scaling(self) -> float:
        return share(self._port.status().speed_scaling)

    def force(self) -> ForceSample:
        return self._port.force()

    def secure(self) -> None:
        self._loaded = False  # A new program may start with the pendant's payload.
        # A pendant in local control refuses this, and would refuse it again.
        with suppress(Failure):
            if self._port.status().program_running and not self._told_to_stop:
                self._told_to_stop = True
                self._port.stop_program()

    def set_payload(self) -> None:
        if payload := self._tool.payload:
            self._port.set_payload(*payload)
        self._loaded = True

    def recover(self, checkpoint: Callable[[], None]) -> None:
        # Only a person ends the other stops, though the driver would restart a tripped system.
        if self._port.status().safety_mode not in (*WORKING, Safety.PROTECTIVE_STOP):
            self.check()
        try:
            self._check_playing()
        except Failure:
            self._loaded = False
            self._restart(checkpoint)
        # Not on every reset: it may zero the force sensor while the tool presses on something.
        if not self._loaded:
            checkpoint()
            self.set_payload()

    def _restart(self, checkpoint: Callable[[], None]) -> None:
        # The driver's helper skips the play if it has not yet heard that the program stopped.
        for last_try in (False, True):
            checkpoint()
            try:
                self._port.set_mode(RUNNING, stop_program=True, play_program=True)
            except Failure as refusal:
                message = f"The robot did not recover. {refusal} {BY_HAND}"
                raise Failure(Code.ARM_FAULT, message) from refusal
            try:
                patiently(self._check_playing, self._clock, PROGRAM_START)
                self._clock.sleep(CONTROLLER_START)
                self._check_playing()
            except Failure:
                if last_try:
                    raise
            else:
                return

    def _check_playing(self) -> None:
        self.check()
        if not self.scaling():
            raise Failure(Code.ARM_FAULT, "The robot's speed is at 0%. Raise the pendant's slider.")
