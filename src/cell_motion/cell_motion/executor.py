"""Runs one trajectory on the controller and watches it until the arm stands still."""

from contextlib import suppress

import numpy as np

from cell_core.errors import Code, Failure
from cell_core.moves import JointSample, Trajectory
from cell_core.protocols import Clock, Controller, Progress
from cell_motion import gate
from cell_motion.braking import braking
from cell_motion.latch import Latch
from cell_motion.scene import Layout
from cell_motion.tracking import SERVO_LAG, Tracker

POLL = 0.005
MAX_AGE = 0.25
"""Of a joint state, s."""
REST_TIMEOUT = 1.0


def is_fresh(stamp: float, before: float, after: float) -> bool:
    """Whether a sample read between two times is current. One from the future has another clock."""
    return before - MAX_AGE <= stamp <= after + MAX_AGE


class Executor:
    def __init__(self, layout: Layout, controller: Controller, clock: Clock, latch: Latch) -> None:
        self._layout, self._controller, self._clock, self._latch = layout, controller, clock, latch

    def measure(self, *, at_rest: bool = False) -> JointSample:
        """A fresh joint state, waiting a moment for one if need be."""
        deadline = self._clock.now() + REST_TIMEOUT
        while True:
            try:
                sample = self._sample()
                if at_rest and not gate.is_at_rest(sample):
                    raise Failure(
                        Code.ARM_FAULT, "The arm is moving, though the cell is not moving it."
                    )
                return sample
            except Failure:
                if self._clock.now() > deadline:
                    raise
            self._latch.refuse_if_latched()
            self._clock.sleep(POLL)

    def run(self, trajectory: Trajectory) -> None:
        """Follow a trajectory that has passed the gate. Whatever happens, leave the arm stopped."""
        # Planning took time, in which the arm may have been moved or stopped.
        gate.check_start(trajectory, self.measure())
        self._latch.checkpoint()
        try:
            tracker = Tracker(trajectory, self._send(trajectory))
            while not tracker.has_settled(sample := self._watch(tracker)):
                if self._latch.interrupted:
                    self._brake(tracker, sample)
                    break
                self._clock.sleep(POLL)
        except BaseException as error:
            # Where the arm is or what it will do is unknown, so no new trajectory is safe to send.
            reason = (
                error.message if isinstance(error, Failure) else f"Motion broke off: {error!r}."
            )
            fault = self._latch.trip(Code.ARM_FAULT, reason)
            with suppress(Failure):
                self._controller.cancel()
            if isinstance(error, Failure):
                raise fault from error
            raise
        self._latch.checkpoint()

    def _send(self, trajectory: Trajectory) -> float:
        """Returns the likeliest time at which the controller began."""
        sent = self._clock.now()
        self._controller.follow(trajectory)
        return (sent + self._clock.now()) / 2

    def _brake(self, tracker: Tracker, sample: JointSample) -> None:
        phase = tracker.commanded_phase(sample, self._clock.now())
        if phase + SERVO_LAG < tracker.trajectory.times[-1]:
            stop = braking(self._layout.config.arm, tracker.trajectory, phase)
            gate.check_limits(self._layout, stop, jerk=False)
            tracker.divert(phase, stop, self._send(stop))
        while not tracker.has_settled(self._watch(tracker)):
            self._clock.sleep(POLL)

    def _watch(self, tracker: Tracker) -> JointSample:
        sample = self._sample()
        if self._controller.progress() is Progress.FAILED:
            raise Failure(Code.ARM_FAULT, "The arm's controller gave up the trajectory.")
        tracker.update(sample)
        return sample

    def _sample(self) -> JointSample:
        before = self._clock.now()
        sample = self._controller.sample()
        if not is_fresh(sample.stamp, before, self._clock.now()):
            raise Failure(
                Code.ARM_FAULT,
                "The arm's joint states are stale, or on another clock "
                f"({before - sample.stamp:.2f} s old).",
            )
        if not np.isfinite([sample.positions, sample.velocities]).all():
            raise Failure(Code.ARM_FAULT, "The arm reports joint states that are not finite.")
        return sample
