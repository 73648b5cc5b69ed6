"""The seams at which the same logic runs over ROS or in one process.

Every call has a deadline, and raises `Failure` where it cannot do what was asked.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Protocol

from cell_core.arrays import Floats
from cell_core.moves import JointSample, Move, Trajectory
from cell_core.sightings import Sighting


class Clock(Protocol):
    def now(self) -> float:
        """Seconds, on the clock that stamps images and joint states."""

    def sleep(self, seconds: float) -> None: ...


class Perception(Protocol):
    def locate(self, after: float) -> Sighting:
        """What the first frame taken after that time shows."""


class Arm(Protocol):
    def joints(self) -> Floats:
        """Measured positions. Fails while a fault is latched."""

    def check(self, moves: Sequence[Move]) -> None:
        """Without moving, fail as UNREACHABLE or BLOCKED unless the moves can follow each other."""

    def move(self, move: Move) -> None:
        """Returns once the arm has settled at the goal."""


class Gripper(Protocol):
    def gap(self) -> float:
        """Measured, m."""

    def grip(self, gap: float) -> float:
        """Drive the fingers towards a gap, and return the gap at which they settle."""


class Progress(Enum):
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()


class Controller(Protocol):
    """A joint trajectory controller."""

    def sample(self) -> JointSample:
        """The latest joint state, however old."""

    def follow(self, trajectory: Trajectory) -> None:
        """Replace the running trajectory. Returns once the new one is accepted."""

    def progress(self) -> Progress:
        """Of the latest trajectory."""

    def cancel(self) -> None:
        """Hold the measured position at once, with no ramp."""


class Fingers(Protocol):
    """A gripper's driver. Its own verdict on a grip is not to be trusted, so none is passed on."""

    def sample(self) -> tuple[float, float]:
        """The latest stamp and gap, however old."""

    def command(self, gap: float, force: float) -> None:
        """Returns once the command is accepted."""
