"""ros2_control's joint_trajectory_controller, with the settings that the cell gives it.

It leads in to a trajectory from its last command, and ramps down when a goal is cut short.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from cell_core.arrays import Floats
from cell_core.moves import JointSample
from cell_sim.bodies import STEP

# The UR driver's stock tolerances, which config/drivers gives to the FR3 too.
PATH_TOLERANCE = 0.2
GOAL_TOLERANCE = 0.1
STOPPED_VELOCITY = 0.2
DECELERATION = 10.0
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
    report: tuple[float, float] | None = None
    """The last update's stamp, and how far the controller's own clock then was into the goal."""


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
        self.active = True
        self._run: _Run | None = None

    @property
    def busy(self) -> bool:
        return self._run is not None

    @property
    def destination(self) -> Floats:
        last: Floats = self.forecast([math.inf])[0]
        return last

    def forecast(self, ahead: Iterable[float]) -> Floats:
        """The commands after so many seconds at full speed, if nothing intervenes."""
        if (run := self._run) is None:
            return np.array([self.reference for _ in ahead])
        # A run's clock is that of its last update, or of its first if that is yet to come.
        now = run.clock + STEP if run.goal.report else run.clock
        return np.array([run.state(now + seconds)[0] for seconds in ahead])

    def vet(self, goal: Goal, now: float) -> None:
        if not self.active:
            raise Rejected("The controller is not active.")
        validate(goal, self.joints, now)

    def accept(self, goal: Goal, now: float) -> None:
        """Discard any running trajectory. The new one begins with the next update."""
        self.vet(goal, now)
        self._begin(goal, now, Outcome.PREEMPTED)

    def cancel(self, measured: JointSample) -> None:
        if self._run is not None and not self._run.holding:
            self._ramp_down(Outcome.CANCELED, measured)

    def deactivate(self) -> None:
        self._end(Outcome.PREEMPTED)
        self.active = False

    def activate(self, positions: Floats) -> None:
        self._end(Outcome.PREEMPTED)
        self.reference, self.active = positions, True

    def update(self, now: float, measured: JointSample, scaling: float = 1.0) -> None:
        """Once every step. Like the real one, it commands what is due a whole step later."""
        run = self._run
        if run is None:
            return
        run.tick(now, scaling)
        self.reference = run.state(run.clock + STEP)[0]
        if run.holding:
            if run.clock >= run.end:
                self._run = None
            return
        error = np.abs(self.reference - measured.positions)
        if run.clock < run.end:
            if not (error <= run.path_tolerance).all():
                self._ramp_down(Outcome.PATH_TOLERANCE_VIOLATED, measured)
        elif (error <= run.goal_tolerance).all() and (
            np.abs(measured.velocities) <= STOPPED_VELOCITY
        ).all():
            self._end(Outcome.SUCCEEDED)
        elif 0 < run.goal.goal_time < run.clock - run.end:
            self._ramp_down(Outcome.GOAL_TOLERANCE_VIOLATED, measured)

    def _begin(self, goal: Goal, now: float, outcome: Outcome, holding: bool = False) -> None:
        last = np.array([self.reference, *np.zeros((2, len(self.joints)))])
        if (run := self._run) is not None:
            last = run.state(run.clock + STEP, 3) if run.goal.report else run.before
        self._end(outcome)
        self._run = _Run(goal, self.joints, now, last, holding)

    def _ramp_down(self, outcome: Outcome, measured: JointSample) -> None:
        """Each joint by itself, and from its measured state, so the command steps back to that."""
        braking = -np.sign(measured.velocities) * DECELERATION
        durations = np.abs(measured.velocities) / DECELERATION
        points = []
        for step in range(math.ceil(durations.max() / STEP) + 1):
            time = np.minimum(step * STEP, durations)
            positions = measured.positions + (measured.velocities + braking * time / 2) * time
            points.append(Point(step * STEP, positions.tolist()))
        self._begin(Goal(self.joints, points), measured.stamp, outcome, holding=True)
        self.reference = measured.positions

    def _end(self, outcome: Outcome) -> None:
        if self._run is not None:
            self._run.goal.outcome, self._run = outcome, None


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
# The n-th derivative of s^p is _FALLING[n, p] * s^_LOWERED[n, p].
_FALLING = np.array([[math.perm(power, order) for power in range(6)] for order in range(3)])
_LOWERED = np.maximum(_POWERS - _POWERS[:3, None], 0)


class _Run:
    """An accepted goal, on the controller's own clock and in its joint order."""

    def __init__(
        self,
        goal: Goal,
        joints: Sequence[str],
        now: float,
        before: Floats,
        holding: bool,
    ) -> None:
        """`before` is the last command with its derivatives. Nothing judges a `holding` run."""
        self.goal, self.before, self.holding = goal, before, holding
        order = [list(goal.joints).index(name) for name in joints]
        self.clock = now + STEP
        """Starts at the real time of the first update, and then follows the speed scaling."""
        self._start = goal.stamp or self.clock
        self._times = [self._start + point.time for point in goal.points]
        self._knots = [_derivatives(point)[:, order] for point in goal.points]
        if self._times[0] > self.clock:
            self._times.insert(0, now)
            self._knots.insert(0, before)
        self.end = self._times[-1]
        self.path_tolerance = _tolerances(goal.path_tolerance, joints, PATH_TOLERANCE)
        self.goal_tolerance = _tolerances(goal.goal_tolerance, joints, GOAL_TOLERANCE)

    def tick(self, now: float, scaling: float) -> None:
        if self.goal.report:
            self.clock += (now - self.goal.report[0]) * scaling
        self.goal.report = now, self.clock - self._start

    def state(self, time: float, rows: int = 1) -> Floats:
        """The position, and after it as many of its derivatives as make up `rows`."""
        after = bisect_right(self._times, time)
        if after == len(self._times):
            return np.outer(_POWERS[:rows] == 0, self._knots[-1][0])
        begin, span = self._times[after - 1], self._times[after] - self._times[after - 1]
        first, second = self._knots[after - 1], self._knots[after]
        given = min(len(first), len(second))
        scales = span ** _POWERS[:given, None]
        ends = np.concatenate([first[:given] * scales, second[:given] * scales])
        basis = _FALLING[:rows] * ((time - begin) / span) ** _LOWERED[:rows]
        state: Floats = (
            basis[:, : 2 * given] @ _HERMITE[given] @ ends / span ** _POWERS[:rows, None]
        )
        return state


def _derivatives(point: Point) -> Floats:
    if not len(point.velocities):
        return np.array([point.positions], float)
    rows = (point.positions, point.velocities, point.accelerations)
    return np.array([row for row in rows if len(row)], float)


def _tolerances(given: Mapping[str, float], joints: Sequence[str], default: float) -> Floats:
    values = np.array([given.get(name) or default for name in joints])
    return np.where(values < 0, np.inf, values)
