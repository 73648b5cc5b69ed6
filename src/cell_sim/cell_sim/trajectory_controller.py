"""ros2_control's joint_trajectory_controller, with the tolerances that the UR driver gives it."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from cell_core.arrays import Floats
from cell_core.moves import JointSample

PATH_TOLERANCE = 0.2
GOAL_TOLERANCE = 0.1
STOPPED_VELOCITY = 0.2
MAX_FINAL_VELOCITY = float(np.finfo(np.float32).eps)


class Rejected(Exception):
    """The goal is not accepted. The real controller tells the reason only to its log."""


class Outcome(Enum):
    SUCCEEDED = auto()
    CANCELED = auto()
    PREEMPTED = auto()
    PATH_TOLERANCE_VIOLATED = auto()
    GOAL_TOLERANCE_VIOLATED = auto()


@dataclass(frozen=True)
class Point:
    time: float
    """From the trajectory's start."""
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()
    effort: Sequence[float] = ()


@dataclass(eq=False)
class Goal:
    joints: Sequence[str]
    points: Sequence[Point]
    stamp: float = 0.0
    """When the trajectory starts; 0 is on arrival."""
    path_tolerance: Mapping[str, float] = field(default_factory=dict)
    """Of position, by joint. 0 keeps the default and -1 removes the check."""
    goal_tolerance: Mapping[str, float] = field(default_factory=dict)
    goal_time: float = 0.0
    """How long after its end the goal may take to be met; 0 is without limit."""
    outcome: Outcome | None = None
    """Set by the controller when the goal ends."""


def validate(goal: Goal, joints: Sequence[str], now: float) -> None:
    """Like the real controller, this lets NaN, any speed and a distant first point through."""
    if sorted(goal.joints) != sorted(joints):
        raise Rejected(f"The joints {list(goal.joints)} are not the controller's joints.")
    if not goal.points:
        raise Rejected("The trajectory has no points.")
    count, last = len(joints), goal.points[-1]
    for number, point in enumerate(goal.points):
        optional = {len(point.velocities), len(point.accelerations)}
        if len(point.positions) != count or not optional <= {0, count}:
            raise Rejected(f"Point {number} does not have one value for each joint.")
        if len(point.effort):
            raise Rejected("The controller has no effort interface.")
        if number and point.time <= goal.points[number - 1].time:
            raise Rejected(f"The time does not increase at point {number}.")
    if any(abs(velocity) > MAX_FINAL_VELOCITY for velocity in last.velocities):
        raise Rejected("The velocity at the last point is not zero.")
    if goal.stamp and goal.stamp + last.time < now:
        raise Rejected("The trajectory ends in the past.")


class TrajectoryController:
    def __init__(self, joints: Sequence[str], positions: Floats) -> None:
        self.joints = joints
        self.reference = positions
        """The positions that the servos are told to reach."""
        self._run: _Run | None = None

    @property
    def busy(self) -> bool:
        return self._run is not None

    def accept(self, goal: Goal, measured: JointSample) -> None:
        """Discard any running trajectory, and lead in to the new one from the measured state."""
        validate(goal, self.joints, measured.stamp)
        self._end(Outcome.PREEMPTED, measured.positions)
        self._run = _Run(goal, self.joints, measured)

    def cancel(self, measured: JointSample) -> None:
        self._end(Outcome.CANCELED, measured.positions)

    def hold(self, positions: Floats) -> None:
        """As when the controller is deactivated and activated again."""
        self._end(Outcome.PREEMPTED, positions)
        self.reference = positions

    def update(self, now: float, measured: JointSample) -> None:
        run = self._run
        if run is None:
            return
        self.reference = run.sample(now)
        error = np.abs(self.reference - measured.positions)
        if now < run.end:
            if not (error <= run.path_tolerance).all():
                self._end(Outcome.PATH_TOLERANCE_VIOLATED, measured.positions)
        elif (error <= run.goal_tolerance).all() and (
            np.abs(measured.velocities) <= STOPPED_VELOCITY
        ).all():
            self._end(Outcome.SUCCEEDED, self.reference)
        elif 0 < run.goal.goal_time < now - run.end:
            self._end(Outcome.GOAL_TOLERANCE_VIOLATED, measured.positions)

    def _end(self, outcome: Outcome, hold: Floats) -> None:
        if self._run is not None:
            self._run.goal.outcome = outcome
            self._run, self.reference = None, hold


# Coefficients of s^0, s^1, ... for 0 <= s <= 1, from the values at s = 0 and then those at s = 1.
# The key is how many of position, velocity and acceleration both ends give.
_HERMITE: dict[int, Floats] = {
    1: np.array([[1.0, 0], [-1, 1]]),
    2: np.array([[1.0, 0, 0, 0], [0, 1, 0, 0], [-3, -2, 3, -1], [2, 1, -2, 1]]),
    3: np.array(
        [
            [1, 0, 0, 0, 0, 0],
            [0, 1, 0, 0, 0, 0],
            [0, 0, 0.5, 0, 0, 0],
            [-10, -6, -1.5, 10, -4, 0.5],
            [15, 8, 1.5, -15, 7, -1],
            [-6, -3, -0.5, 6, -3, 0.5],
        ]
    ),
}
_POWERS = np.arange(6)


class _Run:
    """An accepted goal, on the controller's clock and in its joint order."""

    def __init__(self, goal: Goal, joints: Sequence[str], measured: JointSample) -> None:
        self.goal = goal
        order = [list(goal.joints).index(name) for name in joints]
        start = goal.stamp or measured.stamp
        self._times = [start + point.time for point in goal.points]
        self._knots = [_derivatives(point)[:, order] for point in goal.points]
        if self._times[0] > measured.stamp:
            self._times.insert(0, measured.stamp)
            self._knots.insert(0, np.array([measured.positions, measured.velocities]))
        self.end = self._times[-1]
        self.path_tolerance = _tolerances(goal.path_tolerance, joints, PATH_TOLERANCE)
        self.goal_tolerance = _tolerances(goal.goal_tolerance, joints, GOAL_TOLERANCE)

    def sample(self, now: float) -> Floats:
        after = bisect_right(self._times, now)
        if after == len(self._times):
            return np.array(self._knots[-1][0])
        begin, span = self._times[after - 1], self._times[after] - self._times[after - 1]
        first, second = self._knots[after - 1], self._knots[after]
        given = min(len(first), len(second))
        weights = ((now - begin) / span) ** _POWERS[: 2 * given] @ _HERMITE[given]
        weights = weights.reshape(2, given) * span ** _POWERS[:given]
        position: Floats = weights[0] @ first[:given] + weights[1] @ second[:given]
        return position


def _derivatives(point: Point) -> Floats:
    if not len(point.velocities):
        return np.array([point.positions], float)
    rows = (point.positions, point.velocities, point.accelerations)
    return np.array([row for row in rows if len(row)], float)


def _tolerances(given: Mapping[str, float], joints: Sequence[str], default: float) -> Floats:
    values = np.array([given.get(name) or default for name in joints])
    return np.where(values < 0, np.inf, values)
