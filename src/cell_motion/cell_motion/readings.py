"""The latest state of the arm and the fingers, from joint states that several drivers publish."""

from collections.abc import Sequence

import numpy as np

from cell_core.errors import Code, Failure
from cell_core.moves import JointSample
from cell_geometry.robot import FINGER_JOINTS


class Readings:
    """One thread may add while others read: each reading is replaced whole."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self._arm: JointSample | None = None
        self._fingers: tuple[float, float] | None = None

    @property
    def complete(self) -> bool:
        return self._arm is not None and self._fingers is not None

    def add(
        self,
        stamp: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
    ) -> None:
        if len(positions) != len(names):
            return
        index = {name: number for number, name in enumerate(names)}
        if FINGER_JOINTS[0] in index:
            self._fingers = stamp, 2 * positions[index[FINGER_JOINTS[0]]]
        if not index.keys() >= set(self._joints):
            return
        order = [index[name] for name in self._joints]
        now, last = np.array(positions)[order], self._arm
        if len(velocities) == len(names):
            self._arm = JointSample(stamp, now, np.array(velocities)[order])
        elif last is None or stamp < last.stamp:
            self._arm = JointSample(stamp, now, np.zeros(len(order)))
        elif stamp > last.stamp:
            self._arm = JointSample(stamp, now, (now - last.positions) / (stamp - last.stamp))

    def arm(self) -> JointSample:
        if self._arm is None:
            raise Failure(Code.ARM_FAULT, "No joint state of the arm has come. Is its driver up?")
        return self._arm

    def fingers(self) -> tuple[float, float]:
        """The stamp and the gap."""
        if self._fingers is None:
            raise Failure(
                Code.GRIPPER_FAULT, f"No state of {FINGER_JOINTS[0]} has come. Is its driver up?"
            )
        return self._fingers
