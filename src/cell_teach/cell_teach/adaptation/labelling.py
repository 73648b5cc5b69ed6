"""A photo's labels for training: the user's, or the detections that the CAD model confirms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.bundle import Bundle
from cell_core.config import PerceptionConfig
from cell_core.sightings import UNKNOWN, Detection
from cell_detection.detector import Detector
from cell_teach.adaptation.outlines import Outlines, edges_about
from cell_teach.evaluation.boxes import overlaps
from cell_teach.evaluation.classes import Classes
from cell_teach.labels.model import Sample
from cell_teach.synthetic.labels import Label
from cell_teach.synthetic.stock import NO_POSE

# A detection is confirmed if it is this sure, and its part's edges fit this well: in themselves,
# and as a share of the fit of whichever part fits best.
MIN_SCORE = 0.3
MIN_FIT = 0.25
MIN_SHARE_OF_BEST = 0.8
# A box that overlaps another by more is the same object.
SAME_OBJECT = 0.3


@dataclass(frozen=True, eq=False)
class Labelled:
    image: Image
    labels: list[Label]
    """With the other objects that the detector found, as strangers."""
    parts: list[str]


class PhotoLabeller:
    """Objects that are no part keep a label, or the detector would learn to overlook them.

    The arm avoids only what is detected.
    """

    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._classes = bundle, Classes(bundle.parts)
        self._names = [*bundle.parts, UNKNOWN]
        self._detector = Detector(bundle, PerceptionConfig().min_score)

    def as_given(self, sample: Sample) -> Labelled:
        given = [
            (self._classes.part(each.name) or UNKNOWN, np.array(each.box) - 0.5, each.crowd)
            for each in sample.annotations
        ]
        known = [(name, box) for name, box, crowd in given if not crowd]
        crowds = [box for _, box, crowd in given if crowd]
        return self._labelled(sample.image, known, crowds, self._detector.detect(sample.image))

    def confirmed(self, sample: Sample) -> Labelled:
        """A detection that is neither confirmed nor refuted is painted out."""
        found = self._detector.detect(sample.image)
        known, doubtful = [], []
        for each in found:
            if each.part == UNKNOWN:
                continue
            edges = edges_about(sample.image, each.box)
            fits = {name: model.fit(edges, each.box) for name, model in self._outlines.items()}
            best = max(fits.values())
            if each.score >= MIN_SCORE and fits[each.part] >= max(
                MIN_FIT, MIN_SHARE_OF_BEST * best
            ):
                known.append((each.part, each.box))
            elif best >= MIN_FIT:
                doubtful.append(each.box)
        return self._labelled(sample.image, known, doubtful, found)

    @cached_property
    def _outlines(self) -> dict[str, Outlines]:
        return {name: Outlines(part) for name, part in self._bundle.parts.items()}

    def _labelled(
        self,
        image: Image,
        known: Sequence[tuple[str, Floats]],
        hidden: Sequence[Floats],
        found: Sequence[Detection],
    ) -> Labelled:
        painted = image.copy()
        for box in hidden:
            painted[_window(box)] = cv2.mean(image)[:3]
        for _, box in known:
            painted[_window(box)] = image[_window(box)]
        taken = np.reshape([*(box for _, box in known), *hidden], (-1, 4))
        # Against what is painted out, the share of the box that lies inside counts.
        is_hidden = np.arange(len(taken)) >= len(known)
        strangers = [
            (UNKNOWN, each.box)
            for each in found
            if overlaps(each.box[None], taken, is_hidden).max(initial=0) < SAME_OBJECT
        ]
        labels = [
            Label(self._names.index(name), NO_POSE, _rounded_off(box), np.empty(0))
            for name, box in (*known, *strangers)
        ]
        return Labelled(painted, labels, [name for name, _ in known if name != UNKNOWN])


def _window(box: Floats) -> tuple[slice, slice]:
    left, top, right, bottom = np.maximum(np.rint(box), 0).astype(int)
    return slice(top, bottom + 1), slice(left, right + 1)


def _rounded_off(box: Floats) -> Floats:
    """An octagon that touches the box's sides. Few parts reach into their box's corners."""
    corners = np.array([[1, 0], [3, 0], [4, 1], [4, 3], [3, 4], [1, 4], [0, 3], [0, 1]]) / 4
    return np.asarray(box[:2] + corners * (box[2:] - box[:2]))
