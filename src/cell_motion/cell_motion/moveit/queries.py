"""What the planner and MoveIt's process tell each other, as one line of JSON each way.

Only plain Python values cross: moveit_py's binaries crash on the arrays of NumPy 2.
"""

from typing import Any, TypedDict

GROUP = "arm"
PIPELINE = "ompl"
PLANNER = "chosen"

Posture = list[float]
"""In the order of `Setup`'s joints."""


class Setup(TypedDict):
    """The first line that the process reads. It answers null once it is ready."""

    parameters: dict[str, Any]
    joints: list[str]
    links: list[str]
    """Those that have a shape."""
    tool: str


class Box(TypedDict):
    xyz: list[float]
    xyzw: list[float]
    size: list[float]


class Attached(TypedDict):
    boxes: list[Box]
    """In the tool's frame."""
    touch_links: list[str]


class World(TypedDict):
    """A whole planning scene. Each query brings its own, so a restart loses nothing."""

    objects: dict[str, Box]
    attached: dict[str, Attached]
    """To the tool: the fingers at their gap, and the held part."""
    allowed: list[tuple[str, str]]
    """Pairs that may touch."""


class Search(TypedDict):
    start: Posture
    goal: Posture
    lower: Posture
    upper: Posture
    workspace: Box
    """The tool stays inside it."""
    seconds: float
