"""From guesses to a pose on the table, or a refusal.

Horváth correlates 21 turned copies of one photograph with the crop. Fitting the CAD model's edges
needs no photograph, holds under perspective and other light, and corrects position as well as yaw.
"""

import math
from dataclasses import replace

import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.bundle import Bundle
from cell_core.camera import View
from cell_core.config import CellConfig, Mode
from cell_core.poses import planar, transform, wrap_yaw
from cell_core.sightings import Guess, Orientation, Placement
from cell_geometry.edges import EdgeModel, extreme_points
from cell_matching.estimate import pose_from_box
from cell_matching.evidence import Gradients
from cell_matching.fitting import FINE, NEAR, WIDE, EdgeFitter, Fit

# Pixels of matched edge that weigh as much as a factor e in the network's odds.
PRIOR_WEIGHT = 4.0
# A rival reading that comes closer than this, in the same pixels, is not ruled out.
MIN_MARGIN = 18.0
SAME_YAW = math.radians(6)
# The less the network believes in any taught part, the nearer to this the fit must come.
FIT_WITHOUT_BELIEF = 0.97
# An untaught part can share 62% of its edges with a taught one, and raise only slight doubt. A
# taught one with faint edges can show as few as 68%.
SLIGHT_DOUBT, FIT_WITH_DOUBT = 0.02, 0.66
MIN_BELIEF = 0.04
# Only a guess this likely is worth a wider search.
PROMISING = 0.25
# A fit with a lower score may have settled beside the part, and earns a wider search.
SURE_FIT = 0.85
# Of x, y (m) and yaw.
SAME_EDGES = (0.002, 0.002, math.radians(2))
# With no fit to check it, the network's word is taken only where it has little doubt.
MIN_UNCHECKED_PROBABILITY = 0.8


def least_fit(belief: float, when_sure: float) -> float:
    """The share of a part's edges that must be found, by the network's belief in any part."""
    steady = np.interp(belief, [0, 1], [FIT_WITHOUT_BELIEF, when_sure])
    steep = np.interp(belief, [1 - SLIGHT_DOUBT, 1], [FIT_WITH_DOUBT, when_sure])
    return float(max(steady, steep))


class Matcher:
    def __init__(self, bundle: Bundle, config: CellConfig, mode: Mode) -> None:
        self._parts = bundle.parts
        self._table = config.table.height
        self._min_fit = config.perception.min_fit
        self._mode = mode
        self._edges = {name: EdgeModel(part.mesh) for name, part in bundle.parts.items()}
        self._hulls = {name: extreme_points(part.mesh) for name, part in bundle.parts.items()}

    def place(self, image: Image, view: View, orientation: Orientation) -> Placement | None:
        """None if no guess fits the image."""
        guesses, box = orientation.guesses, orientation.detection.box
        belief = sum(guess.probability for guess in guesses)
        if belief < MIN_BELIEF:
            return None
        if self._mode == "real-time":
            guess = guesses[0]
            if guess.probability < MIN_UNCHECKED_PROBABILITY:
                return None
            return self._placement(guess, self._estimate(view, guess, box), guess.probability)

        gradients = Gradients(image, box)
        fits = {guess: self._fit(gradients, view, guess, box) for guess in guesses}
        merits = {g: fits[g].evidence + PRIOR_WEIGHT * math.log(g.probability) for g in guesses}
        best = max(guesses, key=merits.__getitem__)
        fit = fits[best]
        if fit.score < least_fit(belief, self._min_fit):
            return None

        symmetry = self._parts[best.part].resting_poses[best.resting_pose].symmetry
        ambiguous = any(
            (rival.part, rival.resting_pose) != (best.part, best.resting_pose)
            or abs(wrap_yaw(fits[rival].pose[2] - fits[best].pose[2], symmetry)) > SAME_YAW
            for rival in guesses
            if merits[best] - merits[rival] < MIN_MARGIN
        )
        return replace(self._placement(best, fit.pose, fit.score), ambiguous=ambiguous)

    def _fit(self, gradients: Gradients, view: View, guess: Guess, box: Floats) -> Fit:
        start = self._estimate(view, guess, box)
        fitter = self._fitter(view, guess, start)
        fit = fitter.refine(gradients, fitter.search(gradients, start, NEAR))
        if fit.score < SURE_FIT and guess.probability >= PROMISING:
            pose = fitter.search(gradients, fitter.search(gradients, start, WIDE), FINE)
            fit = max(fit, fitter.refine(gradients, pose), key=lambda each: each.evidence)
        # Which edges show depends on the pose, so a fit that went far is made again from there.
        if (np.abs(fit.pose - start) > SAME_EDGES).any():
            fit = self._fitter(view, guess, fit.pose).refine(gradients, fit.pose)
        return fit

    def _estimate(self, view: View, guess: Guess, box: Floats) -> Floats:
        hull = transform(self._rest_from_mesh(guess), self._hulls[guess.part])
        return pose_from_box(view, hull, box, guess.angle, self._table)

    def _fitter(self, view: View, guess: Guess, pose: Floats) -> EdgeFitter:
        edges = self._edges[guess.part]
        return EdgeFitter(edges, self._rest_from_mesh(guess), view, self._table, pose)

    def _rest_from_mesh(self, guess: Guess) -> Floats:
        return self._parts[guess.part].resting_poses[guess.resting_pose].rest_from_mesh

    def _placement(self, guess: Guess, pose: Floats, score: float) -> Placement:
        world_from_rest = planar(pose[0], pose[1], self._table, pose[2])
        return Placement(guess.part, guess.resting_pose, world_from_rest, score)
