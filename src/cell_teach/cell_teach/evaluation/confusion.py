"""The generalised confusion matrix (Horváth 2024, 3.5), and the errors that it counts."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cell_core.arrays import Floats, Ints
from cell_teach.evaluation.boxes import Boxes
from cell_teach.evaluation.precision import MIN_OVERLAPS

NOTHING = -1
"""In place of a class. As an index it is the matrix's last row or column."""
# Two classes look alike if so many of one's objects, and this share of them, get the other's name.
MIN_MIX_UPS = 2
MIX_UP_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Pairing:
    """A found box and the object under it. Either may be missing."""

    true_class: int
    found_class: int
    box: Floats
    """The found one, or else the true one."""
    score: float
    """Of the found box; for a missed object, of the best box on it below the threshold, or 0."""
    repeated: bool = False
    """A stronger box has already found this object."""

    @property
    def kind(self) -> Literal["right", "missed", "false", "confused", "repeated"]:
        if self.found_class == NOTHING:
            return "missed"
        if self.true_class == NOTHING:
            return "false"
        if self.true_class != self.found_class:
            return "confused"
        return "repeated" if self.repeated else "right"

    @property
    def severity(self) -> float:
        """How sure the detector was of something wrong, from 0 to 1."""
        return {"right": 0, "missed": 1 - self.score}.get(self.kind, self.score)


def pair(image: Boxes, threshold: float) -> Iterator[Pairing]:
    """Each box goes to the object that it overlaps most, whatever the class or other boxes."""
    true, overlaps = image.true, image.overlaps()
    touching = overlaps >= MIN_OVERLAPS[0]
    seen: set[int] = set()
    named: set[int] = set()
    for row, (box, found_class, score) in enumerate(image.above(threshold).found):
        offers = overlaps[row] * (touching[row] & ~true["crowd"])
        if offers.any():
            column = int(offers.argmax())
            true_class = int(true["class"][column])
            yield Pairing(true_class, int(found_class), box, float(score), column in named)
            seen.add(column)
            if true_class == found_class:
                named.add(column)
        elif not touching[row].any():
            yield Pairing(NOTHING, int(found_class), box, float(score))
    scores = image.found["score"]
    for column, (box, true_class, crowd) in enumerate(true):
        if not crowd and column not in seen:
            nearest = scores[touching[:, column] & (scores < threshold)].max(initial=0)
            yield Pairing(int(true_class), NOTHING, box, float(nearest))


def confusion_matrix(images: Iterable[Boxes], class_count: int, threshold: float) -> Ints:
    """True classes down and found ones across; false boxes last down, missed ones last across."""
    matrix = np.zeros((class_count + 1, class_count + 1), int)
    for image in images:
        for each in pair(image, threshold):
            matrix[each.true_class, each.found_class] += 1
    return matrix


def look_alikes(matrix: Ints) -> list[int]:
    """The classes that are often taken for another, or that another is often taken for."""
    among_parts = matrix[:-1, :-1]
    mixed_up = among_parts - np.diag(among_parts.diagonal())
    often = mixed_up >= np.maximum(MIN_MIX_UPS, MIX_UP_SHARE * matrix[:-1].sum(1, keepdims=True))
    return np.flatnonzero(often.any(0) | often.any(1)).tolist()


def worst_images(images: Sequence[Boxes], threshold: float, count: int) -> list[int]:
    """The indices of those with errors, by the sum of their severities."""
    severities = [sum(each.severity for each in pair(image, threshold)) for image in images]
    worst = heapq.nlargest(count, range(len(images)), severities.__getitem__)
    return [index for index in worst if severities[index] > 0]
