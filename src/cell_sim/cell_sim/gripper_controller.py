"""The verdicts of ros2_control's gripper action controller, with its makers' stock settings."""

from dataclasses import dataclass
from enum import Enum, auto

# Both are of one finger's joint, which moves half as far as the gap.
GOAL_TOLERANCE = 0.01
STALL_VELOCITY = 0.001
STALL_TIMEOUT = 1.0
ROBOTIQ_STALL_TIMEOUT = 0.05
"""Its driver reports no velocity, so any longer move is a stall."""


class Verdict(Enum):
    REACHED = auto()
    """Given up to 20 mm of gap before the goal, while the fingers still move."""
    STALLED = auto()
    """What a good grip on a wide part earns. The action is aborted, but a Robotiq's succeeds."""
    CANCELED = auto()
    PREEMPTED = auto()


@dataclass(eq=False)
class Grip:
    gap: float
    force: float
    outcome: Verdict | None = None
    """Set by the controller when the goal ends."""


class GripperController:
    """Only judges: the fingers keep pressing towards the goal whatever the verdict."""

    def __init__(self, robotiq: bool) -> None:
        self._robotiq = robotiq
        self._grip: Grip | None = None
        self._last_moved = 0.0

    def accept(self, grip: Grip, now: float) -> None:
        self.end(Verdict.PREEMPTED)
        self._grip, self._last_moved = grip, now

    def update(self, now: float, gap: float, gap_velocity: float) -> None:
        if self._grip is None:
            return
        if self._robotiq:
            if now - self._last_moved > ROBOTIQ_STALL_TIMEOUT:
                self.end(Verdict.STALLED)
        elif abs(gap - self._grip.gap) / 2 < GOAL_TOLERANCE:
            self.end(Verdict.REACHED)
        elif abs(gap_velocity) / 2 > STALL_VELOCITY:
            self._last_moved = now
        elif now - self._last_moved > STALL_TIMEOUT:
            self.end(Verdict.STALLED)

    def end(self, verdict: Verdict) -> None:
        if self._grip is not None:
            self._grip.outcome, self._grip = verdict, None
