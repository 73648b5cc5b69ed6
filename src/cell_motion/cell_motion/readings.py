"""The latest state of some joints, from joint states that several drivers publish."""

from collections.abc import Sequence

import numpy as np

from cell_core.moves import JointSample


class Readings:
    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self.latest: JointSample | None = None

    def add(
        self,
        stamp: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
    ) -> None:
        """A message that lacks any of the joints changes nothing."""
        index = {name: number for number, name in enumerate(names)}
        if len(positions) != len(names) or not index.keys() >= set(self._joints):
            return
        order = [index[name] for name in self._joints]
        now, last = np.array(positions)[order], self.latest
        if len(velocities) == len(names):
            self.latest = JointSample(stamp, now, np.array(velocities)[order])
        elif last is None or stamp < last.stamp:
            self.latest = JointSample(stamp, now, np.zeros(len(order)))
        elif stamp > last.stamp:
            self.latest = JointSample(stamp, now, (now - last.positions) / (stamp - last.stamp))
