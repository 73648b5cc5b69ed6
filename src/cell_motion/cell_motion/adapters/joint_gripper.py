"""A gripper that is one joint of ros2_control: a finger that slides, or a Robotiq's knuckle."""

import math
from typing import Protocol

from cell_core.config import ToolConfig
from cell_core.errors import Code, Failure


class JointPort(Protocol):
    def position(self) -> tuple[float, float]:
        """The latest stamp and position, in the joint's own unit."""

    def send(self, position: float, effort: float, velocity: float) -> None:
        """Returns once the goal is accepted."""


class JointGripper:
    """Implements `Fingers`."""

    def __init__(self, tool: ToolConfig, port: JointPort) -> None:
        self._tool, self._linkage, self._port = tool, tool.linkage, port

    def sample(self) -> tuple[float, float]:
        stamp, position = self._port.position()
        if not math.isfinite(position):
            raise Failure(
                Code.GRIPPER_FAULT, "The gripper's position is not a number. Is it activated?"
            )
        return stamp, self._linkage.gap(position) if self._linkage else 2 * position

    def command(self, gap: float, width: float, force: float) -> None:
        speed = self._tool.speed
        if self._linkage:
            # Robotiq's driver takes newtons and the gap's speed, though its joint is an angle.
            self._port.send(self._linkage.angle(gap), force, speed)
        else:
            self._port.send(gap / 2, force, speed / 2)

    def busy(self) -> bool:
        """The controller's goal ends too early or too late to tell."""
        return False
