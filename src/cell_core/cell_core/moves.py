"""What is asked of the arm, and what is sent to its controller."""

from dataclasses import dataclass

from cell_core.arrays import Floats

TABLE = "table"
"""The table's name in a move's contacts. Targets and obstacles go by their configured names."""


@dataclass(frozen=True, eq=False)
class Block:
    """A box for collision checks, centred on its pose."""

    name: str
    pose: Floats
    size: Floats


@dataclass(frozen=True, eq=False)
class Move:
    """Straight back along the tool's axis, freely through space, then straight in to the goal."""

    goal: Floats
    """The tool's pose in the world (4 x 4), or joint positions."""
    retreat: float = 0.0
    """Length of the first straight section, m."""
    approach: float = 0.0
    """Length of the last straight section, m."""
    gap: float = 0.0
    """Between the fingers, m. Only `Arm.check` reads it: a real move uses the measured gap."""
    seen: tuple[Block, ...] = ()
    """Loose objects in the world, besides what the cell file describes."""
    held: Block | None = None
    """In the tool frame."""
    contacts: tuple[str, ...] = ()
    """What the fingers and the held part may touch, on the straight sections only."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Samples of the arm's joints; times in seconds from the start."""

    times: Floats
    positions: Floats
    velocities: Floats
    accelerations: Floats


@dataclass(frozen=True, eq=False)
class JointSample:
    stamp: float
    positions: Floats
    velocities: Floats
