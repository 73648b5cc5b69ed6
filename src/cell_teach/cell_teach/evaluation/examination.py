"""Running a bundle's networks over images, of which only a few are in memory at once."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_detection.detector import Detector
from cell_teach.evaluation.angles import AngleJudge, Reading
from cell_teach.evaluation.boxes import Boxes
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.precision import Scores, score
from cell_teach.labels.model import Photo, Sample
from cell_teach.queues import in_order

# Low enough for the curves to reach nearly all the recall that the detector has.
MIN_SCORE = 0.001
# Each may hold several copies of a large photo.
MAX_WORKERS = 8


@dataclass(frozen=True, eq=False)
class Examination:
    images: list[Boxes]
    """Their classes are the bundle's parts, none merged."""
    readings: list[Reading]
    presences: list[tuple[Floats, Floats]] = field(default_factory=list)
    """For each image, the boxes before they were named, and how surely each holds any object."""

    def boxes(self, classes: Classes) -> list[Boxes]:
        if len(classes.names) == len(classes.of_parts):
            return self.images
        return [image.relabelled(classes.of_parts) for image in self.images]

    def scores(self, classes: Classes) -> Scores:
        return score(self.boxes(classes), len(classes.names))


def examine(bundle: Bundle, sources: Iterable[Photo | Sample]) -> Examination:
    """The detector runs just as it does for `cell detect` and in a cell.

    To compare two bundles, compare `examine(bundle, photos).scores(classes).map50`.
    """
    # An image on each core gets through more than all cores on one image.
    detector, judge = Detector(bundle, MIN_SCORE, threads=1), AngleJudge(bundle, threads=1)
    parts = Classes(bundle.parts)

    def look(source: Photo | Sample) -> tuple[Boxes, list[Reading], tuple[Floats, Floats]]:
        sample = source.read() if isinstance(source, Photo) else source
        boxes, presences, scores = detector.find(sample.image)
        found = detector.name(sample.image, boxes, presences, scores)
        return Boxes.of(sample.annotations, found, parts), judge.judge(sample), (boxes, presences)

    examination = Examination([], [])
    workers = min(len(os.sched_getaffinity(0)), MAX_WORKERS)
    with ThreadPoolExecutor(workers) as pool:
        for boxes, readings, presences in in_order(pool, look, sources, ahead=2 * workers):
            examination.images.append(boxes)
            examination.readings.extend(readings)
            examination.presences.append(presences)
    return examination
