"""Precision, recall and their averages, by COCO's rules for boxes of all sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cell_core.arrays import Floats, Ints
from cell_teach.evaluation.boxes import Boxes

MIN_OVERLAPS = np.linspace(0.5, 0.95, 10)
STEPS = np.linspace(0, 1, 101)
"""The recalls over which precision is averaged, and the thresholds at which F1 is plotted."""
MAX_FOUND = 100
"""Of one class in one image. Weaker boxes are not judged."""
WRONG, RIGHT, NOT_JUDGED = range(3)


@dataclass(frozen=True)
class OperatingPoint:
    """What the boxes that reach a threshold achieve, at an IoU of 0.5."""

    threshold: float
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False)
class Ranking:
    """The found boxes of one class or of all, over all images, strongest first."""

    scores: Floats
    verdicts: Ints
    """(boxes, MIN_OVERLAPS): WRONG, RIGHT or NOT_JUDGED."""
    objects: int
    """How many there were to find."""

    def precision_curve(self, level: int = 0) -> Floats:
        """The best precision at or beyond each recall in STEPS, for MIN_OVERLAPS[level]."""
        right, judged = self._running_counts(level)
        precision = np.append(right / np.maximum(judged, 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        curve: Floats = envelope[np.searchsorted(right / self.objects, STEPS)]
        return curve

    def average_precisions(self) -> Floats:
        """For each of MIN_OVERLAPS."""
        return np.array([self.precision_curve(level).mean() for level in range(len(MIN_OVERLAPS))])

    def f1_curve(self) -> Floats:
        """At each threshold in STEPS."""
        curve: Floats = self._rates(STEPS)[2]
        return curve

    def at(self, threshold: float) -> OperatingPoint:
        return OperatingPoint(threshold, *self._rates(np.array([threshold]))[:, 0].tolist())

    def best(self) -> OperatingPoint | None:
        """The highest threshold with the highest F1. None if no box is right."""
        candidates = self.scores[self.verdicts[:, 0] == RIGHT]
        if not len(candidates):
            return None
        return self.at(float(candidates[self._rates(candidates)[2].argmax()]))

    def keeping(self, recall: float) -> OperatingPoint | None:
        """The highest threshold that keeps this recall, if any does."""
        enough = np.flatnonzero(self._running_counts(0)[0] / self.objects >= recall)
        return self.at(float(self.scores[enough[0]])) if len(enough) else None

    def _running_counts(self, level: int) -> tuple[Ints, Ints]:
        verdicts = self.verdicts[:, level]
        return np.cumsum(verdicts == RIGHT), np.cumsum(verdicts != NOT_JUDGED)

    def _rates(self, thresholds: Floats) -> Floats:
        """Rows of precision, recall and F1."""
        kept = np.searchsorted(-self.scores, -thresholds, side="right")
        right, judged = (np.append(0, counts)[kept] for counts in self._running_counts(0))
        divisors = [judged, np.full_like(judged, self.objects), (judged + self.objects) / 2]
        rates: Floats = right / np.maximum(divisors, 0.5)
        return rates


@dataclass(frozen=True, eq=False)
class Scores:
    classes: list[Ranking]
    pooled: Ranking

    @property
    def map50(self) -> float:
        return float(self._averages[:, 0].mean())

    @property
    def map50_95(self) -> float:
        return float(self._averages.mean())

    @cached_property
    def _averages(self) -> Floats:
        """A class with no objects is left out of the means. Some class must have one."""
        return np.array([each.average_precisions() for each in self.classes if each.objects])


def score(images: Sequence[Boxes], class_count: int) -> Scores:
    """Of equal scores, the earlier image's comes first."""
    scores = np.concatenate([image.found["score"] for image in images])
    order = np.argsort(-scores, kind="stable")
    scores = scores[order]
    classes = np.concatenate([image.found["class"] for image in images])[order]
    verdicts = np.concatenate([_judge(image) for image in images])[order]
    true = np.concatenate([image.true for image in images])
    objects = np.bincount(true["class"][~true["crowd"]], minlength=class_count)
    rankings = [
        Ranking(scores[classes == index], verdicts[classes == index], int(count))
        for index, count in enumerate(objects)
    ]
    return Scores(rankings, Ranking(scores, verdicts, int(objects.sum())))


def _judge(image: Boxes) -> Ints:
    """Strongest first, each box takes the free object of its class that it overlaps most."""
    found, crowd = image.found, image.true["crowd"]
    overlaps = image.overlaps() * (found["class"][:, None] == image.true["class"])
    in_crowd = overlaps[:, crowd].max(1, initial=0)[:, None] >= MIN_OVERLAPS
    verdicts = np.where(in_crowd, NOT_JUDGED, WRONG).astype(np.int8)

    # Reversed, because pycocotools gives a tie to the later object and argmax to the earlier.
    overlaps = overlaps[:, ~crowd][:, ::-1]
    for index in np.flatnonzero(np.bincount(found["class"]) > MAX_FOUND):
        surplus = np.flatnonzero(found["class"] == index)[MAX_FOUND:]
        overlaps[surplus], verdicts[surplus] = 0, NOT_JUDGED
    free = np.ones((len(MIN_OVERLAPS), overlaps.shape[1]), bool)
    for row in np.flatnonzero((overlaps >= MIN_OVERLAPS[0]).any(1)):
        offers = overlaps[row] * free
        levels = np.flatnonzero(offers.max(1) >= MIN_OVERLAPS)
        free[levels, offers[levels].argmax(1)] = False
        verdicts[row, levels] = RIGHT
    return np.asarray(verdicts)
