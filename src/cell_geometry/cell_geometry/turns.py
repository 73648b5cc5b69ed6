"""Turning a part over, by setting it down in another resting pose."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from cell_core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Turn:
    """One grasp that lifts a part from one resting pose and sets it down in another.

    The fingers are clear of the part if they come and go along the tool's own axis.
    """

    source: int
    destination: int
    source_from_tool: Floats
    destination_from_tool: Floats
    """The tool's pose in each resting frame. Its x is level in both."""
    width: float
    opening: float
    quality: float
    """These three are as for a `Grasp`."""


def regrasps_needed(turns: Iterable[Turn], ready: Collection[int]) -> dict[int, int]:
    """The least number of turns to a ready pose, for each resting pose that can get to one."""
    steps = {(turn.source, turn.destination) for turn in turns}
    needed: dict[int, int] = {}
    reached, count = set(ready), 0
    while reached:
        needed |= dict.fromkeys(sorted(reached), count)
        reached = {source for source, end in steps if end in reached} - needed.keys()
        count += 1
    return needed
