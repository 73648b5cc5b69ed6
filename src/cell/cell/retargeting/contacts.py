"""The gate's collision scene, answering for each of many unrelated postures."""

import numpy as np

from cell_core.arrays import Floats, Mask
from cell_core.moves import Move
from cell_motion.boxes import extents, separation
from cell_motion.scene import BATCH, CLEARANCE, Layout, Scene

NEAR = 0.003
"""Room is measured up to this, m."""


class Contacts(Scene):
    """A recording does not say how wide the fingers are, so they are taken to be fully open."""

    def __init__(self, layout: Layout) -> None:
        config = layout.config
        super().__init__(layout, Move(np.array(config.arm.home), gap=config.tool.stroke))
        self._clearances = np.where(self._second < len(self.pieces), 0.0, CLEARANCE)

    def blocked(self, postures: Floats) -> Mask:
        return self.room(postures) < 0

    def explain(self, posture: Floats) -> str:
        """Of a posture that is blocked."""
        return str(self.collision(posture[None], CLEARANCE))

    def room(self, postures: Floats) -> Floats:
        """What each posture has beyond the clearance that the gate asks for, m."""
        batches = range(0, len(postures), BATCH)
        return np.concatenate([self._room(postures[begin : begin + BATCH]) for begin in batches])

    def _room(self, postures: Floats) -> Floats:
        poses = np.tile(self._poses, (len(postures), 1, 1, 1))
        poses[:, : len(self.pieces)] = self._piece_poses(postures)
        # With the boxes first, picking pairs copies whole rows, which is several times quicker.
        centres = np.ascontiguousarray(poses[..., :3, 3].transpose(1, 2, 0))
        reaches = np.ascontiguousarray(extents(poses, self._halves).transpose(1, 2, 0))
        first, second = self._first, self._second
        apart = np.abs(centres[first] - centres[second]) - reaches[first] - reaches[second]
        pairs, when = np.nonzero(apart.max(axis=1) < self._clearances[:, None] + NEAR)
        a, b = first[pairs], second[pairs]
        gaps = separation(poses[when, a], self._halves[a], poses[when, b], self._halves[b])
        room = np.full(len(postures), NEAR)
        np.minimum.at(room, when, gaps - self._clearances[pairs])
        return room
