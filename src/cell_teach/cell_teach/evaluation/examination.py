"""Running a bundle's networks over images, of which only a few are in memory at once."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from cell_core.bundle import Bundle
from cell_detection.detector import Detector
from cell_teach.evaluation.angles import AngleJudge, Angles
from cell_teach.evaluation.boxes import Boxes
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.precision import Scores, score
from cell_teach.labels.model import Photo, Sample

# Low enough for the curves to reach nearly all the recall that the detector has.
MIN_SCORE = 0.001
# A phone's photo takes many times longer to decode than to search.
READ_AHEAD = 3


@dataclass(frozen=True, eq=False)
class Examination:
    images: list[Boxes]
    """Their classes are the bundle's parts, none merged."""
    angles: Angles

    def boxes(self, classes: Classes) -> list[Boxes]:
        return [image.relabelled(classes.of_parts) for image in self.images]

    def scores(self, classes: Classes) -> Scores:
        return score(self.boxes(classes), len(classes.names))


def examine(bundle: Bundle, samples: Iterable[Sample]) -> Examination:
    """The detector runs just as it does for `cell detect` and in a cell."""
    parts = Classes(bundle.parts)
    detector, judge = Detector(bundle, MIN_SCORE), AngleJudge(bundle, parts)
    images = []
    for sample in samples:
        images.append(Boxes.of(sample.annotations, detector.detect(sample.image), parts))
        judge.judge(sample)
    return Examination(images, judge.angles)


def read_samples(photos: Iterable[Photo]) -> Iterator[Sample]:
    """In their order. The next few are decoded meanwhile."""
    with ThreadPoolExecutor(READ_AHEAD) as pool:
        waiting: deque[Future[Sample]] = deque()
        for photo in photos:
            waiting.append(pool.submit(photo.read))
            if len(waiting) > READ_AHEAD:
                yield waiting.popleft().result()
        for job in waiting:
            yield job.result()
