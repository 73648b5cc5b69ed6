"""What one run of training is given, and how its time is shared among the networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cell_core.parts import Part
from cell_geometry.vantage import Vantage
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.recipe import Recipe

NetworkName = Literal["detector", "second_opinion", "orientation"]
Timetable = dict[NetworkName, float]
"""What one process trains, in turn, with each network's share of its time."""


@dataclass(frozen=True)
class Course:
    parts: Sequence[Part]
    vantage: Vantage
    """Of the cell's camera."""
    recipe: Recipe
    seed: int
    start: Path | None = None
    """A bundle whose detector is trained further. Its orientation network needs no lesson."""
    photos: Dataset | None = None
    """Real ones, to mix with the generated pictures."""

    @property
    def timetables(self) -> list[Timetable]:
        others: Timetable = {"second_opinion": 0.6} if self.recipe.detector == "large" else {}
        if not self.start:
            others["orientation"] = 0.4
        return [{"detector": 1}, *([others] if others else [])]
