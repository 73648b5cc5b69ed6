"""What one run of training is given, and how its time is shared among the networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cell_core.bundle import Bundle
from cell_core.parts import Part
from cell_geometry.vantage import Vantage
from cell_teach.adaptation.album import Album
from cell_teach.synthetic.chance import happens
from cell_teach.synthetic.recipe import Recipe

NetworkName = Literal["detector", "second_opinion", "orientation"]
Timetable = dict[NetworkName, float]
"""What one process trains, in turn, with each network's share of its time."""

# Of the pictures. In adapting, as many as are generated, as in the thesis. The photos seldom show
# a new part, so fewer go with one.
PHOTO_SHARE = 0.5
PHOTO_SHARE_WITH_NEW_PARTS = 0.25


@dataclass(frozen=True)
class Course:
    parts: Sequence[Part]
    vantage: Vantage
    """Of the cell's camera."""
    recipe: Recipe
    seed: int
    start: Bundle | None = None
    """Its networks are trained further. The orientation network needs that only for `new` parts."""
    photos: Album | None = None
    """Real ones, to mix with the generated pictures."""
    new: Sequence[str] = ()
    """The parts that `start` lacks, or has in another revision."""

    def is_photo(self, number: int) -> bool:
        """Whether this picture is made from a photo. The first never is."""
        share = PHOTO_SHARE_WITH_NEW_PARTS if self.new else PHOTO_SHARE
        rng = np.random.default_rng([number, self.seed, 1])
        return bool(self.photos) and number > 0 and happens(rng, share)

    @property
    def timetables(self) -> list[Timetable]:
        others: Timetable = {"second_opinion": 0.6} if self.recipe.detector == "large" else {}
        if self.new or not self.start:
            others["orientation"] = 0.4
        return [{"detector": 1}, *([others] if others else [])]
