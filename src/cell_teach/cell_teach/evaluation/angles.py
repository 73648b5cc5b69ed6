"""How well the orientation network tells a part's angle, beside the principal axis."""

import math
from dataclasses import dataclass, field

import numpy as np

from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_core.errors import UserError
from cell_core.parts import RestingPose
from cell_core.poses import wrap_yaw
from cell_core.sightings import Detection, Guess
from cell_orientation.estimator import OrientationEstimator
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.pca import principal_axis, segment
from cell_teach.labels.model import Pose, Sample


@dataclass
class AngleErrors:
    """One method's, in radians. A part that it could not read counts as the worst possible."""

    heading: list[float] = field(default_factory=list)
    """Modulo the resting pose's symmetry: what it takes to set the part down the right way."""
    grasp: list[float] = field(default_factory=list)
    """Modulo a half turn too: what it takes to close two fingers on it."""

    def add(self, angle: float | None, truth: Pose, symmetry: int) -> None:
        if angle is None:
            self.heading.append(math.pi)
            self.grasp.append(math.pi / 2)
            return
        # Perspective spaces symmetric copies unevenly, so listed ones are better than derived.
        fold = symmetry if len(truth.angles) == 1 else 1
        for errors, folds in ((self.heading, fold), (self.grasp, math.lcm(fold, 2))):
            errors.append(min(abs(wrap_yaw(angle - each, folds)) for each in truth.angles))


@dataclass
class Angles:
    resting_poses_right: list[bool] = field(default_factory=list)
    """For every part with a pose. Round ones have no angle, and are missing from the rest."""
    network: AngleErrors = field(default_factory=AngleErrors)
    pca: AngleErrors = field(default_factory=AngleErrors)
    pca_on_true_outline: AngleErrors = field(default_factory=AngleErrors)
    """The most that a perfect segmentation could give."""


class AngleJudge:
    """Each method gets the true box and part, so that the detector's errors do not count twice.

    The principal axis is also given the resting pose, which it has no way to tell.
    """

    def __init__(self, bundle: Bundle, classes: Classes) -> None:
        self.angles = Angles()
        self._parts, self._classes = bundle.parts, classes
        self._estimator = OrientationEstimator(bundle)

    def judge(self, sample: Sample) -> None:
        posed = [
            (Detection(part, 1, np.subtract(each.box, 0.5)), each.pose)
            for each in sample.annotations
            if each.pose and (part := self._classes.part(each.name))
        ]
        readings = self._estimator.estimate(sample.image, [given for given, _ in posed])
        for (given, truth), reading in zip(posed, readings, strict=True):
            resting = self._resting_pose(given.part, truth.resting_pose)
            guess = next((each for each in reading.guesses if each.part == given.part), None)
            self._judge_network(guess, truth, resting)
            if resting.symmetry:
                outline = segment(sample.image, given.box)
                self.angles.pca.add(_heading(outline, resting), truth, resting.symmetry)
                if truth.outline is not None:
                    angle = _heading(truth.outline, resting)
                    self.angles.pca_on_true_outline.add(angle, truth, resting.symmetry)

    def _judge_network(self, guess: Guess | None, truth: Pose, resting: RestingPose) -> None:
        angle = guess.angle if guess and guess.resting_pose == truth.resting_pose else None
        self.angles.resting_poses_right.append(angle is not None)
        if resting.symmetry:
            self.angles.network.add(angle, truth, resting.symmetry)

    def _resting_pose(self, part: str, index: int) -> RestingPose:
        poses = self._parts[part].resting_poses
        if index >= len(poses):
            raise UserError(
                f"A label gives '{part}' resting pose {index}, but its poses are 0 to "
                f"{len(poses) - 1}. Use the numbers in the bundle's report."
            )
        return poses[index]


def _heading(outline: Floats, resting: RestingPose) -> float:
    """Seen from above, image y runs the other way round from the resting frame's y."""
    # In millimetres, because OpenCV takes a polygon of tiny area for empty.
    return principal_axis(outline) + principal_axis(1000 * resting.footprint)
