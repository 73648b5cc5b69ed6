"""How well the orientation network tells a part's angle, beside the principal axis."""

import math
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_core.errors import UserError
from cell_core.parts import RestingPose
from cell_core.poses import wrap_yaw
from cell_core.sightings import Detection, Orientation
from cell_orientation.estimator import OrientationEstimator
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.pca import principal_axis, segment
from cell_teach.labels.model import Pose, Sample

ANGLE_TOLERANCE_DEG = 10


@dataclass(frozen=True, slots=True)
class AngleError:
    heading: float
    """Modulo the resting pose's symmetry: what it takes to set the part down the right way."""
    grasp: float
    """Modulo a half turn too: what it takes to close two fingers on it."""


WRONG_POSE = AngleError(math.pi, math.pi / 2)


@dataclass(frozen=True, slots=True)
class Reading:
    """Of one part by each method. A round part has no angle to read."""

    part: str
    resting_pose_right: bool
    network: AngleError | None = None
    pca: AngleError | None = None
    pca_on_true_outline: AngleError | None = None
    """The most that a perfect segmentation could give."""


class AngleJudge:
    """Each method gets the true box and part, so that the detector's errors do not count twice.

    The principal axis is also given the resting pose, which it has no way to tell.
    """

    def __init__(self, bundle: Bundle, threads: int) -> None:
        self._parts, self._classes = bundle.parts, Classes(bundle.parts)
        self._estimator = OrientationEstimator(bundle, threads)

    def judge(self, sample: Sample) -> list[Reading]:
        """For each taught part that has a pose."""
        posed = {
            Detection(part, 1, np.subtract(each.box, 0.5)): each.pose
            for each in sample.annotations
            if each.pose and (part := self._classes.part(each.name))
        }
        return [
            self._reading(sample, estimate, posed[estimate.detection])
            for estimate in self._estimator.estimate(sample.image, list(posed))
        ]

    def _reading(self, sample: Sample, estimate: Orientation, truth: Pose) -> Reading:
        part, box = estimate.detection.part, estimate.detection.box
        poses = self._parts[part].resting_poses
        if truth.resting_pose >= len(poses):
            raise UserError(
                f"The labels of {sample.name} give '{part}' resting pose {truth.resting_pose}, but "
                f"it has 0 to {len(poses) - 1}. Use the numbers in the bundle's report."
            )
        resting = poses[truth.resting_pose]
        guess = next((each for each in estimate.guesses if each.part == part), None)
        angle = guess.angle if guess and guess.resting_pose == truth.resting_pose else None
        if not resting.symmetry:
            return Reading(part, angle is not None)

        def pca(outline: Floats) -> AngleError:
            return angle_error(pca_heading(outline, resting), truth.angles, resting.symmetry)

        return Reading(
            part,
            angle is not None,
            WRONG_POSE if angle is None else angle_error(angle, truth.angles, resting.symmetry),
            pca(segment(sample.image, box)),
            None if truth.outline is None else pca(truth.outline),
        )


def angle_error(angle: float, true_angles: Floats, symmetry: int) -> AngleError:
    # Perspective spaces symmetric copies unevenly, so listed ones are better than derived.
    fold = symmetry if len(true_angles) == 1 else 1
    heading, grasp = (
        min(abs(wrap_yaw(angle - each, folds)) for each in true_angles)
        for folds in (fold, math.lcm(fold, 2))
    )
    return AngleError(heading, grasp)


def pca_heading(outline: Floats, resting: RestingPose) -> float:
    """The direction in the image of the resting frame's x axis, or the opposite one."""
    # Seen from above, angles in that frame run the other way round, so the offset is added. It is
    # taken in millimetres, because OpenCV takes a polygon of tiny area for empty.
    return principal_axis(outline) + principal_axis(1000 * resting.footprint)
