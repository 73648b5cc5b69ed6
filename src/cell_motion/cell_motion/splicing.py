"""Changing the rest of a running trajectory, with no jump in the command.

A joint_trajectory_controller does not splice: it drops the old trajectory when a new one arrives.
So the new one repeats the old up to the point where they part.
"""

from dataclasses import dataclass

import numpy as np

from cell_core.moves import Trajectory
from cell_motion.tracking import Tracker

DELIVERY = 0.004
"""From the latest joint state until the controller has a trajectory sent at once, s."""
SEAM = 0.015
"""The least that the last old sample lies before the tail. A short quintic would ripple."""
UNSCALED = 0.99
LEAD_IN = 0.1
"""Seconds in which the controller makes up for a delivery that was late or early."""
PADDING = 0.5
"""Seconds at rest after the end. A stamped trajectory that ends in the past is rejected."""


@dataclass(frozen=True, eq=False)
class Replacement:
    trajectory: Trajectory
    start: float
    """As `Controller.follow` takes them."""
    origin: float
    """The phase at that start."""


def spliced(old: Trajectory, phase: float, tail: Trajectory) -> Trajectory:
    kept = max(1, int(np.searchsorted(old.times, phase - SEAM)))
    return old.part(slice(kept)).then(tail.part(slice(1, None)), phase)


def replacement(tracker: Tracker, now: float) -> Replacement:
    """What to send, so that the controller goes on along the tracker's trajectory."""
    plan, arrival = tracker.trajectory, now + DELIVERY
    if tracker.scaling >= UNSCALED:
        # With a stamp, the controller steps onto the very point it is at, whenever this arrives.
        first = max(int(np.searchsorted(plan.times, tracker.phase(now))) - 1, 0)
        origin = float(plan.times[first])
        start = now - (tracker.phase(now) - origin) / tracker.speed
    else:
        # Each arrival resets a slowed controller's clock, so no stamp is exact. The first point
        # lies ahead instead, and the controller leads in to it from its last command.
        origin = tracker.phase(arrival)
        lead_in = LEAD_IN * tracker.pace
        first = min(int(np.searchsorted(plan.times, origin + lead_in)), len(plan.times) - 1)
        origin = min(origin, float(plan.times[first]) - lead_in)
        # A delay d puts a stamped trajectory (1 - scaling) d ahead, and another scaling d behind.
        start = arrival if tracker.scaling > 1 / 2 else 0.0
    sent = plan.part(slice(first, None), origin).paced(tracker.speed)
    return Replacement(sent.then(sent.part(slice(-1, None)), PADDING), start, origin)
