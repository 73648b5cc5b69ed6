"""From a policy's action to the tool's next waypoints in a plane (Bitter, 4.2.1 and 5.1).

Every number of an action lies in [-1, 1]. A pose is x, y and heading, in metres and radians. In the
tool's frame x points ahead and y to the left.
"""

import cmath
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from cell_core.arrays import Floats
from cell_geometry.bezier import Spacing, waypoints

SHORTEST = 0.3
"""A control point's least distance, as a share of its greatest. A nearer one makes a kink."""


class ActionSpace(ABC):
    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def controls(self, action: list[float]) -> list[complex]:
        """In the tool's frame, as x + iy."""

    @abstractmethod
    def _in_tool_frame(self, action: list[float]) -> Floats: ...

    def waypoints(self, action: Floats, start: Floats) -> Floats:
        """Poses from `start` on, in its frame of reference. An action out of range is clipped."""
        if np.shape(action) != (self.size,) or not np.isfinite(action).all():
            raise ValueError(f"An action must be {self.size} finite numbers, unlike {action}.")
        local = self._in_tool_frame([min(max(float(each), -1.0), 1.0) for each in action])
        poses: Floats = local @ _rotation(start[2]).T + start
        return poses


@dataclass(frozen=True)
class Straight(ActionSpace):
    """One straight step: ahead (never back), to the left, and a turn on the way."""

    reach: float = 0.03
    turn: float = math.pi / 2

    @property
    def size(self) -> int:
        return 3

    def _in_tool_frame(self, action: list[float]) -> Floats:
        _, end = self.controls(action)
        return np.array([(0.0, 0.0, 0.0), (end.real, end.imag, action[2] * self.turn)])

    def controls(self, action: list[float]) -> list[complex]:
        return [0j, self.reach * complex((action[0] + 1) / 2, action[1])]


@dataclass(frozen=True)
class Bezier(ActionSpace):
    """A curve that the tool faces along. An action is `degree` distances, then one fewer offsets.

    The first control point is the tool and the second lies straight ahead of it, so each curve sets
    out in the direction in which the last one ended.
    """

    degree: int
    spacing: Spacing = field(default_factory=Spacing)

    def __post_init__(self) -> None:
        if self.degree < 1:
            raise ValueError(f"The degree of a curve is 1 or more, not {self.degree}.")

    @property
    def size(self) -> int:
        return 2 * self.degree - 1

    def controls(self, action: list[float]) -> list[complex]:
        distances = [SHORTEST + (1 - SHORTEST) * (each + 1) / 2 for each in action[: self.degree]]
        return [0j, *self._place(distances, [0.0, *action[self.degree :]])]

    @abstractmethod
    def _place(self, distances: list[float], offsets: list[float]) -> list[complex]: ...

    def _in_tool_frame(self, action: list[float]) -> Floats:
        return waypoints(self.controls(action), self.spacing)


@dataclass(frozen=True)
class Cartesian(Bezier):
    """Each control point by itself: up to `reach` ahead of the tool, and as far to either side."""

    reach: float = 0.03

    def _place(self, distances: list[float], offsets: list[float]) -> list[complex]:
        return [self.reach * complex(x, y) for x, y in zip(distances, offsets, strict=True)]


@dataclass(frozen=True)
class Polar(Bezier):
    """Each control point from the two before it, by a distance and a turn.

    The distances add up to `length` at most. The turns add up to less than a half turn, so the
    curve has neither a cusp nor a loop.
    """

    length: float = 0.045

    def _place(self, distances: list[float], offsets: list[float]) -> list[complex]:
        points, point, heading = [], 0j, 0.0
        for distance, offset in zip(distances, offsets, strict=True):
            heading += offset * math.pi / self.degree
            point += cmath.rect(distance * self.length / self.degree, heading)
            points.append(point)
        return points


def relative(pose: Floats, origin: Floats) -> Floats:
    """A pose as seen from another."""
    seen: Floats = (pose - origin) @ _rotation(origin[2])
    return seen


def _rotation(heading: float) -> Floats:
    cos, sin = math.cos(heading), math.sin(heading)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
