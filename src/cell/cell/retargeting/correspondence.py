"""Embodiment correspondence: how unlike two arms' shapes are (Bitter 2025, equation 8.2)."""

import numpy as np

from cell_core.arrays import Floats, Ints
from cell_core.poses import transform
from cell_geometry.chain import Chain
from cell_geometry.robot import TCP

SPREAD = 0.15
"""Joints are compared if they lie about this share of their arms' lengths apart, or less."""


class Correspondence:
    def __init__(self, source: Chain, target: Chain) -> None:
        self._source, self._target = source, target
        weights = np.exp(-np.square((_places(source)[:, None] - _places(target)) / SPREAD))
        self._weights = weights / weights.sum()

    def __call__(
        self, source_joints: Floats, target_joints: Floats, owners: Ints, base: Floats
    ) -> Floats:
        """For each target posture, the weighted mean distance between the arms' joints, m.

        `owners` say which source posture each is compared with, and `base` is the source's pose.
        """
        sources = transform(base, _key_points(self._source, source_joints))[owners]
        offsets = sources[:, :, None] - _key_points(self._target, target_joints)[:, None]
        distances = np.sqrt(np.einsum("mijx,mijx->mij", offsets, offsets))
        return np.tensordot(distances, self._weights)


def _key_points(arm: Chain, joints: Floats) -> Floats:
    return arm.pivots_after(arm.displacements(joints))


def _places(arm: Chain) -> Floats:
    """How far along the arm each joint lies, from 0 at the first to 1 at the tool."""
    links = np.diff([*arm.pivots, arm.at_zero[TCP][:3, 3]], axis=0)
    lengths = np.linalg.norm(links, axis=1)
    places: Floats = (np.cumsum(lengths) - lengths) / lengths.sum()
    return places
