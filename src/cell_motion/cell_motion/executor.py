"""Runs one trajectory on the controller and watches it until the arm stands still."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.moves import Block, JointSample, Trajectory
from cell_core.protocols import Clock, Controller, Progress, Robot
from cell_motion import gate
from cell_motion.braking import braking
from cell_motion.contact import ContactGuard
from cell_motion.latch import Latch
from cell_motion.scene import Layout
from cell_motion.splicing import DELIVERY, UNSCALED, replacement, spliced
from cell_motion.spline import PERIOD
from cell_motion.tracking import PAUSED, SERVO_LAG, Tracker
from cell_motion.waiting import MAX_AGE, MOMENT, POLL, is_fresh, patiently

NOTICES = (0.025, 0.04, 0.15, 0.5)
"""Seconds from asking for a new tail until it takes over. The longer ones are for a busy CPU."""
NUDGED = 0.0005
"""Radians by which a stopped arm may differ from what its controller holds."""

Revise = Callable[[Trajectory, float], Trajectory | None]
"""Given a trajectory and a phase: a new rest for it, or None to leave it as it is.

The new rest starts in the state at that phase, ends at rest, and has been checked like any move.
"""


class Executor:
    def __init__(
        self,
        layout: Layout,
        controller: Controller,
        robot: Robot,
        clock: Clock,
        latch: Latch,
        speed: float = 1.0,
    ) -> None:
        self._layout, self._controller, self._robot = layout, controller, robot
        self._clock, self._latch, self._speed = clock, latch, speed
        self._guard = ContactGuard(layout, robot, clock)
        self._held_at: Floats | None = None

    def measure(self, *, at_rest: bool = False) -> JointSample:
        """A fresh joint state, waiting a moment for one if need be."""
        deadline = self._clock.now() + MOMENT
        while True:
            try:
                self._robot.check()
            except Failure as failure:
                raise self._latch.trip(failure.code, failure.message) from failure
            try:
                return self._resting_sample() if at_rest else self._sample()
            except Failure:
                if self._clock.now() > deadline:
                    raise
            self._latch.refuse_if_latched()
            self._clock.sleep(POLL)

    def run(
        self,
        trajectory: Trajectory,
        held: Block | None = None,
        revise: Revise | None = None,
        *,
        probing: bool = False,
        pace: float = 1.0,
    ) -> bool:
        """Follow a trajectory that has passed the gate. Whatever happens, leave the arm stopped.

        When `probing`, a light contact ends it and is no fault. Returns whether one did.
        """
        try:
            patiently(lambda: self._guard.begin(held), self._clock)
        except Failure as failure:
            cause = self._cause(failure)
            raise self._latch.trip(cause.code, cause.message) from failure
        # Planning took time, in which the arm may have been moved or stopped.
        gate.check_start(trajectory, self.measure(at_rest=True))
        self._latch.checkpoint()
        try:
            touched = self._follow(trajectory, revise, probing, min(self._speed, pace))
        except Failure as failure:
            # Where the arm is or what it will do is unknown, so no new trajectory is safe to send.
            self._abort()
            cause = self._cause(failure)
            raise self._latch.trip(cause.code, cause.message) from failure
        except BaseException as error:
            self._latch.trip(Code.ARM_FAULT, f"Motion broke off: {error!r}.")
            self._abort()
            raise
        self._latch.checkpoint()
        if not touched:
            self._guard.arrived()
        return touched

    def secure(self) -> None:
        """While the robot has a fault: leave nothing that it could resume or jump back to."""
        self._robot.secure()
        # Its program may be beyond the cell's reach. The controller then keeps its last command.
        with suppress(Failure):
            here = self._resting_sample().positions
            if self._held_at is None or np.abs(here - self._held_at).max() > NUDGED:
                self._held_at, still = here, np.zeros((2, len(here)))
                times = np.array([0, PERIOD])
                self._controller.follow(Trajectory(times, here + still, still, still))

    def _follow(
        self, trajectory: Trajectory, revise: Revise | None, probing: bool, speed: float
    ) -> bool:
        self._held_at = None
        sent = self._sample().stamp
        self._controller.follow(trajectory.paced(speed))
        started = (sent + self._sample().stamp) / 2
        tracker = Tracker(trajectory, started, speed, self._robot.accuracy)
        while not tracker.has_settled(self._watch(tracker)):
            if self._latch.interrupted:
                self._brake(tracker)
                break
            if revise:
                self._replace(tracker, revise)
            self._clock.sleep(POLL)
            if probing and self._guard.feels(self._layout.config.grasping.seating_force):
                # Cancelling stops at the measured posture, so the servos' lag presses no further.
                self._controller.cancel()
                self._guard.broke_off()
                self._clock.sleep(SERVO_LAG)
                patiently(self._resting_sample, self._clock)
                return True
        return False

    def _brake(self, tracker: Tracker) -> None:
        def tail(trajectory: Trajectory, phase: float) -> Trajectory | None:
            """Worked out in real time, so that a slowed arm still brakes with its full limits."""
            pace = tracker.pace
            if phase + SERVO_LAG * pace >= trajectory.times[-1]:
                return None
            stop = braking(self._layout.config.arm, trajectory.paced(pace), phase / pace)
            gate.check_limits(self._layout, stop, jerk=False)
            return stop.paced(1 / pace)

        braked = False
        while tracker.scaling >= PAUSED:
            braked = braked or self._replace(tracker, tail)
            if tracker.has_settled(self._watch(tracker)):
                return
            self._clock.sleep(POLL)
        # The arm stands, and would go on with the slider if the trajectory stayed.
        self._controller.cancel()
        patiently(self._resting_sample, self._clock)

    def _replace(self, tracker: Tracker, revise: Revise) -> bool:
        """Whether there was a new tail to send."""
        # A slowed controller leads in to a new trajectory, which would ripple before an early tail.
        for notice in NOTICES if tracker.scaling >= UNSCALED else NOTICES[1:]:
            phase = tracker.phase(self._watch(tracker).stamp + notice)
            tail = None if tracker.scaling < PAUSED else revise(tracker.trajectory, phase)
            if tail is None:
                return False
            now = self._watch(tracker).stamp
            if tracker.phase(now + DELIVERY) <= phase:
                tracker.trajectory = spliced(tracker.trajectory, phase, tail)
                new = replacement(tracker, now)
                tracker.origin = new.origin
                self._controller.follow(new.trajectory, new.start)
                return True
        raise Failure(Code.ARM_FAULT, "This computer is too busy to steer the arm. Unburden it.")

    def _watch(self, tracker: Tracker) -> JointSample:
        self._robot.check()
        sample = self._sample()
        tracker.check_clock(sample.stamp)
        self._guard.check(tracker, sample.stamp)
        if self._controller.progress() is Progress.FAILED:
            raise Failure(
                Code.ARM_FAULT,
                "The arm's controller gave up the trajectory. Its log has the reason.",
            )
        tracker.update(sample, self._robot.scaling(), self._controller.report())
        return sample

    def _abort(self) -> None:
        self._guard.broke_off()
        with suppress(Failure):
            self._controller.cancel()
        with suppress(Failure):
            # A robot's own account of a stop can come later than its effects.
            self._clock.sleep(MAX_AGE + 2 * POLL)
            patiently(self._resting_sample, self._clock, 2 * MAX_AGE)

    def _cause(self, symptom: Failure) -> Failure:
        """A fault of the robot explains more than what the executor saw of it."""
        contact = symptom.code is Code.CONTACT
        try:
            self._robot.check()
        except Failure as fault:
            self.secure()
            return Failure(Code.CONTACT, f"{symptom} {fault}") if contact else fault
        return symptom if contact else Failure(Code.ARM_FAULT, symptom.message)

    def _resting_sample(self) -> JointSample:
        sample = self._sample()
        if not gate.is_at_rest(sample):
            raise Failure(Code.ARM_FAULT, "The arm is moving, though the cell is not moving it.")
        return sample

    def _sample(self) -> JointSample:
        before = self._clock.now()
        sample = self._controller.sample()
        if not is_fresh(sample.stamp, before, self._clock.now()):
            raise Failure(
                Code.ARM_FAULT,
                "The arm's joint states are stale, or on another clock "
                f"({before - sample.stamp:.2f} s old). Check its driver and its cable.",
            )
        if not np.isfinite(np.append(sample.positions, sample.velocities)).all():
            raise Failure(Code.ARM_FAULT, "The arm reports joint states that are not finite.")
        return sample
