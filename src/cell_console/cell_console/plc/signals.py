"""What passes between the PLC and the cell, and where it lies in the registers."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

WORD = 16
"""Bits in a register. Coil `WORD * register + bit` is that same bit."""

CONTROL, JOB, PLC_HEARTBEAT = INPUTS = range(3)
OUTPUTS = range(10, 15)

START, RESET, TRAY_PRESENT, FRESH_TRAY = "start", "reset", "tray present", "fresh tray"
CONTROL_BITS = (START, RESET, TRAY_PRESENT, FRESH_TRAY)


class Fault(IntEnum):
    """The handshake's own. Below 100, the fault register holds a `Code`."""

    NO_HEARTBEAT = 100
    HEARTBEAT_LOST = 101
    TRAY_LOST = 102
    CELL_SILENT = 103


@dataclass(frozen=True)
class Inputs:
    """What one request wrote. It says nothing of the other signals."""

    bits: dict[str, bool]
    job: int | None = None
    heartbeat: int | None = None


@dataclass(frozen=True)
class Outputs:
    ready: bool
    busy: bool
    done: bool
    arm_clear: bool
    refused: bool
    tray_emptied: bool
    simulated: bool
    fault: int
    placed: int
    remaining: int
    heartbeat: int


def decode(registers: Sequence[int], written: range) -> Inputs:
    """From the registers after a request, and the coil addresses that it covered."""

    def word(register: int) -> int | None:
        covered = written[0] // WORD <= register <= written[-1] // WORD
        return registers[register] if covered else None

    bits = {
        name: bool(registers[CONTROL] >> bit & 1)
        for bit, name in enumerate(CONTROL_BITS)
        if WORD * CONTROL + bit in written
    }
    return Inputs(bits, word(JOB), word(PLC_HEARTBEAT))


def encode(outputs: Outputs) -> list[int]:
    """The registers at `OUTPUTS`."""
    bits = (
        outputs.ready,
        outputs.busy,
        outputs.done,
        bool(outputs.fault),
        outputs.arm_clear,
        outputs.refused,
        outputs.tray_emptied,
        outputs.simulated,
    )
    status = sum(value << bit for bit, value in enumerate(bits))
    # Many PLCs read a register as a signed number.
    heartbeat = outputs.heartbeat % 2 ** (WORD - 1)
    return [status, int(outputs.fault), outputs.placed, outputs.remaining, heartbeat]
