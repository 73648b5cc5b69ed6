"""A mapped path as goals for the motion node's `follow` action, tried against the gate."""

import numpy as np

from cell.retargeting.curve import Curve, subdivided
from cell_core.arrays import Floats
from cell_core.errors import Failure
from cell_core.moves import JointSample, Move, Trajectory
from cell_motion import gate
from cell_motion.arm import MAX_WAYPOINTS
from cell_motion.route import Route, same_posture, standing
from cell_motion.scene import Layout, Scene
from cell_motion.timing import timings

CHORD_ERROR = 1e-4
"""Of a joint from the path, on the straight line between two waypoints, rad."""
PIECES = 8
"""Between two knots, as candidates for waypoints."""


def follow_goals(path: Curve) -> list[Floats]:
    """Lists of waypoints. Each starts where the arm stands: the path's start, or the last's end."""
    postures = path(subdivided(path.knots, PIECES))
    waypoints = [postures[0]]
    for posture in postures[_corners(postures)]:
        if not same_posture(posture, waypoints[-1]):
            waypoints.append(posture)
    starts = range(0, len(waypoints) - 1, MAX_WAYPOINTS - 1)
    return [np.array(waypoints[start : start + MAX_WAYPOINTS]) for start in starts]


def rehearse(layout: Layout, waypoints: Floats, *, rounded: bool) -> Trajectory:
    """What `follow` will send for a goal, with the fingers open. Raises the gate's refusal."""
    move = Move(waypoints[-1], gap=layout.config.tool.stroke)
    scene, resting = Scene(layout, move), JointSample(0.0, waypoints[0], 0 * waypoints[0])
    route = Route(standing(waypoints[0]), standing(waypoints[-1]))
    refusals = []
    for trajectory in timings(layout.config.arm, route, list(waypoints[1:-1]), rounded=rounded):
        try:
            gate.check(scene, move, trajectory, resting)
        except Failure as failure:
            refusals.append(failure)
        else:
            return trajectory
    raise refusals[-1]


def _corners(postures: Floats) -> list[int]:
    """Douglas and Peucker's method, pairing points by the way gone, so a retraced line is kept."""
    way = np.append(0, np.cumsum(np.linalg.norm(np.diff(postures, axis=0), axis=1) + 1e-12))
    corners, pending = [], [(0, len(postures) - 1)]
    while pending:
        first, last = pending.pop()
        shares = (way[first : last + 1, None] - way[first]) / (way[last] - way[first])
        chord = postures[first] + shares * (postures[last] - postures[first])
        errors = np.abs(postures[first : last + 1] - chord).max(axis=1)
        if errors.max() <= CHORD_ERROR:
            corners.append(last)
        else:
            worst = first + int(errors.argmax())
            pending += [(worst, last), (first, worst)]
    return corners
