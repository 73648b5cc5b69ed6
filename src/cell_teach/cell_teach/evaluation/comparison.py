"""Whether a bundle with new parts still knows the old ones as well as it did."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cell_core.bundle import Bundle
from cell_teach.adaptation.trial import CHANCE, MIN_SCORE, HeldOut
from cell_teach.evaluation.angles import ANGLE_TOLERANCE_DEG, Reading
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.examination import examine
from cell_teach.evaluation.precision import MIN_OVERLAPS

# A picture shows about a dozen parts. The large detector takes some seconds over each.
PICTURES, PICTURES_IF_LARGE = 96, 24
STANDARD_ERRORS = 2

Outcomes = dict[tuple[str | None, str], list[bool]]
"""For a part (None: any object) and a figure, whether each case came out right."""


@dataclass(frozen=True)
class Change:
    """Of one figure, a share from 0 to 1. It is None where there was nothing to count."""

    part: str | None
    figure: str
    before: float | None
    after: float | None
    cases: int
    allowance: float | None
    """By how much chance may lower it."""

    @property
    def worse(self) -> bool:
        if self.before is None or self.after is None or self.allowance is None:
            return False
        return self.after < self.before - self.allowance

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"worse": self.worse}


class Comparison:
    """Both bundles see the same pictures, in which the new parts lie among the old."""

    def __init__(self, planned: Bundle, classes: Classes) -> None:
        """`planned` has the parts of the bundle to be, the old ones in their old places."""
        self._names, self._merged = list(planned.parts), np.array(classes.of_parts)
        count = PICTURES_IF_LARGE if planned.has_large_detector else PICTURES
        self._held_out = HeldOut(planned, count)

    def outcomes(self, bundle: Bundle, unknown: Collection[str] = ()) -> Outcomes:
        """The `unknown` parts are not judged, as the bundle has not been taught them."""
        samples = [
            replace(each, annotations=tuple(a for a in each.annotations if a.name not in unknown))
            for each in self._held_out.samples
        ]
        examination = examine(bundle, samples)
        outcomes: Outcomes = {
            (name, figure): []
            for name in self._names
            for figure in ("found", "precision", "oriented")
        }
        for image in (each.above(MIN_SCORE) for each in examination.images):
            true, found = image.true["class"], image.found["class"]
            hits = image.overlaps() >= MIN_OVERLAPS[0]
            hits &= self._merged[found][:, None] == self._merged[true]
            for index, is_hit, is_cut in zip(true, hits.any(0), image.true["crowd"], strict=True):
                if not is_cut:
                    outcomes[self._names[index], "found"].append(bool(is_hit))
            for index, is_hit in zip(found, hits.any(1), strict=True):
                if self._names[index] not in unknown:
                    outcomes[self._names[index], "precision"].append(bool(is_hit))
        for reading in examination.readings:
            outcomes[reading.part, "oriented"].append(_is_oriented(reading))
        outcomes[None, "found"] = self._held_out.objects_found(examination)
        return outcomes


def changes(before: Outcomes, after: Outcomes) -> list[Change]:
    return [
        Change(*key, _share(before[key]), _share(now), len(now), _allowance(before[key], now))
        for key, now in after.items()
    ]


def _is_oriented(reading: Reading) -> bool:
    error = reading.network.heading if reading.network else 0
    return reading.resting_pose_right and math.degrees(error) <= ANGLE_TOLERANCE_DEG


def _share(outcomes: Sequence[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None


def _allowance(before: list[bool], after: list[bool]) -> float | None:
    """From the standard error of the difference of two shares, as if from separate pictures.

    On the same pictures they differ less, which makes up for testing many figures at once.
    """
    if not (before and after):
        return None
    share = sum(before + after) / len(before + after)
    error = math.sqrt(share * (1 - share) * (1 / len(before) + 1 / len(after)))
    return max(CHANCE, STANDARD_ERRORS * error)
