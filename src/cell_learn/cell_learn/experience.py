"""What passes between collection, replay and agents. Actions lie in [-1, 1] throughout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats, Mask
from cell_learn.recipe import Mirror

OUTLINE, SEGMENTATION, LATER = "outline", "segmentation", "later"
"""An example's labels: the wire ahead, each pixel's kind, the picture at the segment's end."""
OUTLINE_UNIT = 0.01
"""Metres."""

Arrays = dict[str, NDArray[Any]]
State = dict[str, Any]
"""What a part needs to resume: nested dictionaries of arrays and JSON values."""

OWN_GOAL = -1
SUBGOAL = -2
"""The frame's own goal, which still counts in the next frame even if that has a new one."""
TRANSITION = np.dtype([("frame", "i4"), ("goal", "i4"), ("reward", "f4"), ("terminated", "?")])
"""A step from `frame` to the next, towards the goal achieved in the frame `goal`, if it is one.

It refers to observations by number, so a virtual transition costs 13 bytes even with images.
"""


class Diverged(Exception):
    """Training cannot go on. The message gives the cause."""


@dataclass(frozen=True)
class Outcome:
    steps: int
    """Of the environment, which exceed the transitions where actions are held."""
    total_reward: float
    success: bool | None
    """At the last step. None where the environment does not say."""


@dataclass(frozen=True)
class Episode:
    observations: Arrays
    """One frame more than there are actions."""
    actions: Floats
    transitions: NDArray[np.void]
    """The real ones in order, then any virtual ones."""
    outcome: Outcome
    above: tuple["Episode", ...] = ()
    """The same episode as each higher level of a hierarchy learns from it."""

    def mirrored(self, mirror: Mirror) -> "Episode":
        def flip(name: str, values: NDArray[Any]) -> NDArray[Any]:
            if name not in mirror:
                return values
            values = values.copy()
            for column, centre in reflections(mirror[name]):
                values[:, column] = 2 * centre - values[:, column]
            return values

        observations = {name: flip(name, values) for name, values in self.observations.items()}
        return replace(self, observations=observations, actions=flip("action", self.actions))


@dataclass(frozen=True)
class Batch:
    observations: Arrays
    actions: Floats
    rewards: Floats
    next_observations: Arrays
    terminated: Mask
    """True endings only. After a time limit the future still counts."""
    weights: Floats

    def followed_by(self, other: "Batch") -> "Batch":
        def join(first: Any, second: Any) -> Any:
            if isinstance(first, dict):
                return {name: join(first[name], second[name]) for name in first}
            return np.concatenate([first, second])

        return Batch(**join(vars(self), vars(other)))


def reflections(columns: Sequence[int | tuple[int, float]]) -> list[tuple[int, float]]:
    """Each column of a mirror, with the value that it is reflected about."""
    return [each if isinstance(each, tuple) else (each, 0.0) for each in columns]


def transitions(
    frames: NDArray[Any], goals: NDArray[Any] | int, rewards: Any, terminated: Any
) -> NDArray[np.void]:
    rows = np.empty(len(frames), TRANSITION)
    rows["frame"], rows["goal"] = frames, goals
    rows["reward"], rows["terminated"] = rewards, terminated
    return rows
