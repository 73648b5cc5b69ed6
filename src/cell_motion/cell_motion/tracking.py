"""Where in a trajectory the controller is, and whether the arm follows it there.

A phase is a time on the trajectory as it was planned. The pace is how fast the phase advances:
the cell's `speed` times the robot's own speed scaling.
"""

from collections import deque

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.moves import JointSample, Trajectory
from cell_motion.gate import is_at_rest

OFF_PATH = 0.03
"""Radians, from the stretch of the path that is commanded within `MAX_LAG` of now."""
MAX_LAG = 0.25
SERVO_LAG = 0.025
"""How far a typical arm trails its command, s."""
SETTLING = 1.0
"""From the end of the command until the arm must have arrived, s."""
PAUSED = 0.005
"""A speed scaling below this is a standstill. A pendant's slider goes no lower than twice it."""
PATIENCE = 2.0
"""Seconds of standstill. After a longer one, nobody expects the arm to go on."""
MAX_STEP = 2.0
"""Between two joint states that are read in turn, s."""
MEMORY = 400
"""Updates. They span more than the age of any useful report."""


class Tracker:
    def __init__(
        self, trajectory: Trajectory, started: float, speed: float, accuracy: Floats | float
    ) -> None:
        self.trajectory, self.speed, self._accuracy = trajectory, speed, accuracy
        self.scaling = 1.0
        self.origin = 0.0
        """The phase from which the controller counts the trajectory that it has now."""
        # The pace is summed over time, and the controller's own reports correct the sum.
        self._stamps, self._sums = deque([started], MEMORY), deque([0.0], MEMORY)
        self._correction = 0.0
        self._milestone, self._milestone_stamp = 0.0, started
        self._running_at = started

    @property
    def pace(self) -> float:
        return self.speed * self.scaling

    def phase(self, stamp: float) -> float:
        """What the controller commands at a time, past or to come."""
        return self._sum(stamp) + self._correction

    def check_clock(self, stamp: float) -> None:
        if abs(step := stamp - self._stamps[-1]) > MAX_STEP:
            raise Failure(
                Code.ARM_FAULT,
                f"The clock jumped by {step:+.1f} s during a move, or this computer stalled. "
                "Have its time service slew the clock, and never step it.",
            )

    def update(
        self, sample: JointSample, scaling: float, report: tuple[float, float] | None
    ) -> None:
        """Fails if the arm does not follow. `report` is as `Controller.report` gives it."""
        self.scaling = scaling
        if sample.stamp > self._stamps[-1]:
            self._sums.append(self._sum(sample.stamp))
            self._stamps.append(sample.stamp)
        if report is not None and report[0] >= self._stamps[0]:
            self._correction = self.origin + report[1] * self.speed - self._sum(report[0])
        self._check_path(sample)
        self._check_progress(sample)

    def has_settled(self, sample: JointSample) -> bool:
        due = self.phase(sample.stamp + SERVO_LAG) >= self.trajectory.times[-1]
        error = np.abs(sample.positions - self.trajectory.positions[-1])
        return bool(due and is_at_rest(sample) and (error <= self._accuracy).all())

    def _sum(self, stamp: float) -> float:
        if stamp >= self._stamps[-1]:
            return self._sums[-1] + self.pace * (stamp - self._stamps[-1])
        return float(np.interp(stamp, self._stamps, self._sums))

    def _check_path(self, sample: JointSample) -> None:
        times, positions = self.trajectory.times, self.trajectory.positions
        window = self.phase(sample.stamp - MAX_LAG), self.phase(sample.stamp + MAX_LAG)
        first, last = np.searchsorted(times, window).tolist()
        first = min(max(first - 1, 0), len(times) - 2)
        stretch = positions[first : max(last, first + 1) + 1]
        edges, offsets = np.diff(stretch, axis=0), sample.positions - stretch[:-1]
        shares = np.clip((offsets * edges).sum(axis=1) / ((edges**2).sum(axis=1) + 1e-18), 0, 1)
        error = np.abs(offsets - shares[:, None] * edges).max(axis=1).min()
        if error > OFF_PATH:
            raise Failure(
                Code.ARM_FAULT,
                f"The arm is held up or off its path, by {error:.3f} rad. Find what hinders it.",
            )

    def _check_progress(self, sample: JointSample) -> None:
        phase = self.phase(sample.stamp)
        if phase >= self._milestone + PAUSED * self.speed * PATIENCE:
            self._milestone, self._milestone_stamp = phase, sample.stamp
        elif sample.stamp - self._milestone_stamp > PATIENCE:
            raise Failure(
                Code.ARM_FAULT,
                f"The arm has been paused for {PATIENCE:g} s, so its move is given up. "
                "Check the pendant's speed slider, and that its program plays.",
            )
        if phase < self.trajectory.times[-1]:
            self._running_at = sample.stamp
        elif sample.stamp - self._running_at > SETTLING and not self.has_settled(sample):
            short = np.abs(sample.positions - self.trajectory.positions[-1]).max()
            raise Failure(
                Code.ARM_FAULT,
                f"The arm did not settle at its goal, and is {short:.2g} rad from it. "
                "Find what hinders it, and check tool.mass.",
            )
