"""What each stage of perception hands to the next."""

from dataclasses import dataclass

from cell_core.arrays import Floats

UNKNOWN = ""
"""The name given to an object that is none of the taught parts."""


@dataclass(frozen=True, eq=False)
class Detection:
    part: str
    score: float
    box: Floats
    """Left, top, right and bottom, in pixels."""

    @property
    def corner_box(self) -> Floats:
        """Counted from the image's corner as label files do, not from its first pixel's centre."""
        return self.box + 0.5


def as_bbox(corner_box: Floats) -> list[float]:
    """x, y, width and height, to a tenth of a pixel."""
    left, top, right, bottom = corner_box.tolist()
    return [round(value, 1) for value in (left, top, right - left, bottom - top)]


@dataclass(frozen=True)
class Guess:
    """One reading of a detection."""

    part: str
    resting_pose: int
    angle: float
    """Direction of the resting frame's x axis in the image, from image x towards image y."""
    probability: float


@dataclass(frozen=True)
class Orientation:
    detection: Detection
    guesses: tuple[Guess, ...]
    """Likeliest first; empty for an object that is no taught part."""


@dataclass(frozen=True, eq=False)
class Placement:
    """A part on the table."""

    part: str
    resting_pose: int
    world_from_rest: Floats
    score: float
    """0 to 1: the share of the model's edges found, or in real-time mode the network's belief."""
    ambiguous: bool = False
    """Another part, resting pose or yaw fits about as well from this side."""


@dataclass(frozen=True, eq=False)
class Stranger:
    """Something on the table that must not be picked, and must not be hit."""

    footprint: Floats
    """Convex outline in the world, (n, 2)."""
    resembles: str = UNKNOWN
    """The part that it was taken for until matching refused it."""
    height: float = 0.0
    """Of its top above the table, where depth has measured it; otherwise 0."""
    stacked: bool = False
    """A taught part that does not lie on the table itself, or has something on top."""


@dataclass(frozen=True)
class Sighting:
    """Everything in one frame."""

    stamp: float
    parts: tuple[Placement, ...]
    strangers: tuple[Stranger, ...]
