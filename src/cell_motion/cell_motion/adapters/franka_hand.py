"""The Franka Hand, through franka_gripper's `grasp` and `move` actions.

`move` goes to a gap with no force. `grasp` closes until it meets something, and counts as a grip
only if that is as wide as it was told.
"""

import math
from typing import Protocol

from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_motion.adapters.plain import closes

MARGIN = 0.001
"""Beyond the cell's own tolerance, so that the hand gives up no grip that the cell accepts."""


class HandPort(Protocol):
    def position(self) -> tuple[float, float]:
        """The latest stamp, and half the gap."""

    def grasp(self, width: float, epsilon: float, speed: float, force: float) -> None: ...

    def move(self, width: float, speed: float) -> None: ...

    def outcome(self) -> str | None:
        """None while the last goal runs. Then its error, which a mere miss leaves empty."""


class FrankaHand:
    """Implements `Fingers`."""

    def __init__(self, config: CellConfig, port: HandPort) -> None:
        self._tool, self._port = config.tool, port
        self._epsilon = config.grasping.width_tolerance + MARGIN

    def sample(self) -> tuple[float, float]:
        stamp, half = self._port.position()
        if not math.isfinite(half):
            raise Failure(Code.GRIPPER_FAULT, "The hand's width is not a number. Home it in Desk.")
        return stamp, 2 * half

    def command(self, gap: float, width: float, force: float) -> None:
        tool = self._tool
        if closes(gap, width):
            # With no width to expect, whatever the fingers meet is to be held.
            self._port.grasp(width, self._epsilon if width else tool.stroke, tool.speed, force)
        else:
            self._port.move(gap, tool.speed)

    def busy(self) -> bool:
        """The driver repeats its last width while the hand starts, and if it has lost the hand."""
        error = self._port.outcome()
        if error:
            raise Failure(
                Code.GRIPPER_FAULT,
                f"The Franka Hand reports '{error}'. Check its cable, and home it in Desk.",
            )
        return error is None
