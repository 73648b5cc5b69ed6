"""Jerk-limited timing of a whole move, by Ruckig, one state-to-state leg at a time.

The arm speeds up along the retreat, crosses the free section in the least time from that moving
state to the one in which it joins the approach, and slows down along it. So the corners are
rounded beyond the straight lengths, and the wrist has the whole free section in which to turn.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import ruckig

from cell_core.arrays import Floats
from cell_core.config import ArmConfig
from cell_core.errors import Code, Failure
from cell_core.moves import Trajectory
from cell_geometry.limits import Limits, joint_limits
from cell_motion.route import Line, Route
from cell_motion.spline import PERIOD, smooth

USED = 0.98
"""Share of the limits that a plan uses. The rest lets a stop begin at any moment."""
FLOWS = (1.0, 0.7, 0.4, 0.0)
"""Speeds to try at a corner, as shares of the highest."""
STRAIGHT_JERK = 0.8
"""The share of the jerk limit spent along a line; its curvature in joint space takes the rest."""

State = tuple[Floats, Floats, Floats]
"""Position, velocity and acceleration."""


@dataclass(frozen=True)
class Leg:
    duration: float
    positions: Callable[[Floats], Floats]


def timings(
    arm: ArmConfig, route: Route, vias: Sequence[Floats], *, rounded: bool = True
) -> Iterator[Trajectory]:
    """Ways to run a route, quickest first. The last stops at each corner and keeps to the path.

    `vias` are the planner's waypoints between the two straight sections.
    """
    limits = USED * joint_limits(arm).rates
    speeds = FLOWS if rounded else (0.0,)
    retreats, approaches = (
        {flow: _run_out(line, flow, limits) for flow in (speeds if line.length else (0.0,))}
        for line in (route.retreat, route.approach)
    )
    corners = [route.retreat.outer, *vias, route.approach.outer]
    passes = {flow: _passing(corners, flow, limits) for flow in (speeds if vias else (0.0,))}

    options: list[tuple[float, list[Leg]]] = []
    for flows in product(retreats, passes, approaches):
        retreat, leaving = retreats[flows[0]]
        approach, (position, velocity, acceleration) = approaches[flows[2]]
        states = [leaving, *passes[flows[1]], (position, -velocity, acceleration)]
        # Ruckig refuses a corner from which a joint could not keep under its speed limit.
        with suppress(Failure):
            free = [_leg(start, end, limits) for start, end in pairwise(states)]
            options.append((max(flows), [retreat, *free, _backwards(approach)]))

    # A quicker corner swings wider, so after a refusal only slower corners are worth trying.
    refused = math.inf
    for flow, legs in sorted(options, key=lambda option: sum(leg.duration for leg in option[1])):
        if flow < refused:
            yield joined(legs, joint_limits(arm))
            refused = flow


def _leg(start: State, end: State, limits: Floats) -> Leg:
    """The quickest motion between two states; from rest to rest, a straight joint line.

    `limits` are each joint's speed, acceleration and jerk, (3, joints).
    """
    count = len(start[0])
    shifts = np.abs(end[0] - start[0])
    if shifts.any() and not np.any([start[1:], end[1:]]):
        # Ruckig leaves the line if a joint cannot keep in step with the one that takes longest.
        limits = np.repeat(_along(shifts / shifts.max(), limits)[:, None], count, axis=1)
    query = ruckig.InputParameter(count)
    query.current_position, query.current_velocity, query.current_acceleration = (
        values.tolist() for values in start
    )
    query.target_position, query.target_velocity, query.target_acceleration = (
        values.tolist() for values in end
    )
    query.max_velocity, query.max_acceleration, query.max_jerk = limits.tolist()
    query.synchronization = ruckig.Synchronization.Phase
    profile = ruckig.Trajectory(count)
    try:
        result = ruckig.Ruckig(count).calculate(query, profile)
    except ruckig.RuckigError as error:
        raise Failure(Code.UNSAFE, f"Timing this path failed: {error}") from error
    if result != ruckig.Result.Working:
        raise Failure(Code.UNSAFE, f"Timing this path failed ({result}).")

    def positions(times: Floats) -> Floats:
        return np.reshape([profile.at_time(time)[0] for time in times.tolist()], (-1, count))

    return Leg(profile.duration, positions)


def _along(slopes: Floats, limits: Floats) -> Floats:
    """The limits of a coordinate with which each joint changes at no more than its slope."""
    along: Floats = 1 / (slopes / limits).max(axis=1)
    return along


def _run_out(line: Line, flow: float, limits: Floats) -> tuple[Leg, State]:
    """From rest at a line's inner end to its outer end, and the state there."""
    if not line.length:
        rest = np.zeros_like(line.inner)
        return Leg(0.0, lambda times: line.at(np.zeros_like(times))), (line.inner, rest, rest)

    steepest = np.abs(line.at(line.stations(), 1)).max(axis=0)
    along = _along(steepest, limits) * [1, 1, STRAIGHT_JERK]
    top_speed, acceleration, jerk = along
    # Reaching speed v from rest takes a distance of at most v/2 (v/a + a/j).
    ramp = acceleration**2 / jerk
    reachable = (math.sqrt(ramp**2 + 8 * acceleration * line.length) - ramp) / 2
    speed = flow * USED * min(top_speed, reachable)
    zero = np.zeros(1)
    slide = _leg((zero, zero, zero), (zero + line.length, zero + speed, zero), along[:, None])

    times, step = np.linspace(0, slide.duration, 32, retstep=True)
    slower = _stretch(line.at(slide.positions(times)[:, 0]), float(step), limits)
    speed /= slower
    leg = Leg(slide.duration * slower, lambda times: line.at(slide.positions(times / slower)[:, 0]))
    return leg, (line.outer, line.at(line.length, 1) * speed, line.at(line.length, 2) * speed**2)


def _backwards(leg: Leg) -> Leg:
    return Leg(leg.duration, lambda times: leg.positions(np.maximum(leg.duration - times, 0)))


def _passing(corners: Sequence[Floats], flow: float, limits: Floats) -> list[State]:
    """States at the inner corners. A joint keeps moving where it goes on in the same direction."""
    shifts = np.diff(corners, axis=0)
    lengths = np.maximum(np.abs(shifts), 1e-9)
    paces = np.minimum(limits[0] / lengths, np.sqrt(limits[1] / lengths))
    velocities = shifts * paces.min(axis=1, keepdims=True)
    before, after = velocities[:-1], velocities[1:]
    through = flow * np.median([before, after, np.zeros_like(before)], axis=0)
    return [(via, velocity, 0 * via) for via, velocity in zip(corners[1:-1], through, strict=True)]


def _stretch(points: Floats, step: float, limits: Iterable[Floats]) -> float:
    """How many times slower evenly timed points must run to keep within the limits."""
    slower = 1.0
    for order, limit in enumerate(limits, start=1):
        shares = np.abs(np.diff(points, order, axis=0)) / step**order / limit
        slower = max(slower, float(shares.max(initial=0)) ** (1 / order))
    return slower


def joined(legs: Sequence[Leg], limits: Limits) -> Trajectory:
    ends = np.cumsum([leg.duration for leg in legs])
    # The two extra points at the start make it one from rest.
    times = np.clip(np.arange(-2, math.ceil(ends[-1] / PERIOD) + 1) * PERIOD, 0, ends[-1])
    shares = np.split(times, np.searchsorted(times, ends[:-1]))
    points = np.concatenate(
        [
            leg.positions(np.maximum(share - (end - leg.duration), 0))
            for leg, end, share in zip(legs, ends, shares, strict=True)
        ]
    )
    # Each step is held to the speed that is allowed where it ends, closest to a limit ahead.
    stopped = np.concatenate([points, points[[-1, -1]]])  # As `smooth` ends it.
    speeds = limits.speed_at(stopped[1:], np.diff(stopped, axis=0))
    used = [USED * limit for limit in (speeds, limits.acceleration, limits.jerk)]
    return smooth(points, PERIOD * _stretch(stopped, PERIOD, used))
