"""What a pick-and-place policy reads and gives, in training and in the cell (Bitter, 4.3.1.2).

It has no velocities, and its fingers are open or closed. Lengths are those of Fetch's scene, in
metres, from the table's surface under the middle of the workspace. The fingers close along y.
"""

import numpy as np

from cell_core.arrays import Floats
from cell_core.policies import Entry
from cell_core.subgoals import ACHIEVED, DESIRED, Observation

OBSERVATIONS = {
    "observation": Entry(shape=(10,)),
    ACHIEVED: Entry(shape=(3,)),
    DESIRED: Entry(shape=(3,)),
}


def observe(tool: Floats, block: Floats, goal: Floats, *, closed: bool) -> Observation:
    state = np.concatenate([tool, block, block - tool, [closed]])
    values = (state, block, goal)
    return {name: each.astype(np.float32) for name, each in zip(OBSERVATIONS, values, strict=True)}


def closes(action: Floats) -> bool:
    """An action is a step along x, y and z, and then the fingers' value."""
    return bool(action[3] < 0)
