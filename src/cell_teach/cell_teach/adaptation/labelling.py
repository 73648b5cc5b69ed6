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
from cell_geometry.vantage import Vantage
from cell_teach.adaptation.album import Marking
from cell_teach.adaptation.outlines import Outlines, edges_about
from cell_teach.evaluation.boxes import overlaps
from cell_teach.evaluation.classes import Classes
from cell_teach.labels.model import Sample
from cell_teach.rescaling import rescaled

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
    boxes: list[tuple[str, Floats]]
    """With their names. The other objects that the detector found come last, as UNKNOWN."""
    parts: list[str]

    def at_camera_size(self, camera: Vantage) -> tuple[Image, tuple[Marking, ...]]:
        """With its longer side as long as the camera's image's, as the detector will see it."""
        scale = max(camera.width, camera.height) / max(self.image.shape[:2])
        return rescaled(self.image, scale), tuple(
            Marking(name=name, box=((box + 0.5) * scale - 0.5).tolist())
            for name, box in self.boxes
            if (box[2:] > box[:2]).all()
        )


class PhotoLabeller:
    """Objects that are no part keep a label, or the detector would learn to overlook them.

    The arm avoids only what is detected.
    """

    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._classes = bundle, Classes(bundle.parts)
        self._detector = Detector(bundle, PerceptionConfig().min_score)

    def as_given(self, sample: Sample) -> Labelled:
        given = [
            (self._classes.part(each.name) or each.name, np.array(each.box) - 0.5, each.crowd)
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
        painted = painted_out(image, hidden, [box for _, box in known])
        taken = np.reshape([*(box for _, box in known), *hidden], (-1, 4))
        # Against what is painted out, the share of the box that lies inside counts.
        is_hidden = np.arange(len(taken)) >= len(known)
        strangers = [
            (UNKNOWN, each.box)
            for each in found
            if overlaps(each.box[None], taken, is_hidden).max(initial=0) < SAME_OBJECT
        ]
        parts = [name for name, _ in known if name in self._bundle.parts]
        return Labelled(painted, [*known, *strangers], parts)


def painted_out(image: Image, hidden: Sequence[Floats], spared: Sequence[Floats]) -> Image:
    painted = image.copy()
    for box in hidden:
        painted[_window(box)] = cv2.mean(image)[:3]
    for box in spared:
        painted[_window(box)] = image[_window(box)]
    return painted


def _window(box: Floats) -> tuple[slice, slice]:
    left, top, right, bottom = np.maximum(np.rint(box), 0).astype(int)
    return slice(top, bottom + 1), slice(left, right + 1)
