"""Where the arm was when an image was taken."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure

# Five seconds of a UR's 500 Hz.
SAMPLES = 2500
# Over a longer gap between joint states, a straight line no longer says where the arm was. Seconds.
MAX_GAP = 0.1


class JointHistory:
    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self._samples: deque[tuple[float, list[float]]] = deque(maxlen=SAMPLES)

    def add(self, stamp: float, names: Sequence[str], positions: Sequence[float]) -> None:
        """Joints are read by name; a message that lacks any of the arm's is another device's."""
        by_name = dict(zip(names, positions, strict=False))
        if by_name.keys() >= set(self._joints):
            if self._samples and stamp < self._samples[-1][0]:
                self._samples.clear()
            self._samples.append((stamp, [by_name[name] for name in self._joints]))

    def reaches(self, stamp: float) -> bool:
        return bool(self._samples) and self._samples[-1][0] >= stamp

    def at(self, stamp: float) -> Floats:
        samples = list(self._samples)
        before = next((sample for sample in reversed(samples) if sample[0] <= stamp), None)
        after = next((sample for sample in samples if sample[0] >= stamp), None)
        if before is None or after is None or after[0] - before[0] > MAX_GAP:
            raise Failure(
                Code.STALE_CAMERA,
                "No joint state matches the image's stamp, so the camera's pose is unknown. "
                "Check that the arm's driver runs, on the same clock as the camera.",
            )
        share = (stamp - before[0]) / max(after[0] - before[0], 1e-9)
        return np.asarray(before[1] + share * np.subtract(after[1], before[1]))
