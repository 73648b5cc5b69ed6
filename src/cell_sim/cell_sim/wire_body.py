"""The wire in PyBullet. It stays where it is, and pushes back on the hand like a spring."""

from itertools import pairwise

import numpy as np

from cell_core.arrays import Floats
from cell_geometry.rig import WIRE
from cell_sim.bodies import convex_shapes
from cell_sim.bullet import Client
from cell_sim.hand import LINK_NAMES
from cell_sim.wire import LaidWire

STIFFNESS = 8000.0
"""N/m: about that of a copper rod of this thickness, 0.25 m from a clamp."""


class WireBody:
    def __init__(self, client: Client, wire: LaidWire, hand: int) -> None:
        self._client, self._hand = client, hand
        shape = convex_shapes(client, [np.vstack(ends) for ends in pairwise(wire.rings)])
        self._body = client.createMultiBody(0, shape, useMaximalCoordinates=True)
        client.setCollisionFilterGroupMask(self._body, -1, 0, 0)
        self.force: Floats = np.zeros(3)
        """On the hand, in the world's frame."""

    def feel(self) -> set[tuple[str, str]]:
        """Call after each step. Gives each link that touches, with the wire's name."""
        points = self._client.getClosestPoints(self._hand, self._body, 0)
        touching = [(point[8], point[7], LINK_NAMES[point[3]]) for point in points if point[8] <= 0]
        distance, normal, _ = min(touching, default=(0.0, (0.0, 0.0, 0.0), ""))
        self.force = -STIFFNESS * distance * np.array(normal)
        return {(link, WIRE) for _, _, link in touching}
