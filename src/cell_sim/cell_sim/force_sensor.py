"""The force at the flange, as a robot reports it: offset, noisy, and with the tool's inertia."""

from collections import deque

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.moves import ForceSample
from cell_geometry.kinematics import Kinematics
from cell_motion.contact import READINGS
from cell_sim.bodies import GRAVITY, STEP

OFFSET = np.array([18.0, -25.0, 32.0])
"""Newtons. More than the default limit in all, as after hours of drift."""
NOISE = np.random.default_rng(0).normal(0, 1.5, (1009, 3))
"""By step, so that a run repeats however often the sensor is read."""


class ForceSensor:
    def __init__(self, config: CellConfig, kinematics: Kinematics) -> None:
        self._mass, self._kinematics = config.tool.mass, kinematics
        self.push: Floats = np.zeros(3)
        """A further force on the tool in the world's frame, as of a hand."""
        self.silent = False
        self._postures: deque[Floats] = deque(maxlen=READINGS + 2)
        self._contacts: deque[Floats] = deque(maxlen=READINGS)
        self._last = ForceSample(0.0, OFFSET[None])

    def restart(self, joints: Floats) -> None:
        for _ in range(READINGS + 2):
            self.record(joints, np.zeros(3))

    def record(self, joints: Floats, contact: Floats) -> None:
        self._postures.append(joints)
        self._contacts.append(contact + self.push)

    def read(self, stamp: float, payload: float) -> ForceSample:
        """The robot takes out the weight of the `payload` that it knows of, and no more."""
        if not self.silent:
            tools = self._kinematics.tool_pose(np.array(self._postures))
            forces = self._contacts - self._mass * np.diff(tools[:, :3, 3], 2, axis=0) / STEP**2
            forces[:, 2] -= (self._mass - payload) * GRAVITY
            noise = NOISE[(round(stamp / STEP) - np.arange(READINGS)[::-1]) % len(NOISE)]
            self._last = ForceSample(stamp, forces @ tools[-1, :3, :3] + OFFSET + noise)
        return self._last
