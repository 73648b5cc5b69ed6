"""The course of `cell evaluate`: check every label, then look at the pictures and the photos."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from cell.commands import progress
from cell_core.bundle import Bundle
from cell_core.config import PerceptionConfig
from cell_core.photos import check_photos
from cell_teach.evaluation.angles import Reading
from cell_teach.evaluation.boxes import Boxes
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.examination import Examination, examine
from cell_teach.evaluation.precision import Scores
from cell_teach.labels.files import find_photos
from cell_teach.labels.model import Photo, Sample
from cell_teach.labels.reading import read_labels


@dataclass(frozen=True)
class Order:
    data: Path
    split: str | None
    unknown: Path | None
    """A folder of photos that show no taught part."""
    merges: Sequence[Sequence[str]]
    min_score: float | None
    recall: float
    pictures: int


@dataclass(frozen=True, eq=False)
class Evaluation:
    bundle: Bundle
    order: Order
    classes: Classes
    photos: list[Photo]
    """The labelled ones, then those of `Order.unknown`."""
    boxes: list[Boxes]
    """For each photo."""
    labelled: int
    """How many of the photos are labelled. Only they count towards precision."""
    scores: Scores
    unmerged: Scores | None
    readings: list[Reading]
    generated: Examination | None
    notes: list[str]

    @property
    def threshold(self) -> float:
        """For the confusion matrix and the gallery."""
        if self.order.min_score is not None:
            return self.order.min_score
        best = self.scores.pooled.best()
        return best.threshold if best else PerceptionConfig().min_score


def evaluate(bundle: Bundle, order: Order) -> Evaluation:
    classes = Classes(bundle.parts, order.merges)
    labels = read_labels(order.data, order.split)
    notes = labels.notes + classes.check(labels.photos)
    known, unknown = _apart(labels.photos, order.unknown)
    check_photos(photo.path for photo in known + unknown)
    for note in notes:
        progress(note)

    generated = None
    if order.pictures:
        # Imported here, so that --pictures 0 needs no OpenGL.
        from cell_teach.evaluation.generated import generated_samples

        samples = generated_samples(bundle, order.pictures)
        generated = _examine(bundle, samples, order.pictures, "Generated pictures")
    photos, labelled = known + unknown, len(known)
    seen = _examine(bundle, photos, len(photos), "Photos")
    scored = Examination(seen.images[:labelled], seen.readings)
    return Evaluation(
        bundle=bundle,
        order=order,
        classes=classes,
        photos=photos,
        boxes=seen.boxes(classes),
        labelled=labelled,
        scores=scored.scores(classes),
        unmerged=scored.scores(Classes(bundle.parts)) if order.merges else None,
        readings=seen.readings,
        generated=generated,
        notes=notes,
    )


def _apart(labelled: list[Photo], unknown: Path | None) -> tuple[list[Photo], list[Photo]]:
    """The labelled photos and the unknown ones. Of a photo that is both, its boxes decide."""
    if unknown is None:
        return labelled, []
    others = {path.resolve(): Photo(path) for path in find_photos(unknown)}
    known = [each for each in labelled if each.annotations or each.path.resolve() not in others]
    taken = {photo.path.resolve() for photo in known}
    return known, [photo for path, photo in others.items() if path not in taken]


def _examine(
    bundle: Bundle, sources: Iterable[Photo | Sample], total: int, title: str
) -> Examination:
    # A log file gets a line each half minute; a terminal, one line that moves.
    wait = 1 if sys.stderr.isatty() else 30
    with tqdm(sources, title, total, mininterval=wait, maxinterval=wait, delay=wait) as counted:
        return examine(bundle, counted)
