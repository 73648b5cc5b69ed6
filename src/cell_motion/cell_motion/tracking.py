"""Judging from joint states alone whether the arm follows a trajectory."""

import numpy as np

from cell_core.errors import Code, Failure
from cell_core.moves import JointSample, Trajectory
from cell_motion.gate import is_at_rest
from cell_motion.spline import Spline

SETTLED = 2e-4
"""Radians on every joint: 0.1 mm at half a metre."""
OFF_PATH = 0.03
"""Radians. Measured from the path, not from the schedule, as a speed slider delays the arm."""
PATIENCE = 0.5
LEAST_ADVANCE = 0.025
"""Seconds of the trajectory that the arm must cover in every `PATIENCE` seconds."""
SERVO_LAG = 0.025
"""How far a typical arm trails its command, s."""
ON_SCHEDULE = 0.08
"""An arm that trails the clock by more than this is being slowed by its controller, s."""


class Tracker:
    """How far along a trajectory the arm has come, and how far from it it is."""

    def __init__(self, trajectory: Trajectory, started: float) -> None:
        self.trajectory, self.started = trajectory, started
        self.reached = 0.0
        """Seconds into the trajectory."""
        self._milestone, self._milestone_stamp = 0.0, started

    def update(self, sample: JointSample) -> None:
        times, positions = self.trajectory.times, self.trajectory.positions
        # A path may double back, so look only where the arm can be by now.
        window = (self.reached - ON_SCHEDULE, sample.stamp - self.started + ON_SCHEDULE)
        first, last = np.searchsorted(times, window)
        first = min(max(first - 1, 0), len(times) - 2)
        span = slice(first, max(last, first + 1) + 1)
        origins, edges = positions[span][:-1], np.diff(positions[span], axis=0)
        offsets = sample.positions - origins
        shares = np.clip((offsets * edges).sum(axis=1) / ((edges**2).sum(axis=1) + 1e-18), 0, 1)
        errors = np.abs(offsets - shares[:, None] * edges).max(axis=1)
        nearest = int(errors.argmin())
        if errors[nearest] > OFF_PATH:
            raise Failure(Code.ARM_FAULT, f"The arm is {errors[nearest]:.3f} rad off its path.")
        self.reached = float(np.interp(shares[nearest], (0, 1), times[span][nearest : nearest + 2]))

        if self.reached >= self._milestone + LEAST_ADVANCE:
            self._milestone, self._milestone_stamp = self.reached, sample.stamp
        elif sample.stamp - self._milestone_stamp > PATIENCE:
            short = np.abs(sample.positions - positions[-1]).max()
            raise Failure(
                Code.ARM_FAULT, f"The arm is held up or paused, {short:.2g} rad short of its goal."
            )

    def has_settled(self, sample: JointSample) -> bool:
        times, positions = self.trajectory.times, self.trajectory.positions
        error = np.abs(sample.positions - positions[-1]).max()
        due = sample.stamp - self.started >= times[-1] - SERVO_LAG
        return bool(due and is_at_rest(sample) and error <= SETTLED)

    def commanded_phase(self, sample: JointSample, now: float) -> float:
        """The time into the trajectory that the controller is commanding."""
        if sample.stamp - self.started - self.reached <= ON_SCHEDULE:
            return now - self.started
        planned = Spline(self.trajectory).at(np.array([self.reached]), 1)[0]
        rate = np.clip(sample.velocities @ planned / (planned @ planned + 1e-12), 0, 1)
        return self.reached + float(rate) * (now - sample.stamp + SERVO_LAG)

    def divert(self, phase: float, tail: Trajectory, started: float) -> None:
        """Another trajectory took over at this phase. The arm trails, and is not there yet."""
        old = self.trajectory
        kept = old.times < phase
        self.trajectory = Trajectory(
            np.concatenate([old.times[kept], phase + tail.times]),
            np.concatenate([old.positions[kept], tail.positions]),
            np.concatenate([old.velocities[kept], tail.velocities]),
            np.concatenate([old.accelerations[kept], tail.accelerations]),
        )
        self.started = started - phase
