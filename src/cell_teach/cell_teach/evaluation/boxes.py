"""What is kept of an image once the detector has seen it: the true boxes and the found ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats, Mask
from cell_core.sightings import UNKNOWN, Detection
from cell_teach.evaluation.classes import Classes
from cell_teach.labels.model import Annotation

Records = NDArray[Any]
# One array of records a side takes a tenth of the memory that an object for each box would.
TRUE = np.dtype([("box", float, 4), ("class", np.int16), ("crowd", bool)])
FOUND = np.dtype([("box", float, 4), ("class", np.int16), ("score", float)])


@dataclass(frozen=True, eq=False, slots=True)
class Boxes:
    """Each box is left, top, right and bottom, in pixels from the image's corner."""

    true: Records
    found: Records
    """Strongest first."""

    @staticmethod
    def of(
        annotations: Sequence[Annotation], detections: Sequence[Detection], classes: Classes
    ) -> "Boxes":
        """Objects that are no taught part are left out on both sides."""
        true = [
            (each.box, classes.index(part), each.crowd)
            for each in annotations
            if (part := classes.part(each.name))
        ]
        found = [
            (each.corner_box, classes.index(each.part), each.score)
            for each in detections
            if each.part != UNKNOWN
        ]
        return Boxes(np.array(true, TRUE), np.array(found, FOUND))

    def above(self, threshold: float) -> "Boxes":
        return Boxes(self.true, self.found[self.found["score"] >= threshold])

    def relabelled(self, new_classes: Sequence[int]) -> "Boxes":
        true, found = self.true.copy(), self.found.copy()
        for side in (true, found):
            side["class"] = np.take(new_classes, side["class"])
        return Boxes(true, found)

    def overlaps(self) -> Floats:
        """IoU, (found, true). Against a crowd it is the share of the found box that lies inside."""
        return overlaps(self.found["box"], self.true["box"], self.true["crowd"])


def overlaps(first: Floats, second: Floats, crowds: Mask | bool = False) -> Floats:
    """The IoU of each of the first boxes with each of the second."""
    first, second = first[:, None], second[None]
    starts = np.maximum(first[..., :2], second[..., :2])
    ends = np.minimum(first[..., 2:], second[..., 2:])
    shared = (ends - starts).clip(0).prod(-1)
    union = _area(first) + _area(second) - shared
    shares: Floats = shared / np.where(crowds, _area(first), union)
    return shares


def _area(boxes: Floats) -> Floats:
    area: Floats = (boxes[..., 2:] - boxes[..., :2]).prod(-1)
    return area
