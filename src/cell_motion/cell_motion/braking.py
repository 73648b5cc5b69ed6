"""Stopping without leaving a path that has been checked."""

import math
from dataclasses import replace

import numpy as np

from cell_core.config import ArmConfig
from cell_core.moves import Trajectory
from cell_geometry.limits import joint_limits
from cell_motion.spline import PERIOD, Spline, smooth

USED = 0.99
"""Share of the acceleration limit: more than a plan uses, so that braking can begin at once."""
SLACK = 0.995
"""Of the remaining hundredth, half is left for the error of the first-order estimate."""
FADE = 0.25
"""Share of the jerk limit with which the braking fades out."""
CRAWL = 1e-9


def braking(arm: ArmConfig, trajectory: Trajectory, phase: float) -> Trajectory:
    """Take over `phase` seconds into a trajectory, and slow its time down until it stands still.

    Speed and acceleration stay within their limits. So does jerk, except for moments in which
    the path leaves no other way to keep the acceleration within its limit.
    """
    spline = Spline(trajectory)
    points = list(spline.at(phase + PERIOD * np.arange(-1, 2)))
    start = points[1]
    phase += PERIOD
    limits = joint_limits(arm)
    most_bend = USED * limits.acceleration.min() * PERIOD**2
    most_kink = USED * limits.jerk.min() * PERIOD**3
    stride = PERIOD  # Trajectory time covered in each period.
    while stride > CRAWL and phase < trajectory.times[-1]:
        coasting = 2 * points[-1] - points[-2]
        ahead = np.array([phase + stride])
        velocity = spline.at(ahead, 1)[0]
        speed = np.maximum(np.abs(velocity), CRAWL)
        # To first order, cutting the stride by c moves the next point by -c * velocity.
        bend = np.sign(velocity) * (spline.at(ahead)[0] - coasting)
        last_bend = np.sign(velocity) * (points[-1] - 2 * points[-2] + points[-3])
        room = (bend - np.maximum(-most_bend, last_bend - most_kink)) / speed
        # The second bound lets the braking fade out as the stride runs out.
        fading = math.sqrt(2 * FADE * most_kink / speed.max() * stride)
        cut = max(0.0, min(room.min(), fading, stride))
        while True:
            point = spline.at(ahead - cut)[0]
            if cut < CRAWL or np.abs(point - coasting).max() <= most_bend / SLACK:
                break
            cut *= 0.9
        stride -= cut
        phase += stride
        points.append(point)
    stop = smooth(np.array(points))
    # Smoothing cuts every bend by a hair, which at the start would be a step.
    return replace(stop, positions=stop.positions + start - stop.positions[0])
