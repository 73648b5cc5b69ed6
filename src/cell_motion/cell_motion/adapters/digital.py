"""A gripper that digital outputs open and close, and whose switches, if any, confirm a grip.

It measures no gap. Confirmed, a grip reads as the expected width; with no switch, as NaN.
"""

import math
from typing import NamedTuple, Protocol

from cell_core.config.tool import ToolConfig, Wiring
from cell_core.errors import Code, Failure
from cell_core.protocols import Clock
from cell_motion.adapters.plain import closes

VALVE_TIME = 0.1
"""Seconds before the fingers begin to move."""


class Pins(NamedTuple):
    stamp: float
    outputs: frozenset[int]
    """Those that are high."""
    inputs: frozenset[int]


class PinPort(Protocol):
    def pins(self) -> Pins:
        """The latest, however old."""

    def set_output(self, pin: int, high: bool) -> None: ...


class DigitalGripper:
    """Implements `Fingers`."""

    def __init__(self, tool: ToolConfig, wiring: Wiring, port: PinPort, clock: Clock) -> None:
        self._tool, self._wiring, self._port, self._clock = tool, wiring, port, clock
        self._closing, self._due = False, -math.inf
        self._held = tool.stroke
        """The gap on a part; the most that it can be, if no width was given."""

    def sample(self) -> tuple[float, float]:
        pins, wiring = self._port.pins(), self._wiring
        if wiring.opened_input in pins.inputs:
            gap = self._tool.stroke
        elif self._commands(pins, closing=False):
            gap = self._tool.stroke if wiring.opened_input is None else math.nan
        elif wiring.closed_input in pins.inputs:
            gap = 0.0
        elif wiring.gripped_input is not None:
            gap = self._held if wiring.gripped_input in pins.inputs else 0.0
        else:
            gap = math.nan if wiring.closed_input is None else self._held
        return pins.stamp, gap

    def command(self, gap: float, width: float, force: float) -> None:
        """The force is whatever the air gives."""
        self._closing = closes(gap, width)
        self._held = width or self._tool.stroke
        for pin, high in self._levels(self._closing):
            self._port.set_output(pin, high)
        self._due = self._clock.now() + VALVE_TIME + self._tool.stroke / self._tool.speed

    def busy(self) -> bool:
        """For a whole stroke: on the way, a switch for the part's width can be passed over."""
        pins, switch = self._port.pins(), self._wiring.opened_input
        if pins.stamp < self._due:
            return self._closing or switch not in pins.inputs
        if not self._commands(pins, self._closing):
            raise Failure(
                Code.GRIPPER_FAULT,
                "The gripper's outputs did not change. On the pendant, let the user control them.",
            )
        if switch is not None and (switch in pins.inputs) == self._closing:
            raise Failure(
                Code.GRIPPER_FAULT,
                f"By input {switch}, the fingers did not {'close' if self._closing else 'open'}. "
                "Check the gripper's air or power, its wiring, and tool.speed.",
            )
        return False

    def _levels(self, closing: bool) -> list[tuple[int, bool]]:
        """The low one first, so that a valve's two coils are never on together."""
        wiring = self._wiring
        levels = ((wiring.close_output, closing), (wiring.open_output, not closing))
        return sorted(((pin, high) for pin, high in levels if pin is not None), key=lambda x: x[1])

    def _commands(self, pins: Pins, closing: bool) -> bool:
        return all((pin in pins.outputs) == high for pin, high in self._levels(closing))
