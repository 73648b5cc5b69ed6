"""What is asked of the arm, and what is sent to its controller."""

from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats, Mask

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
    probe: float = 0.0
    """The last so much of the approach is slow, and ends early where the tool meets something."""
    pace: float = 1.0
    """The most that it may use of the arm's limits, as a share. The cell's speed may be less."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Samples of the arm's joints; times in seconds from the start."""

    times: Floats
    positions: Floats
    velocities: Floats
    accelerations: Floats

    def paced(self, share: float) -> "Trajectory":
        """The same path at this share of the speed."""
        return Trajectory(
            self.times / share,
            self.positions,
            self.velocities * share,
            self.accelerations * share**2,
        )

    def part(self, which: Mask | slice, origin: float = 0.0) -> "Trajectory":
        """Some of the samples, timed from `origin`."""
        return Trajectory(
            self.times[which] - origin,
            self.positions[which],
            self.velocities[which],
            self.accelerations[which],
        )

    def then(self, other: "Trajectory", start: float) -> "Trajectory":
        return Trajectory(
            np.concatenate([self.times, start + other.times]),
            np.concatenate([self.positions, other.positions]),
            np.concatenate([self.velocities, other.velocities]),
            np.concatenate([self.accelerations, other.accelerations]),
        )


@dataclass(frozen=True, eq=False)
class JointSample:
    stamp: float
    positions: Floats
    velocities: Floats


@dataclass(frozen=True, eq=False)
class ForceSample:
    stamp: float
    """Of the last reading."""
    forces: Floats
    """The last few readings (n, 3), in newtons and in a frame whose z is the flange's."""
