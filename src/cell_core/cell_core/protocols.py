"""The seams at which the same logic runs over ROS or in one process.

Every call has a deadline, and raises `Failure` where it cannot do what was asked.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Protocol

from cell_core.arrays import Floats
from cell_core.moves import ForceSample, JointSample, Move, Trajectory
from cell_core.sightings import Sighting
from cell_core.streams import PickRun, PolicyRun, Source, Stream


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

    def move(self, move: Move) -> bool:
        """Returns once the arm has settled: at the goal, or, with True, where its probe touched."""


class Streamer(Protocol):
    def joints(self) -> Floats:
        """As `Arm.joints`."""

    def stream(self, stream: Stream, source: Source) -> bool:
        """Returns once the arm has settled: after the last segment, or, with True, at a touch."""


class Policies(Protocol):
    def run(self, run: PolicyRun | PickRun) -> None:
        """An insertion fails as NOT_SEATED where the part met something, and is still there."""


class Gripper(Protocol):
    def gap(self) -> float:
        """Measured, m. NaN where the gripper cannot tell."""

    def grip(self, gap: float, width: float = 0.0, force: float = 0.0) -> float:
        """Drive the fingers towards a gap, and return the gap at which they settle, or NaN.

        `width` is of the part that is expected to stop them. A `force` of 0 is the tool's.
        """


class StreamingArm(Arm, Streamer, Gripper, Protocol):
    """All that the motion node offers."""


class Progress(Enum):
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()


class Controller(Protocol):
    """A joint trajectory controller."""

    def sample(self) -> JointSample:
        """The latest joint state, however old."""

    def follow(self, trajectory: Trajectory, start: float = 0.0) -> None:
        """Replace the running trajectory. Returns once the new one is accepted.

        Its times count from `start` on the joint states' clock, or from its arrival if that is 0.
        """

    def progress(self) -> Progress:
        """Of the latest trajectory."""

    def report(self) -> tuple[float, float] | None:
        """A recent stamp, and how far into the latest trajectory the controller then was."""

    def cancel(self) -> None:
        """Ramp each joint down from its measured state, with no regard for the path."""


class Robot(Protocol):
    """What a maker's driver adds to the trajectory controller."""

    accuracy: Floats | float
    """How close to its command each joint comes at rest, rad."""

    def check(self) -> None:
        """Fail, with what the operator must do, unless the arm can follow commands. Quick."""

    def scaling(self) -> float:
        """The share of real time at which the controller's clock runs."""

    def force(self) -> ForceSample | None:
        """On the tool from outside, with an unknown offset, however old. None with no sensor."""

    def secure(self) -> None:
        """After `check` has failed: keep the robot from resuming of its own accord."""

    def set_payload(self) -> None:
        """Tell the robot what it carries."""

    def recover(self, checkpoint: Callable[[], None]) -> None:
        """Bring the arm back under control where it stands, or fail with what must come first.

        Calls `checkpoint` before each step. It raises once a stop has overruled the recovery.
        """


class Fingers(Protocol):
    """A gripper's driver. Its own verdict on a grip is not to be trusted, so none is passed on."""

    def sample(self) -> tuple[float, float]:
        """The latest stamp and gap, however old. The gap is NaN where the gripper cannot tell."""

    def command(self, gap: float, width: float, force: float) -> None:
        """As `Gripper.grip`, but the force is never 0. Returns once the command is accepted."""

    def busy(self) -> bool:
        """Whether the command is known to be unfinished, however steady the gap looks."""
