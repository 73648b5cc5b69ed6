"""The exported YOLO detector."""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from cell_core.arrays import Image
from cell_core.bundle import DETECTOR, Bundle
from cell_core.networks import MAX_THREADS, Network
from cell_core.sightings import UNKNOWN, Detection

PADDING_GREY = 114
# Parts lie apart, so boxes that overlap this much are one object, whatever their classes.
MAX_OVERLAP = 0.5


class Detector:
    def __init__(self, bundle: Bundle, min_score: float, threads: int = MAX_THREADS) -> None:
        self._network = Network(bundle.folder / DETECTOR, threads)
        self._names = [*bundle.parts, UNKNOWN]
        self._min_score = min_score

    @property
    def input_size(self) -> tuple[int, int]:
        """Height and width."""
        return self._network.height, self._network.width

    def detect(self, image: Image) -> list[Detection]:
        """Strongest first. Objects that are no taught part are named UNKNOWN."""
        height, width = image.shape[:2]
        # A portrait photo would fill only half of a landscape network. Training covers the turn.
        if self._scale(height, width) <= self._scale(width, height):
            return self._detect(image)
        turned = cast(Image, cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE))
        return [_turned_back(found, width) for found in self._detect(turned)]

    def _scale(self, width: int, height: int) -> float:
        return min(self._network.width / width, self._network.height / height)

    def _detect(self, image: Image) -> list[Detection]:
        height, width = image.shape[:2]
        scale = self._scale(width, height)
        columns, rows = max(1, round(width * scale)), max(1, round(height * scale))
        batch = np.full((1, *self.input_size, 3), PADDING_GREY, np.uint8)
        batch[0, :rows, :columns] = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)

        # One column per anchor: the box's centre and size, then a score per class.
        anchors = self._network(batch)[0]
        # Doubt between classes splits an object's score, and must not make the object vanish.
        scores = np.minimum(anchors[4:].sum(0), 1)
        strong = scores >= self._min_score
        anchors, scores = anchors[:, strong].T.astype(float), scores[strong]
        classes, sizes = anchors[:, 4:].argmax(1), anchors[:, 2:4]
        starts = anchors[:, :2] - sizes / 2
        kept = cv2.dnn.NMSBoxes(
            np.hstack([starts, sizes]).tolist(), scores.tolist(), 0, MAX_OVERLAP
        )
        # The network counts from the image's corner, the camera model from its first pixel centre.
        boxes = np.clip(np.hstack([starts, starts + sizes]) / scale, 0, [width, height] * 2) - 0.5
        return [
            Detection(self._names[classes[index]], float(scores[index]), boxes[index])
            for index in kept
            if (boxes[index, 2:] > boxes[index, :2]).all()
        ]


def _turned_back(found: Detection, width: int) -> Detection:
    """From an image of this width that was given a quarter turn anticlockwise."""
    left, top, right, bottom = found.box
    return replace(found, box=np.array([width - 1 - bottom, left, width - 1 - top, right]))
