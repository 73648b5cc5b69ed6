"""Which frame of the camera's driver the cell may attach to the world."""

import numpy as np

from cell_core.arrays import Floats


class StaticFrames:
    """A frame may have one parent, and the driver already gives the optical frame one."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Floats]] = {}

    def add(self, parent: str, child: str, parent_from_child: Floats) -> None:
        self._parents[child] = parent, parent_from_child

    def root_of(self, frame: str) -> tuple[str, Floats]:
        """The top of this frame's tree, and the frame's pose in it."""
        root_from_frame = np.eye(4)
        for _ in self._parents:  # Bounded, in case the frames form a loop.
            if frame in self._parents:
                frame, parent_from_child = self._parents[frame]
                root_from_frame = parent_from_child @ root_from_frame
        return frame, root_from_frame
