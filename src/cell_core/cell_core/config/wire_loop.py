"""The rig of the wire-loop game."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from cell_core.config.space import Area
from cell_core.documents import FileName, Section


class WireLoopConfig(Section):
    policy: FileName = Field(min_length=1)
    region: Area
    """The wire lies within it, and the loop's centre never leaves it."""
    height: float
    """Of the wire's centre line: the game plane."""
    start: tuple[float, float, float]
    """The loop's x, y and heading, astride the wire."""
    goal: tuple[float, float]
    """A point on the wire."""
    speed: Annotated[float, Field(ge=0.001, le=0.5)] = 0.05
    lift: Annotated[float, Field(ge=0.025)] = 0.04
    """From the game plane up to the reset plane."""
    max_length: PositiveFloat = 3.0
    """A game that has not reached the goal after so long a path is given up."""
    experience: FileName = ""
    """A folder to record each game in."""

    @model_validator(mode="after")
    def _playable(self) -> Self:
        if not (self.region.contains(*self.start[:2]) and self.region.contains(*self.goal)):
            raise ValueError("start and goal must lie inside region")
        return self
