"""Checkpoints, the end of a game, and the rewards: Bitter's equation 4.1, or one for pace."""

from dataclasses import dataclass
from typing import Literal

from cell_geometry.action_spaces import Straight
from cell_geometry.wires import LENGTH
from cell_learn.environments.wire_loop.settings import WireLoopSettings

CHECKPOINT_SPACING = 0.05
"""Along the wire, so going back and forth earns nothing."""
MARGIN = 0.007
"""A loop that comes nearer to the wire than this earns less, and nothing at a touch."""

CRAWL = 0.25
"""So does one that falls below this share of its speed limit, and nothing at a stop."""

Ending = Literal["goal", "contact", "timeout"]


@dataclass(frozen=True)
class Turn:
    """What one action came to."""

    place: float
    """Along the wire, where it ends."""
    ahead: float
    """How far it goes in the direction in which the loop faced."""
    seconds: float
    """That it adds to the game."""
    slowest: float
    """The loop's least speed."""
    gap: float
    """The least between loop and wire."""
    touched: bool


class Referee:
    def __init__(self, settings: WireLoopSettings, start: float = 0, goal: float = LENGTH) -> None:
        """Those two are places along the wire."""
        self._settings, self._place, self.goal = settings, start, goal
        self._checkpoints, self._steps_since = int(start / CHECKPOINT_SPACING), 0
        self.ending: Ending | None = None

    def judge(self, turn: Turn) -> float:
        """The action's reward."""
        settings = self._settings
        self._steps_since += 1
        if turn.touched or self._steps_since > settings.patience:
            self.ending = "contact" if turn.touched else "timeout"
            return -1.0
        if turn.place >= self.goal:
            self.ending = "goal"
        if (passed := int(turn.place / CHECKPOINT_SPACING)) > self._checkpoints:
            self._checkpoints, self._steps_since = passed, 0
        progress, self._place = turn.place - self._place, turn.place

        if settings.reward == "pace":
            # A product, for with a sum of penalties, ending the game is a beginner's best choice.
            pace = min(max(progress / max(settings.speed * turn.seconds, 1e-9), 0.0), 1.0)
            fluency = turn.slowest / (CRAWL * settings.speed) if settings.asynchronous else 1.0
            care = min(fluency, 1.0) * min(turn.gap / MARGIN, 1.0)
            fine = max(1 - turn.gap / settings.caution, 0.0) if settings.caution else 0.0
            return care * (1 + pace * progress / Straight.reach) / 2 - fine
        if self.ending or not self._steps_since:
            return 1.0
        forward = min(max(turn.ahead / Straight.reach, 0.0), 1.0)
        return settings.beta * forward - (1 - settings.beta) * self._steps_since / settings.patience
