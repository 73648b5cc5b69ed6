"""Mapping a task onto an arm: search at a few key moments, trace the rest, and retime.

Wherever the traced path goes wrong, those moments become keys, and the search is repeated.
"""

from dataclasses import dataclass, replace

import numpy as np

from cell.retargeting.contacts import NEAR, Contacts
from cell.retargeting.curve import Curve, merged, subdivided
from cell.retargeting.graph import Graph, Layer, without_collisions
from cell.retargeting.retiming import retime
from cell.retargeting.task import LIBERTIES, MAX_SHIFT, Reason, Task, Unmappable, misses
from cell.retargeting.tracing import Tracer, first_knots
from cell_core.arrays import Floats
from cell_geometry.chain import Kept
from cell_geometry.kinematics import LIMIT_MARGIN, Kinematics
from cell_geometry.limits import Limits
from cell_motion.scene import Layout

KEY_STRIDE = 0.35
"""The source's progress between the first keys, rad."""
SEARCHES = 5
SPLIT = 6
"""The keys around a trouble are cut into this many pieces, as are the knots around a near miss."""
LEAP = 1.2
"""A longer step between keys is not worth tracing: they need more between them, rad."""
MAX_LEAPS = 3
JUMPING = "the arm would have to jump to another posture, or pass through a singularity"
SWIVEL_STEPS: dict[Kept, float] = {"pose": 0.2, "axis": 0.4, "position": 0.7}
"""Radians. The more variants of a pose there are, the coarser the grid, to bound a layer's size."""
SMOOTHINGS = 3
ROW_PERIOD = 0.025
"""Seconds."""
# An edge costs its squared step in radians.
LIKENESS = 1.0
"""For a metre of correspondence, held through a radian of progress."""
HOMING = 0.05
"""For the squared step from home to the first posture."""
CROSSING = 1.0
"""For a change of branch. Near a singularity that is a short step, yet the tool leaves its path."""

Fault = tuple[Unmappable, Floats]
"""What is wrong with a path, and all the times at which it is."""


@dataclass(frozen=True, eq=False)
class Mapped:
    path: Curve
    """The target's joints over the recording's time."""
    moments: Floats
    """The recording's times, with more where the target needs them."""
    times: Floats
    """When the target passes each moment."""
    kept: Kept

    @property
    def postures(self) -> Floats:
        return self.path(self.moments)

    def filled(self, limits: Limits) -> "Mapped":
        """With rows so close in time that a spline through them is the path again."""
        moments, times = self.moments, self.times
        while (spans := np.diff(times)).max() > ROW_PERIOD:
            moments = subdivided(moments, np.ceil(spans / ROW_PERIOD).clip(1))
            times = retime(self.path, limits, moments)
        return replace(self, moments=moments, times=times)


class Mapper:
    def __init__(self, source: Kinematics, target: Layout) -> None:
        self._layout, self._arm = target, target.kinematics
        self._home = np.array(target.config.arm.home)
        self._same_family = source.family is self._arm.family
        self.graph = Graph(source, self._arm, self._home)
        self.contacts = Contacts(target)

    def map(self, task: Task, kept: Kept = "pose") -> Mapped:
        """Gives up no more of the pose than it must, and no more than `kept` allows."""
        poses = task.poses(task.times)
        if not (inside := self._layout.in_workspace(poses[:, :3, 3])).all():
            x, y, z = poses[inside.argmin(), :3, 3]
            cause = f"the tool is outside the cell's workspace, at ({x:.3f}, {y:.3f}, {z:.3f})"
            raise Unmappable(Reason.WORKSPACE, task.times[inside.argmin()], cause)
        knots = first_knots(task)
        if own := self._as_recorded(task, knots, poses):
            return self._timed(task, own, "pose")
        for level in LIBERTIES:
            try:
                return self._timed(task, self._search(task, knots, level), level)
            except Unmappable:
                if level == kept:
                    raise
        raise ValueError(kept)

    def _timed(self, task: Task, path: Curve, kept: Kept) -> Mapped:
        moments = merged(task.times, path.knots)
        return Mapped(path, moments, retime(path, self._arm.limits, moments), kept)

    def _as_recorded(self, task: Task, knots: Floats, poses: Floats) -> Curve | None:
        """A recording that already suits the target keeps its postures."""
        if not self._same_family:
            return None
        shifts, _ = misses(self._arm.tool_pose(task.joints(task.times)), poses, "position")
        if shifts.max() > MAX_SHIFT:
            return None
        path, astray = Tracer(task, self._arm, "pose").trace(knots, task.joints(knots), 0)
        return None if self._fault(path, astray) else path

    def _search(self, task: Task, knots: Floats, kept: Kept) -> Curve:
        _, firsts = np.unique(task.progress(knots[:-1]) // KEY_STRIDE, return_index=True)
        keys = np.append(knots[firsts], knots[-1])
        layers = self.graph.layers(task, keys, kept, SWIVEL_STEPS[kept])
        has_slack = kept != "pose" or bool(self._arm.family.swivel)
        # Most paths hit nothing, so candidates are checked for collisions only once one has.
        collision, leaps, wary = None, 0, False
        for attempt in range(SEARCHES):
            progress = task.progress(keys)
            route = self._route(layers, progress, wary=wary)
            leaping = np.abs(np.diff(route, axis=0)).max(axis=1) > LEAP
            if leaping.any():
                times, leaps = keys[1:][leaping], leaps + 1
                failure = Unmappable(Reason.JUMP, times[0], JUMPING)
            else:
                knots = merged(knots, keys)
                along = task.progress(knots)
                seeds = np.transpose([np.interp(along, progress, joint) for joint in route.T])
                # Smoothing may itself lead into trouble, so the last searches do without.
                smoothings = max(SMOOTHINGS - attempt, 0) if has_slack else 0
                path, astray = Tracer(task, self._arm, kept).trace(knots, seeds, smoothings)
                if not (fault := self._fault(path, astray)):
                    return path
                failure, times = fault
                wary |= failure.reason is Reason.JUMP and not has_slack
            if leaps == MAX_LEAPS:
                break
            fresh = _more_keys(keys, knots, times)
            added = self.graph.layers(task, fresh, kept, SWIVEL_STEPS[kept]) if len(fresh) else []
            if failure.reason is Reason.COLLISION and not collision:
                collision, layers, added = failure, [], layers + added
            if collision and added:
                added = without_collisions(added, self.contacts)
            layers = sorted(layers + added, key=lambda layer: layer.time)
            keys = np.array([layer.time for layer in layers])
        # A jump that only serves to get round a collision is not what stands in the way.
        raise collision if collision and failure.reason is Reason.JUMP else failure

    def _route(self, layers: list[Layer], progress: Floats, *, wary: bool) -> Floats:
        """If `wary`, a change of branch costs extra, however short the step."""
        shares = LIKENESS * np.gradient(progress)
        costs = [share * layer.unlikeness for share, layer in zip(shares, layers, strict=True)]
        from_home = self.graph.steps(self._home, layers[0].postures)
        costs[0] = costs[0] + HOMING * _squared(from_home)
        if not wary:
            return self.graph.shortest_path(layers, costs, lambda steps, *_: _squared(steps))
        sides = {
            layer: np.array([self._arm.branch(posture) > 0 for posture in layer.postures])
            for layer in layers
        }

        def effort(steps: Floats, before: Layer, after: Layer) -> Floats:
            crossing = (sides[before] != sides[after][:, None]).any(axis=-1)
            efforts: Floats = _squared(steps) + CROSSING * crossing
            return efforts

        return self.graph.shortest_path(layers, costs, effort)

    def _fault(self, path: Curve, astray: Floats) -> Fault | None:
        if len(astray):
            return Unmappable(Reason.JUMP, astray[0], JUMPING), astray
        times, postures, arm = path.knots, path.postures, self._arm
        cramped = np.minimum(postures - arm.lower, arm.upper - postures) < LIMIT_MARGIN / 2
        if cramped.any():
            when, joint = np.argwhere(cramped)[0]
            cause = f"{arm.family.joints[joint]} would run into its limit"
            return Unmappable(Reason.JOINT_LIMIT, times[when], cause), times[cramped.any(axis=1)]
        room = self.contacts.room(postures)
        if 0 <= room.min() < NEAR:
            finer = subdivided(times, SPLIT)
            times = finer[np.interp(finer, times, room < NEAR) > 0]
            room = self.contacts.room(postures := path(times))
        if (blocked := room < 0).any():
            cause = self.contacts.explain(postures[blocked][0])
            return Unmappable(Reason.COLLISION, times[blocked][0], cause), times[blocked]
        return None


def _squared(steps: Floats) -> Floats:
    squares: Floats = np.einsum("...j,...j->...", steps, steps)
    return squares


def _more_keys(keys: Floats, knots: Floats, troubles: Floats) -> Floats:
    """The knots between the keys around each trouble; where there are none, new times."""
    fresh = []
    for index in np.unique(np.searchsorted(keys[1:-1], troubles)):
        ends = keys[index : index + 2]
        between = knots[(knots > ends[0]) & (knots < ends[1])]
        fresh.append(between if len(between) else subdivided(ends, SPLIT)[1:-1])
    return np.setdiff1d(merged(keys, np.concatenate(fresh)), keys)
