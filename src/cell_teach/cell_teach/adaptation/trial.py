"""Whether an adapted bundle may take the place of the one that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cell_core.bundle import Bundle
from cell_core.config import PerceptionConfig
from cell_teach.evaluation.boxes import Boxes, overlaps
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.confusion import confusion_matrix, look_alikes
from cell_teach.evaluation.examination import Examination, examine
from cell_teach.evaluation.generated import as_sample, generated_pictures
from cell_teach.evaluation.precision import MIN_OVERLAPS, score
from cell_teach.labels.model import Photo

IMAGES = 24
# So few generated pictures score about this much apart for two bundles that are as good.
CHANCE = 0.03
MIN_SCORE = PerceptionConfig().min_score


@dataclass(frozen=True)
class Marks:
    photos_map50: float | None
    generated_map50: float | None
    objects_found: float
    """The share of generated objects, parts or not, that a cell would see and so avoid."""

    def loss_since(self, old: "Marks") -> str | None:
        """The first figure that is worse, if any is."""
        margins = {"photos_map50": 0, "generated_map50": CHANCE, "objects_found": CHANCE}
        for name, margin in margins.items():
            if (was := getattr(old, name)) is not None and getattr(self, name) < was - margin:
                return name
        return None


class HeldOut:
    """Generated pictures of a bundle's parts that no network is trained on."""

    def __init__(self, bundle: Bundle, count: int) -> None:
        pictures = list(generated_pictures(bundle, count))
        self.samples = [as_sample(bundle, "picture", *each) for each in pictures]
        self._objects = [
            np.clip(
                np.reshape([each.bounds for each in labels], (-1, 4)), 0, image.shape[1::-1] * 2
            )
            for image, labels in pictures
        ]

    def objects_found(self, examination: Examination) -> list[bool]:
        """For each object in them, part or not, whether a cell would see it."""
        found = []
        for true, (boxes, presences) in zip(self._objects, examination.presences, strict=True):
            best = overlaps(true, boxes[presences >= MIN_SCORE]).max(1, initial=0)
            found += (best >= MIN_OVERLAPS[0]).tolist()
        return found


class Trial:
    """With photos to check on, those decide in place of the training photos and generated mAP."""

    def __init__(
        self, bundle: Bundle, classes: Classes, labelled: Sequence[Photo], checks: Sequence[Photo]
    ) -> None:
        self._classes, self._checks = classes, checks
        self._held_out = HeldOut(bundle, IMAGES)
        shown = [
            photo
            for photo in labelled
            if any(classes.part(each.name) and not each.crowd for each in photo.annotations)
        ]
        self._labelled = shown[:: max(1, -(-len(shown) // IMAGES))]

    def marks(self, bundle: Bundle) -> Marks:
        generated = examine(bundle, self._held_out.samples)
        found = self._held_out.objects_found(generated)
        photos = examine(bundle, self._checks or self._labelled).boxes(self._classes)
        self._seen = bundle, photos, generated.boxes(self._classes)
        return Marks(
            self._map50(photos),
            None if self._checks else self._map50(generated.boxes(self._classes)),
            sum(found) / max(len(found), 1),
        )

    def look_alikes(self) -> list[int]:
        """Of the bundle that was marked last.

        The photos to check on have no say in this, since it steers the training.
        """
        bundle, photos, generated = self._seen
        if self._checks:
            photos = examine(bundle, self._labelled).boxes(self._classes)
        matrix = confusion_matrix(photos + generated, len(self._classes.names), MIN_SCORE)
        return look_alikes(matrix)

    def _map50(self, boxes: list[Boxes]) -> float | None:
        if all(image.true["crowd"].all() for image in boxes):
            return None
        return score(boxes, len(self._classes.names)).map50
