"""When the tool is where: the timing of waypoints that arrive while it moves.

The plan always ends at rest on the last waypoint known, so late waypoints mean a slower tool.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cell_core.arrays import Floats

TURN_LENGTH = 0.001
"""Metres of path that a radian counts as, so that a turn on the spot has a length too."""
CORNER_SHARE = 0.5
"""Of each acceleration, what is kept for changing direction. The rest changes speed.

With a fixed share, new waypoints can only relax the plan that the tool is already following.
"""
TRACE_PERIOD = 0.04
_NOTHING = 1e-12


@dataclass(frozen=True)
class ToolLimits:
    """In metres, radians and seconds."""

    speed: float
    acceleration: float
    turn_speed: float
    turn_acceleration: float


class _Leg(NamedTuple):
    """From one waypoint to the next. Speeds and accelerations are along the path."""

    end: float
    length: float
    pose: list[float]
    """At its end."""
    travel: complex
    turn: float
    """Like `travel`, for each metre of path."""
    top_speed: float
    entry_speed: float
    acceleration: float


class _Phase(NamedTuple):
    """A time of constant acceleration."""

    begins: float
    ends: float
    distance: float
    speed: float
    acceleration: float
    leg: _Leg

    def at(self, time: float) -> tuple[float, float]:
        elapsed = min(time, self.ends) - self.begins
        speed = max(0.0, self.speed + self.acceleration * elapsed)
        return self.distance + (self.speed + speed) / 2 * elapsed, speed


class Timeline:
    """Without `blends`, legs must come one at a time, and may use the whole acceleration."""

    def __init__(self, pose: Floats, limits: ToolLimits, *, blends: bool = True) -> None:
        self._limits = limits
        self._corner_share = CORNER_SHARE if blends else 0.0
        self._leg = _Leg(0.0, 0.0, pose.tolist(), 0j, 0.0, 0.0, 0.0, 0.0)
        self._legs = [self._leg]
        self._phases: list[_Phase] = []
        self._distance = self._speed = self.time = 0.0
        self._least_speed = math.inf
        self.trace: list[tuple[float, ...]] | None = None
        """Make it a list to have it filled with time, x and y."""

    @property
    def pose(self) -> Floats:
        leg = self._leg
        slope = np.array([leg.travel.real, leg.travel.imag, leg.turn])
        pose: Floats = np.array(leg.pose) - (leg.end - self._distance) * slope
        return pose

    @property
    def speeds(self) -> tuple[float, float]:
        """Of travel, and of turning to the left."""
        return self._speed * abs(self._leg.travel), self._speed * self._leg.turn

    @property
    def least_speed(self) -> float:
        """Of travel so far, leaving out the speeding up at the start."""
        return min(self._least_speed, self.speeds[0])

    def extend(self, poses: Floats) -> list[float]:
        """Go on along poses that begin at the last one known. Gives each one's path distance."""
        distances = [self._legs[-1].end]
        for start, end in pairwise(poses.tolist()):
            travel, turn = complex(end[0] - start[0], end[1] - start[1]), end[2] - start[2]
            if (length := math.hypot(abs(travel), TURN_LENGTH * turn)) > _NOTHING:
                self._legs.append(self._next_leg(length, end, travel / length, turn / length))
            distances.append(self._legs[-1].end)
        self._legs = [leg for leg in self._legs[:-1] if leg.end > self._distance] + self._legs[-1:]
        self._plan()
        return distances

    def run_until(self, time: float) -> None:
        """A time that has passed changes nothing."""
        while self.trace is not None and (tick := len(self.trace) * TRACE_PERIOD) <= time:
            self._advance(tick)
            self.trace.append((tick, *self.pose[:2]))
        self._advance(time)

    def _advance(self, time: float) -> None:
        if time <= self.time:
            return
        for phase in self._phases:
            if phase.begins < time and phase.ends > self.time:
                self._leg, (self._distance, self._speed) = phase.leg, phase.at(time)
                if phase.acceleration <= 0:
                    self._least_speed = min(self._least_speed, self.speeds[0])
        self.time = time

    def time_at(self, distance: float) -> float:
        """When the present plan gets this far along the path, or now if it has."""
        if distance <= self._distance or not self._phases:
            return self.time
        phase = next((each for each in self._phases[::-1] if each.distance < distance), None)
        if phase is None or distance >= self._legs[-1].end:
            return max(self.time, self._phases[-1].ends)
        way = distance - phase.distance
        speed = math.sqrt(max(0.0, phase.speed**2 + 2 * phase.acceleration * way))
        return phase.begins + 2 * way / (phase.speed + speed)

    def braking_begins(self) -> float:
        """When the tool starts to slow down for the last waypoint."""
        return max(
            (each.ends for each in self._phases if each.acceleration >= 0), default=self.time
        )

    def slowest(self) -> float:
        """The least speed of travel in the plan, but for a start from rest and the last braking."""
        until = self.braking_begins()
        ahead = [each for each in self._phases if each.distance and each.begins < until]
        return min((each.speed * abs(each.leg.travel) for each in ahead), default=0.0)

    def _next_leg(self, length: float, pose: list[float], travel: complex, turn: float) -> _Leg:
        limits, last = self._limits, self._legs[-1]
        top_speed = 1 / max(abs(travel) / limits.speed, abs(turn) / limits.turn_speed)
        acceleration = (1 - self._corner_share) / self._effort(travel, turn)
        entry_speed = min(top_speed, last.top_speed)
        if entry_speed and (corner := self._effort(travel - last.travel, turn - last.turn)):
            # The velocity changes by entry_speed * corner at the waypoint. The leg that follows
            # must last long enough for that, and it lasts at least length / top_speed.
            product = self._corner_share * length / corner
            entry_speed = min(entry_speed, math.sqrt(product))
            if entry_speed:
                top_speed = min(top_speed, product / entry_speed)
        end = last.end + length
        return _Leg(end, length, pose, travel, turn, top_speed, entry_speed, acceleration)

    def _effort(self, travel: complex, turn: float) -> float:
        """An acceleration, as a share of the limit that it comes nearest to."""
        limits = self._limits
        return max(abs(travel) / limits.acceleration, abs(turn) / limits.turn_acceleration)

    def _plan(self) -> None:
        exits = [0.0]
        for leg in self._legs[:0:-1]:
            stoppable = math.sqrt(exits[-1] ** 2 + 2 * leg.acceleration * leg.length)
            exits.append(min(leg.entry_speed, stoppable))
        self._phases = []
        time, distance, speed = self.time, self._distance, self._speed
        for leg, allowed in zip(self._legs, exits[::-1], strict=True):
            length, rate = leg.end - distance, leg.acceleration
            if length <= _NOTHING:
                continue
            final = min(allowed, math.sqrt(speed**2 + 2 * rate * length))
            peak = min(leg.top_speed, math.sqrt((speed**2 + final**2) / 2 + rate * length))
            level = length - (2 * peak**2 - speed**2 - final**2) / (2 * rate)
            for duration, initial, acceleration in (
                ((peak - speed) / rate, speed, rate),
                (level / peak, peak, 0.0),
                ((peak - final) / rate, peak, -rate),
            ):
                if duration > 1e-9:
                    phase = _Phase(time, time + duration, distance, initial, acceleration, leg)
                    self._phases.append(phase)
                    time, distance = phase.ends, phase.at(phase.ends)[0]
            distance, speed = leg.end, final
