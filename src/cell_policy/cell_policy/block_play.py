"""A pick-and-place policy's steps round one block, worked out before the arm takes them.

Points are in metres, in the block's frame: its origin is on the table under the block, z is up,
and the fingers close along y. The policy is shown the scene stretched so that the block is the
cube that it was trained on.
"""

from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.policies import Policy
from cell_geometry.block_state import closes, observe
from cell_geometry.tool_shape import free_length

# Of Fetch's scene, m.
CUBE = 0.05
STRIDE = 0.032
"""How far the tool gets in one full step."""
TIPS = 0.0185
"""The fingers end this far below the point that the policy is shown."""
START = (0.12, 0.135)
"""How far aside from the block, and how high, an episode begins."""
HORIZON = 0.2
"""A goal that is further along an axis is shown at this distance."""
ARRIVED = 0.05

UP = np.array([0.0, 0.0, 1.0])
MAX_STEPS = 50
BEARINGS = np.array([0, 4, 2, 6, 1, 3, 5, 7]) * np.pi / 4
ROOM = 0.006
"""That the gripper keeps from the block and the table, m."""
HEADROOM = 0.06
"""Of a lift, over the tallest object, m. The policy comes only so near to its goal."""
FIRM = 0.7
"""A grip counts within this share of the block's length and height."""
SLIDES = np.array([(1, 1, 1), (1, 1, 0), (1, 0, 1), (0, 1, 1), (0, 1, 0), (1, 0, 0), (0, 0, 1)])
"""A step that would meet the block loses a component or two, as it does by contact in training."""


@dataclass(frozen=True)
class BlockPlay:
    policy: Policy
    tool: ToolConfig
    size: Floats
    gap: float
    """Between the open fingers."""

    def starts(self) -> Floats:
        """All round the block as in training, and then straight above it."""
        aside, high = START
        round_it = aside * np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)])
        return self._scale * np.insert(np.vstack([round_it, [0, 0]]), 2, high - TIPS, axis=1)

    def reach(self, start: Floats, lift: float) -> Floats | None:
        """The fingertips' way until the policy closes on the block. None if it never does.

        The real fingers stay open until then, whatever the policy does with its own.
        """
        block = np.array([0, 0, self.size[2] / 2])
        way, closed, origin = [start], False, start * (1, 1, 0)
        lowest = ROOM + max(self.size[2] - free_length(self.tool), 0)
        self.policy.reset()
        for _ in range(MAX_STEPS):
            step, closed = self._ask(way[-1], block, block + lift * UP, origin, closed=closed)
            if closed and self._is_round_it(way[-1]):
                return np.array(way)
            step[2] = max(step[2], lowest - way[-1][2])
            ends = (way[-1] + each for each in SLIDES * step)
            way.append(next((end for end in ends if self._passes(way[-1], end)), way[-1]))
        return None

    def carry(self, grip: Floats, lift: float, seat: Floats) -> Floats | None:
        """The way to above the seat, from where a straight rise has cleared the neighbours."""
        hanging = self.size[2] / 2 * UP - grip
        way = [grip + (lift - HEADROOM + 2 * ROOM) * UP]
        goal, furthest = seat * (1, 1, 0) + (self.size[2] / 2 + lift) * UP, HORIZON * self._scale
        self.policy.reset()
        for _ in range(2 * MAX_STEPS):
            block = way[-1] + hanging
            if np.linalg.norm((goal - block) / self._scale) < ARRIVED:
                return np.array(way)
            shown = block + np.clip(goal - block, -furthest, furthest)
            step = self._ask(way[-1], block, shown, (block + shown) * (0.5, 0.5, 0), True)[0]
            step[2] = max(step[2], way[0][2] - way[-1][2])
            way.append(way[-1] + step)
        return None

    @property
    def _scale(self) -> Floats:
        return self.size / CUBE

    def _ask(
        self, tips: Floats, block: Floats, goal: Floats, origin: Floats, closed: bool
    ) -> tuple[Floats, bool]:
        tips, block, goal = ((each - origin) / self._scale for each in (tips, block, goal))
        action = self.policy(observe(tips + TIPS * UP, block, goal, closed=closed))
        return action[:3] * STRIDE * self._scale, closes(action)

    def _is_round_it(self, tips: Floats) -> bool:
        between = abs(tips[1]) + self.size[1] / 2 < self.gap / 2
        firm = abs(tips[0]) < FIRM * self.size[0] / 2 and tips[2] < FIRM * self.size[2]
        return bool(between and firm)

    def _passes(self, start: Floats, end: Floats) -> bool:
        x, y, z = np.abs(np.linspace(start, end, 17)).T
        thickness, width, _ = self.tool.finger
        from_finger = np.abs(y - (self.gap + thickness) / 2)
        hits = (
            (x < (self.size[0] + width) / 2 + ROOM)
            & (from_finger < (self.size[1] + thickness) / 2 + ROOM)
            & (z < self.size[2] + ROOM)
        )
        return not hits.any()
