"""Carrying a trained network's weights over to one with other classes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cell_core.arrays import Floats
from cell_core.parts import Part
from cell_orientation.estimator import pose_classes

# Of the entries of a rotation matrix: about 3 degrees, under a third of an angle bin.
SAME_FRAME = 0.05

Sources = Sequence[int | None]
"""For each class of the new network, its number in the old one if it had one."""


def part_sources(old: Sequence[Part], new: Sequence[Part]) -> Sources:
    """A revision starts as the part that it replaces."""
    numbers = {part.name: number for number, part in enumerate(old)}
    return [numbers.get(part.name) for part in new]


def pose_sources(old: Sequence[Part], new: Sequence[Part]) -> Sources:
    """A revision's poses may be numbered anew, so they are known by how the CAD model lies."""

    def turn(part: Part, index: int) -> Floats:
        return part.resting_poses[index].rest_from_mesh[:3, :3]

    known = pose_classes(old)
    sources = []
    for part, index in pose_classes(new):
        gaps = [
            np.abs(turn(part, index) - turn(*each)).max() if each[0].name == part.name else np.inf
            for each in known
        ]
        sources.append(int(np.argmin(gaps)) if min(gaps) < SAME_FRAME else None)
    return sources


def rearranged(old: Tensor, sources: Sources, *, rows: int = 1, other: bool = True) -> Tensor:
    """An output layer's weights, which has `rows` for each class, and last the `other` class.

    A new class starts as the mean of the old, which answers faintly to any object.
    """
    classes = torch.unflatten(old, 0, (-1, rows))
    chosen = [classes.mean(0) if source is None else classes[source] for source in sources]
    return torch.cat([*chosen, *([classes[-1]] if other else [])])


def widened(old: Tensor, fresh: Tensor) -> Tensor:
    """The old weights in a layer with more channels, of which the old ones take no notice."""
    if old.shape == fresh.shape:
        return old
    weights = fresh.clone()
    weights[: len(old)] = 0
    weights[tuple(map(slice, old.shape))] = old
    return weights
