"""The motors of the two fingers, which Gazebo's physics cannot couple."""

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_geometry.robot import FINGER_JOINTS, FINGER_SHARE
from cell_sim.bodies import STEP

# Per kilogram of a finger. The coupling acts once in a step, so a stiffer one would ring.
COUPLING_STIFFNESS = 0.5 / STEP**2
COUPLING_DAMPING = 0.9 / STEP

PRESSING_SPEED = 0.003
"""m/s, asked of fingers that stand still. They press with their full force all the same. Now and
then the solver lets a contact give way for a step, and faster fingers would sink into the part."""
GATHERING = 3.0
"""Free fingers gain speed by this factor in a step."""
SINKING = 1e-6
"""How far closing fingers are moved inwards before each step, m. DART undoes a hundredth of an
overlap in a step, so the pads stay 0.1 mm deep, like rubber. With no overlap left the contacts
would come and go, and the part would slide down in the steps between."""


class Fingers:
    """The finger that lags pushes the harder, which centres a part and keeps it there."""

    def __init__(self, tool: ToolConfig) -> None:
        self._tool = tool
        self.drive(tool.stroke, tool.force)

    def drive(self, gap: float, force: float) -> None:
        self._goal, self._force = min(max(gap, 0), self._tool.stroke) / 2, force

    def sunk(self, positions: Floats) -> dict[str, float]:
        if positions.mean() < self._goal + 100 * SINKING:
            return {}
        return dict(zip(FINGER_JOINTS, (positions - SINKING).tolist(), strict=True))

    def command(self, positions: Floats, velocities: Floats) -> tuple[Floats, Floats]:
        """Each motor's velocity and its greatest force, from the joints' measured state."""
        remaining, pace = self._goal - positions, float(velocities.mean())
        speed = min(max(GATHERING * abs(pace), PRESSING_SPEED), self._tool.speed / 2)
        pull = COUPLING_STIFFNESS * (positions.mean() - positions)
        pull += COUPLING_DAMPING * (pace - velocities)
        pull *= FINGER_SHARE * self._tool.mass
        forces = np.clip(self._force + np.sign(remaining) * pull, self._force / 10, 2 * self._force)
        return np.clip(remaining / STEP, -speed, speed), forces
