"""The orientation network's answer, read as a few ranked guesses.

Horváth regresses one sine and cosine per part, which averages the readings of a part that looks
alike from two sides. This network gives a probability to every resting pose and angle of every
part, and one to "none of them", so that doubt reaches matching as a second guess.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.bundle import ORIENTATION, Bundle
from cell_core.crops import crop
from cell_core.networks import MAX_THREADS, Network
from cell_core.parts import Part
from cell_core.sightings import Detection, Guess, Orientation

ANGLE_BINS = 36
BIN_ANGLES = np.arange(ANGLE_BINS) * math.tau / ANGLE_BINS
PEAK_HALF_WIDTH = math.radians(21)
MAX_GUESSES = 4
MIN_PROBABILITY = 0.01


def pose_classes(parts: Iterable[Part]) -> list[tuple[Part, int]]:
    """The network's classes, in order: each part's resting poses."""
    return [(part, index) for part in parts for index in range(len(part.resting_poses))]


def read_guesses(probabilities: Floats, classes: Sequence[tuple[Part, int]]) -> tuple[Guess, ...]:
    """The peaks of a (classes, ANGLE_BINS) table. Symmetric copies of a peak count as one."""
    remaining = probabilities.copy()
    guesses = []
    for _ in range(MAX_GUESSES):
        row, peak = divmod(int(remaining.argmax()), ANGLE_BINS)
        part, index = classes[row]
        symmetry = part.resting_poses[index].symmetry
        offsets = np.zeros(ANGLE_BINS)
        if symmetry:
            period = math.tau / symmetry
            offsets = (BIN_ANGLES - BIN_ANGLES[peak] + period / 2) % period - period / 2
        near = np.abs(offsets) <= PEAK_HALF_WIDTH
        mass = float(remaining[row, near].sum())
        if mass >= MIN_PROBABILITY:
            angle = BIN_ANGLES[peak] + remaining[row, near] @ offsets[near] / mass
            guesses.append(Guess(part.name, index, float(angle), mass))
        remaining[row, near] = 0
    return tuple(sorted(guesses, key=lambda guess: -guess.probability))


class OrientationEstimator:
    def __init__(self, bundle: Bundle, threads: int = MAX_THREADS) -> None:
        self._network = Network(bundle.folder / ORIENTATION, threads)
        self._classes = pose_classes(bundle.parts.values())

    def estimate(self, image: Image, detections: Sequence[Detection]) -> list[Orientation]:
        if not detections:
            return []
        crops = np.stack([crop(image, found.box, self._network.width) for found in detections])
        tables = self._network(crops)[:, :-1].reshape(len(crops), -1, ANGLE_BINS)
        return [
            Orientation(found, read_guesses(table, self._classes))
            for found, table in zip(detections, tables, strict=True)
        ]
