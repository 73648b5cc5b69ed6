"""The exported detector: a YOLO network, and for the large kind a second opinion on each box."""

from typing import cast

import cv2
import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.bundle import DETECTOR, SECOND_OPINION, Bundle
from cell_core.crops import crop
from cell_core.networks import MAX_THREADS, Network
from cell_core.sightings import UNKNOWN, Detection

PADDING_GREY = 114
# Parts lie apart, so boxes that overlap this much are one object, whatever their classes.
MAX_OVERLAP = 0.5
# A second opinion is slow, and fainter boxes are very seldom objects.
MIN_SCORE_TO_ASK = 0.03


def letterbox(image: Image, height: int, width: int) -> tuple[Image, float]:
    """Scaled evenly into the top left of a picture of this size, and that scale."""
    scale = min(height / image.shape[0], width / image.shape[1])
    rows, columns = (max(1, round(scale * length)) for length in image.shape[:2])
    padded = np.full((height, width, 3), PADDING_GREY, np.uint8)
    padded[:rows, :columns] = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    return padded, scale


class Detector:
    def __init__(self, bundle: Bundle, min_score: float, threads: int = MAX_THREADS) -> None:
        self._network = Network(bundle.folder / DETECTOR, threads)
        self._names = list(bundle.parts)
        self._min_score = self._min_presence = min_score
        self._second_opinion = None
        if bundle.has_large_detector:
            self._second_opinion = Network(bundle.folder / SECOND_OPINION, threads)
            self._min_presence = max(min_score**2, MIN_SCORE_TO_ASK)

    @property
    def input_size(self) -> tuple[int, int]:
        """Height and width."""
        return self._network.height, self._network.width

    def detect(self, image: Image) -> list[Detection]:
        """Strongest first. An object that reaches the least score as no one part is UNKNOWN."""
        return self.name(image, *self.find(image))

    def name(
        self, image: Image, boxes: Floats, presences: Floats, scores: Floats
    ) -> list[Detection]:
        """The second half of `detect`, for what `find` gave."""
        if (network := self._second_opinion) and len(boxes):
            # One at a time is as fast, and memory does not grow with their number.
            opinions = [network(crop(image, box, network.width)[None])[0] for box in boxes]
            scores = np.sqrt(presences[:, None] * opinions)
        found = [
            Detection(self._names[parts.argmax()], float(parts.max()), box)
            if parts.max() >= self._min_score
            else Detection(UNKNOWN, float(presence), box)
            for box, presence, parts in zip(boxes, presences, scores[:, :-1], strict=True)
            if max(presence, parts.max()) >= self._min_score
        ]
        return sorted(found, key=lambda each: -each.score)

    def find(self, image: Image) -> tuple[Floats, Floats, Floats]:
        """Boxes, how surely each holds any object, and its score for each class."""
        height, width = image.shape[:2]
        # A portrait photo would fill only half of a landscape network. The small detector's
        # training covers the turn; the large one knows only upright pictures.
        if self._second_opinion or self._scale(height, width) <= self._scale(width, height):
            return self._find_unturned(image)
        turned = cast(Image, cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE))
        boxes, presences, scores = self._find_unturned(turned)
        left, top, right, bottom = boxes.T
        return np.c_[width - 1 - bottom, left, width - 1 - top, right], presences, scores

    def _scale(self, width: int, height: int) -> float:
        return min(self._network.width / width, self._network.height / height)

    def _find_unturned(self, image: Image) -> tuple[Floats, Floats, Floats]:
        padded, scale = letterbox(image, *self.input_size)
        # One column per anchor: the box's centre and size, then a score per class.
        anchors = self._network(padded[None])[0]
        # Doubt between classes splits an object's score, and must not make the object vanish.
        presences = np.minimum(anchors[4:].sum(0), 1)
        strong = presences >= self._min_presence
        anchors, presences = anchors[:, strong].T.astype(float), presences[strong]
        sizes = anchors[:, 2:4]
        starts = anchors[:, :2] - sizes / 2
        apart = cv2.dnn.NMSBoxes(
            np.hstack([starts, sizes]).tolist(), presences.tolist(), 0, MAX_OVERLAP
        )
        # The network counts from the image's corner, the camera model from its first pixel centre.
        boxes = (
            np.clip(np.hstack([starts, starts + sizes]) / scale, 0, image.shape[1::-1] * 2) - 0.5
        )
        kept = [index for index in apart if (boxes[index, 2:] > boxes[index, :2]).all()]
        return boxes[kept], presences[kept], anchors[kept, 4:]
