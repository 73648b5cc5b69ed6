"""Which turns leave a part looking the same.

A turn is a symmetry if it carries points sampled on the surface back onto the surface. The
tolerance absorbs tessellation. Points that a camera is known to see must nearly all return; of the
rest, a small share may stray, which forgives a hidden set-screw hole.
"""

import math
from collections.abc import Sequence

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from cell_core.arrays import Floats, Ints, Mask
from cell_core.poses import invert, planar, transform
from cell_geometry.cad.surface import escapes, sample, strays

SAMPLES = 20_000
TOLERANCE_PER_RADIUS = 0.015
"""A circle drawn with 20 or more sides is round."""
MAX_TOLERANCE = 0.0006
MIN_VISIBLE_AREA = 2e-6
MAX_HIDDEN_SHARE = 0.03
MAX_ORDER = 60
PRIMES = [n for n in range(2, MAX_ORDER) if all(n % k for k in range(2, n))]
UNRELATED_ANGLES = (2.4, 1.0, 0.37)
"""No polygon is carried onto itself by all of these."""
HEADINGS = np.linspace(0, math.tau, 1440, endpoint=False)


class SymmetryTest:
    """Frames passed to it have z up and their z axis through the hull's centroid.

    Every symmetry keeps that point in place, and unlike the centre of mass, a forgiven hole does
    not move it.
    """

    def __init__(self, mesh: trimesh.Trimesh) -> None:
        self._mesh = mesh
        self._hull = np.asarray(mesh.convex_hull.vertices)
        self._points, self._normals = sample(mesh, SAMPLES)
        radius = np.linalg.norm(self._hull - mesh.convex_hull.center_mass, axis=1).max()
        self._tolerance = min(TOLERANCE_PER_RADIUS * float(radius), MAX_TOLERANCE)
        self._allowed_in_sight = max(MIN_VISIBLE_AREA / mesh.area * SAMPLES, 2)
        # A hole's wall faces itself, so a hole counts by its mouth however deep it is.
        self._exposed = escapes(mesh, self._points, self._normals)
        self.nothing: Mask = np.zeros(SAMPLES, bool)
        self.everything: Mask = ~self.nothing

    def seen_from(self, up: Floats) -> Mask:
        """The samples that a camera straight above sees, other than at a grazing angle."""
        seen: Mask = (self._normals @ up > 0.2) & escapes(self._mesh, self._points, up)
        return seen

    def is_round(self, frame: Floats, watched: Mask) -> bool:
        """About the frame's z."""
        outline = self._outline(frame)
        return all(self._holds(frame, outline, angle, watched) for angle in UNRELATED_ANGLES)

    def order(self, frame: Floats, watched: Mask) -> int:
        """n-fold about the frame's z; 0 is round."""
        outline = self._outline(frame)

        def holds_fold(n: int) -> bool:
            # One step of a high order hardly moves a feature, so try a long stride too.
            angles = (math.tau * steps / n for steps in {n // 2, 1})
            return all(self._holds(frame, outline, angle, watched) for angle in angles)

        if self.is_round(frame, watched):
            return 0
        order = 1
        for prime in PRIMES:
            while order * prime <= MAX_ORDER and holds_fold(order * prime):
                order *= prime
        return order

    def aligned(self, first: Floats, second: Floats, watched: Mask) -> Floats | None:
        """The first frame, turned about z until the part looks as in the second, if it can."""
        tops = [transform(frame, self._hull)[:, 2].max() for frame in (first, second)]
        if abs(tops[0] - tops[1]) > 2 * self._tolerance:
            return None
        outline, other = self._outline(first), self._outline(second)
        misfit = np.array([np.abs(np.roll(outline, k) - other).max() for k in range(len(HEADINGS))])
        close = np.argsort(misfit, kind="stable")[: np.sum(misfit <= self._tolerance)]
        turns = [invert(second) @ planar(0, 0, 0, yaw) @ first for yaw in HEADINGS[close]]

        # A round outline leaves every yaw open. The points that spoil one guess are the part's
        # telling features, so the next guess is the yaw that suits them best.
        witnesses = np.empty(0, int)
        for _ in range(min(4, len(turns))):
            turn = turns.pop(self._best_suited(turns, witnesses))
            objections = self._objections(turn, watched)
            if not objections.any():
                objections = self._objections(invert(turn), watched)
                if not objections.any():
                    return np.asarray(second @ turn)
            witnesses = np.append(witnesses, np.flatnonzero(objections)[:32])
        return None

    def _holds(self, frame: Floats, outline: Floats, angle: float, watched: Mask) -> bool:
        turned = planar(0, 0, 0, angle) @ frame
        if np.abs(self._outline(turned) - outline).max() > self._tolerance:
            return False
        return not self._objections(invert(frame) @ turned, watched).any()

    def _outline(self, frame: Floats) -> Floats:
        """How far the part reaches from the z axis in each heading."""
        flat = transform(frame, self._hull)[:, :2]
        reach: Floats = (
            flat[ConvexHull(flat).vertices] @ [np.cos(HEADINGS), np.sin(HEADINGS)]
        ).max(0)
        return reach

    def _best_suited(self, turns: Sequence[Floats], witnesses: Ints) -> int:
        if len(witnesses) == 0:
            return 0
        return int(self._strays(turns, witnesses).sum(axis=1).argmin())

    def _objections(self, turn: Floats, watched: Mask) -> Mask:
        """The samples that speak against a symmetry; none if it is one."""
        stray = self.nothing.copy()
        for batch in np.array_split(np.arange(SAMPLES), [SAMPLES // 10]):
            stray[batch] = self._strays([turn], batch)[0]
            in_sight, exposed = np.sum(stray & watched), np.sum(stray & self._exposed)
            if in_sight > self._allowed_in_sight or exposed > MAX_HIDDEN_SHARE * SAMPLES:
                return stray
        return self.nothing

    def _strays(self, turns: Sequence[Floats], samples: Ints) -> Mask:
        points = np.concatenate([transform(turn, self._points[samples]) for turn in turns])
        normals = np.concatenate([self._normals[samples] @ turn[:3, :3].T for turn in turns])
        return strays(self._mesh, points, normals, self._tolerance).reshape(len(turns), -1)
