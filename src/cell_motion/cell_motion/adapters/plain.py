"""An arm and a gripper with no maker's driver behind them: mock hardware, or the simulator."""

import math
from collections.abc import Callable

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.moves import ForceSample
from cell_core.protocols import Clock

POSITION_SERVO = 2e-4
"""The accuracy of an arm that takes position commands, rad: 0.1 mm at half a metre."""


class PlainArm:
    """Implements `Robot`. It has no state of its own to check or to recover."""

    accuracy: Floats | float = POSITION_SERVO

    def __init__(
        self,
        scaling: Callable[[], float] = lambda: 1.0,
        force: Callable[[], ForceSample | None] = lambda: None,
    ) -> None:
        self._scaling, self._force = scaling, force

    def scaling(self) -> float:
        return self._scaling()

    def force(self) -> ForceSample | None:
        return self._force()

    def check(self) -> None:
        pass

    def secure(self) -> None:
        pass

    def set_payload(self) -> None:
        pass

    def recover(self, checkpoint: Callable[[], None]) -> None:
        pass


class AbsentGripper:
    """Implements `Fingers` where the mock driver takes no commands. No grip is ever confirmed."""

    def __init__(self, tool: ToolConfig, clock: Clock) -> None:
        self._tool, self._clock = tool, clock
        self._gap = tool.stroke

    def sample(self) -> tuple[float, float]:
        return self._clock.now(), self._gap

    def command(self, gap: float, width: float, force: float) -> None:
        opening = self._tool.stroke if self._tool.opens_fully else gap
        self._gap = math.nan if closes(gap, width) else opening

    def busy(self) -> bool:
        return False


def closes(gap: float, width: float) -> bool:
    """Whether a command is to squeeze, and not to go to a gap."""
    return gap == 0 or width > 0
