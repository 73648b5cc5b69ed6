"""Motion that a policy decides piece by piece, while the arm moves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cell_core.arrays import Floats
from cell_core.moves import Block


@dataclass(frozen=True, eq=False)
class Stream:
    """What holds for one whole run."""

    speed: float
    turn_speed: float
    """The tool's highest, m/s and rad/s."""
    seen: tuple[Block, ...] = ()
    held: Block | None = None
    contacts: tuple[str, ...] = ()
    """As in a `Move`, but contacts are permitted all the way."""
    probing: bool = False
    """Whether a light touch ends the run."""


@dataclass(frozen=True, eq=False)
class Segment:
    number: int
    """From 0, with none left out."""
    poses: Floats
    """Of the tool in the world (n, 4, 4), onwards from where the last segment ended."""
    last: bool = False


@dataclass(frozen=True)
class Headway:
    segments: int = 0
    """That motion has taken."""
    seconds_left: float = 0.0
    """Until the arm must begin to brake for the last pose, at the cell's full speed."""


Source = Callable[[Headway], Sequence[Segment]]
"""Asked often. Gives whatever segments are new, and must not wait for one."""


@dataclass(frozen=True, eq=False)
class PolicyRun:
    """The insertion of a held part, from wherever on its way in it is."""

    slot: str
    seated: Floats
    """The tool's pose once the part is exactly in its seat."""
    seen: tuple[Block, ...] = ()
    held: Block | None = None
    contacts: tuple[str, ...] = ()
    backwards: bool = False
    """Take it back out to the start."""


@dataclass(frozen=True, eq=False)
class PickRun:
    """The reach for a part by its policy, or else its carry to above its seat."""

    part: str
    grasp: Floats
    seated: Floats
    """The tool's poses at the part as it was perceived, and with the part in its seat."""
    held: Block
    """The part's box, in the frame of `grasp`."""
    seen: tuple[Block, ...] = ()
    carry: bool = False
