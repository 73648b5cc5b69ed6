"""The target's postures for chosen moments of a task, and the cheapest way through them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cell.retargeting.contacts import Contacts
from cell.retargeting.correspondence import Correspondence
from cell.retargeting.task import LIBERTIES, Reason, Task, Unmappable, misses
from cell_core.arrays import Floats
from cell_geometry.chain import Kept
from cell_geometry.kinematics import LIMIT_MARGIN, Kinematics

TURNING = 0.3
"""Metres of unlikeness for each radian by which a free tool turns from the recorded one."""


@dataclass(frozen=True, eq=False)
class Layer:
    """The candidates for one moment."""

    time: float
    postures: Floats
    unlikeness: Floats
    """Each one's embodiment correspondence with the source, m."""


def without_collisions(layers: Sequence[Layer], contacts: Contacts) -> list[Layer]:
    free = ~contacts.blocked(np.concatenate([layer.postures for layer in layers]))
    ends = np.cumsum([len(layer.postures) for layer in layers])
    screened = []
    for layer, own in zip(layers, np.split(free, ends[:-1]), strict=True):
        if not own.any():
            cause = contacts.explain(layer.postures[layer.unlikeness.argmin()])
            raise Unmappable(Reason.COLLISION, layer.time, f"every posture collides: {cause}")
        screened.append(Layer(layer.time, layer.postures[own], layer.unlikeness[own]))
    return screened


class Graph:
    def __init__(self, source: Kinematics, target: Kinematics, home: Floats) -> None:
        self._target, self._home = target, home
        self._correspondence = Correspondence(source, target)
        self._turn = np.where(target.upper - target.lower > 1.01 * math.tau, math.tau, 0.0)
        """A whole turn, for the joints that can be at one angle in more than one way."""

    def layers(self, task: Task, times: Floats, kept: Kept, swivel_step: float) -> list[Layer]:
        poses, liberties = task.poses(times), LIBERTIES[kept]
        variants = np.reshape(poses[:, None] @ liberties, (-1, 4, 4))
        postures, owners = self._target.all_solutions(variants, swivel_step)
        owners, taken = np.divmod(owners, len(liberties))
        counts = np.bincount(owners, minlength=len(times))
        if not counts.all():
            x, y, z = poses[counts.argmin(), :3, 3]
            raise Unmappable(
                Reason.OUT_OF_REACH,
                times[counts.argmin()],
                f"no posture within the limits holds the tool at ({x:.3f}, {y:.3f}, {z:.3f})"
                + ("" if kept == "position" else " in that orientation"),
            )
        unlikeness = self._correspondence(task.joints(times), postures, owners, task.base)
        if kept != "pose":
            unlikeness += TURNING * misses(liberties, liberties[:1], "pose")[1][taken]
        ends = np.cumsum(counts).tolist()
        return [
            Layer(time, postures[begin:end], unlikeness[begin:end])
            for time, begin, end in zip(times.tolist(), [0, *ends], ends, strict=False)
        ]

    def steps(self, start: Floats, end: Floats) -> Floats:
        """Between postures, the short way round for the joints that have a choice."""
        steps = end - start
        shortest: Floats = steps - self._turn * np.rint(steps / math.tau)
        return shortest

    def shortest_path(
        self,
        layers: Sequence[Layer],
        node_costs: Sequence[Floats],
        edge_costs: Callable[[Floats, Layer, Layer], Floats],
    ) -> Floats:
        """One posture from each layer. `edge_costs` takes all steps (to, from, joints) between two.

        Edges lead only from one layer to the next, so one sweep finds what Dijkstra's method would.
        """
        totals, choices = node_costs[0], []
        for before, layer, costs in zip(layers, layers[1:], node_costs[1:], strict=False):
            steps = self.steps(before.postures, layer.postures[:, None])
            options = totals + edge_costs(steps, before, layer)
            choices.append(options.argmin(axis=1))
            totals = options.min(axis=1) + costs
            if totals.min() == math.inf:
                raise Unmappable(Reason.JUMP, layer.time, "no posture is near enough to the last")
        chosen = [totals.argmin()]
        for choice in reversed(choices):
            chosen.append(choice[chosen[-1]])
        path = np.array([each.postures[n] for each, n in zip(layers, chosen[::-1], strict=True)])
        return self._unwound(path, layers)

    def _unwound(self, path: Floats, layers: Sequence[Layer]) -> Floats:
        """Without jumps of a whole turn, and starting as near to home as the limits let it."""
        path[1:] = path[0] + np.cumsum(self.steps(path[:-1], path[1:]), axis=0)
        lower, upper = self._target.lower + LIMIT_MARGIN, self._target.upper - LIMIT_MARGIN
        fewest = np.ceil((lower - np.minimum.accumulate(path)) / math.tau)
        most = np.floor((upper - np.maximum.accumulate(path)) / math.tau)
        if len(overwound := np.argwhere((fewest > most) & (self._turn > 0))):
            when, joint = overwound[0].tolist()
            cause = f"{self._target.family.joints[joint]} would have turned past its limit"
            raise Unmappable(Reason.JOINT_LIMIT, layers[when].time, cause)
        turns = np.clip(np.rint((self._home - path[0]) / math.tau), fewest[-1], most[-1])
        unwound: Floats = path + self._turn * turns
        return unwound
