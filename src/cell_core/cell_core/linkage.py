"""The parallelogram that carries each finger of a Robotiq 2F.

Its driver reports the knuckle's angle and offers no gap. A pad stays parallel to the tool's axis
while it swings on a circle, so it also travels along that axis.
"""

import math
from dataclasses import dataclass

COUNTS = 227
"""The gripper's own steps from open to closed."""


@dataclass(frozen=True)
class Linkage:
    joint: str
    closed_angle: float
    """What the driver reports when the pads touch. It reports 0 when they are open."""
    stroke: float
    crank: float
    """The circle's radius."""
    splay: float
    """Of the open crank, outwards from the tool's axis."""

    def gap(self, angle: float) -> float:
        lean = self.splay - self._sweep * angle / self.closed_angle
        return self.stroke - 2 * self.crank * (math.sin(self.splay) - math.sin(lean))

    def angle(self, gap: float) -> float:
        return self.closed_angle * (self.splay - self._lean(gap)) / self._sweep

    def shortfall(self, gap: float) -> float:
        """How far the finger tips are behind the furthest that they ever reach."""
        return self.crank * (1 - math.cos(self._lean(gap)))

    @property
    def resolution(self) -> float:
        """The most that one count changes the gap."""
        return 2 * self.crank * self._sweep / COUNTS

    @property
    def _sweep(self) -> float:
        """The crank's true turn. The driver only spreads the counts over `closed_angle`."""
        return self.splay - self._lean(0)

    def _lean(self, gap: float) -> float:
        return math.asin(math.sin(self.splay) - (self.stroke - gap) / (2 * self.crank))


# Cranks and closed angles are from robotiq_description. Strokes are the nominal ones.
LINKAGES = {
    "robotiq_2f85": Linkage("robotiq_85_left_knuckle_joint", 0.7929, 0.085, 0.05715, 0.7078),
    "robotiq_2f140": Linkage("finger_joint", 0.695, 0.14, 0.1, 0.7028),
}
