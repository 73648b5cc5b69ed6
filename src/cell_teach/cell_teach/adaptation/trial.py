"""Whether an adapted bundle may take the place of the one that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cell_core.bundle import Bundle
from cell_core.config import PerceptionConfig
from cell_detection.detector import Detector
from cell_teach.evaluation.boxes import Boxes, overlaps
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.confusion import confusion_matrix, look_alikes
from cell_teach.evaluation.examination import examine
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


class Trial:
    """With photos to check on, those decide in place of the training photos and generated mAP."""

    def __init__(
        self, bundle: Bundle, classes: Classes, labelled: Sequence[Photo], checks: Sequence[Photo]
    ) -> None:
        self._classes, self._checks = classes, checks
        self._pictures = list(generated_pictures(bundle, IMAGES))
        self._generated = [as_sample(bundle, "picture", *each) for each in self._pictures]
        shown = [
            photo
            for photo in labelled
            if any(classes.part(each.name) and not each.crowd for each in photo.annotations)
        ]
        self._labelled = shown[:: max(1, -(-len(shown) // IMAGES))]
        self._last: tuple[Bundle | None, list[Boxes]] = None, []

    def marks(self, bundle: Bundle) -> Marks:
        if self._checks:
            checked = examine(bundle, self._checks).boxes(self._classes)
            return Marks(self._map50(checked), None, self._objects_found(bundle))
        labelled, generated = self._own_boxes(bundle)
        return Marks(self._map50(labelled), self._map50(generated), self._objects_found(bundle))

    def look_alikes(self, bundle: Bundle) -> list[int]:
        """The photos to check on have no say in this, since it steers the training."""
        labelled, generated = self._own_boxes(bundle)
        return look_alikes(
            confusion_matrix(labelled + generated, len(self._classes.names), MIN_SCORE)
        )

    def _own_boxes(self, bundle: Bundle) -> tuple[list[Boxes], list[Boxes]]:
        if self._last[0] is not bundle:
            boxes = examine(bundle, [*self._labelled, *self._generated]).boxes(self._classes)
            self._last = bundle, boxes
        boxes = self._last[1]
        return boxes[: len(self._labelled)], boxes[len(self._labelled) :]

    def _map50(self, boxes: list[Boxes]) -> float | None:
        if all(image.true["crowd"].all() for image in boxes):
            return None
        return score(boxes, len(self._classes.names)).map50

    def _objects_found(self, bundle: Bundle) -> float:
        detector, found = Detector(bundle, MIN_SCORE), []
        for image, labels in self._pictures:
            boxes, presences, _ = detector.find(image)
            whole = np.reshape([label.bounds for label in labels], (-1, 4))
            true = np.clip(whole, 0, image.shape[1::-1] * 2)
            best = overlaps(true, boxes[presences >= MIN_SCORE]).max(1, initial=0)
            found += (best >= MIN_OVERLAPS[0]).tolist()
        return sum(found) / max(len(found), 1)
