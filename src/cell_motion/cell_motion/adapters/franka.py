"""A Franka arm behind franka_ros2.

On a reflex the driver takes its hardware and all controllers down, often before it has published
the reason. So silence is a fault like any other, and is mended in the same way.
"""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.errors import Code, Failure
from cell_core.moves import ForceSample
from cell_core.protocols import Clock
from cell_motion.waiting import is_fresh, patiently

ACCURACY = np.array([0.003, 0.003, 0.003, 0.003, 0.004, 0.006, 0.015])
"""Rad. The controller commands torque with no integral term, so friction leaves each joint short
of its goal; most at the wrist, where the gains are low and an error moves the tool least."""
CONTROLLER_START = 3.0
SAME_MASS = 0.05
"""kg."""


class Mode(IntEnum):
    """As franka_msgs/FrankaRobotState."""

    OTHER = 0
    IDLE = 1
    MOVE = 2
    GUIDING = 3
    REFLEX = 4
    USER_STOPPED = 5
    RECOVERING = 6


SILENT = (
    "The robot has gone silent, as it does after a reflex, a user stop or a lost connection. "
    "Find what it met, release the user stop, and check its cable and Desk."
)
FAULTS: dict[int, str] = {
    Mode.OTHER: "The robot is not ready. In Desk, unlock its joints and activate FCI.",
    Mode.IDLE: "The arm's controller is not active.",
    Mode.GUIDING: "The arm is being guided by hand. Let go of it, and choose Execution in Desk.",
    Mode.REFLEX: "The robot has stopped by reflex. Find what it met, and check tool.mass.",
    Mode.USER_STOPPED: "The robot's user stop is pressed. Make the cell safe, and release it.",
    Mode.RECOVERING: "The robot is recovering from an error. Wait a moment.",
}


class FrankaStatus(NamedTuple):
    stamp: float
    mode: int
    errors: tuple[str, ...]
    hand_mass: float
    """The end effector's, as set in Desk."""
    total_mass: float
    hand_centre: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Of the end effector's mass, in the flange's frame."""


class FrankaPort(Protocol):
    """Each call raises `Failure` if the driver refuses or does not answer."""

    def status(self) -> FrankaStatus | None:
        """The latest, however old."""

    def force(self) -> ForceSample:
        """What the robot exerts on its surroundings."""

    def clear_errors(self) -> None: ...

    def activate_hardware(self) -> None: ...

    def activate_controllers(self) -> None:
        """The broadcasters and the arm's controller."""

    def deactivate_arm_controller(self) -> None: ...

    def set_load(self, mass: float, centre: Sequence[float], inertia: Floats) -> None: ...


class FrankaArm:
    """Implements `Robot`."""

    accuracy: Floats | float = ACCURACY

    def __init__(self, tool: ToolConfig, port: FrankaPort, clock: Clock) -> None:
        self._tool, self._port, self._clock = tool, port, clock

    def check(self) -> None:
        status = self._status()
        if status is None:
            last = self._port.status()
            # Its last words, if it had any, say more than the silence.
            status = last if last and last.mode in (Mode.REFLEX, Mode.USER_STOPPED) else None
        if status is None:
            raise Failure(Code.ARM_FAULT, SILENT)
        if status.mode != Mode.MOVE:
            errors = f" It reports {', '.join(status.errors)}." if status.errors else ""
            raise Failure(Code.ARM_FAULT, FAULTS.get(status.mode, FAULTS[Mode.OTHER]) + errors)

    def scaling(self) -> float:
        return 1.0

    def force(self) -> ForceSample:
        return reaction(self._port.force())

    def secure(self) -> None:
        """The driver has deactivated the controller itself, and nothing but a reset undoes that."""

    def set_payload(self) -> None:
        payload, status = self._tool.payload, self._port.status()
        if payload is None or status is None or abs(status.total_mass - payload[0]) <= SAME_MASS:
            return
        mass, centre = payload
        # The robot adds the load to its end effector.
        load = mass - status.hand_mass
        if load < -SAME_MASS:
            raise Failure(
                Code.ARM_FAULT,
                f"Desk gives the end effector {status.hand_mass:.2f} kg, but tool.mass is only "
                f"{mass:g} kg. Correct one of them.",
            )
        load, squares = max(load, 0.0), np.square(self._tool.body)
        if load > SAME_MASS:
            moment = mass * np.array(centre) - status.hand_mass * np.array(status.hand_centre)
            centre = tuple((moment / load).tolist())
        # It takes a load only while nothing controls it, and holds its position meanwhile.
        self._port.deactivate_arm_controller()
        try:
            patiently(self._check_idle, self._clock, CONTROLLER_START)
            self._port.set_load(load, centre, np.diag(load / 12 * (squares.sum() - squares)))
        finally:
            self._port.activate_controllers()
        patiently(self.check, self._clock, CONTROLLER_START)

    def recover(self, checkpoint: Callable[[], None]) -> None:
        status = self._status()
        if status and status.mode in (Mode.USER_STOPPED, Mode.GUIDING):
            self.check()
        if status is None or status.mode != Mode.MOVE:
            port = self._port
            try:
                for step in (port.clear_errors, port.activate_hardware, port.activate_controllers):
                    checkpoint()
                    step()
            except Failure as refusal:
                raise Failure(
                    Code.ARM_FAULT,
                    f"The robot did not recover. {refusal} Release the user stop, and check in "
                    "Desk that the joints are unlocked and FCI is active.",
                ) from refusal
            patiently(self.check, self._clock, CONTROLLER_START)
        checkpoint()
        self.set_payload()

    def _status(self) -> FrankaStatus | None:
        before = self._clock.now()
        status = self._port.status()
        return status if status and is_fresh(status.stamp, before, self._clock.now()) else None

    def _check_idle(self) -> None:
        status = self._status()
        if status is None or status.mode != Mode.IDLE:
            raise Failure(Code.ARM_FAULT, "The robot stays busy, so its load cannot be set.")


def reaction(sample: ForceSample) -> ForceSample:
    """Franka gives the force that the tool exerts, and UR the force on the tool."""
    return ForceSample(sample.stamp, -sample.forces)
