"""What happens when two flat fingers come down beside a part and close.

A finger is a box that reaches from its tip to above the part, so it stops at the outermost
material in a slab: as wide as the finger, and from the tip upwards. Clipping the triangles to that
slab gives the gap and the contact patches exactly. A finger that is more than its pad must then
find room for the rest.

Coordinates here are the resting frame turned to the grasp: u along the closing direction, v across
it, z up. Metres and newtons.
"""

import math
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import trimesh

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.parts import Grasp
from cell_core.poses import planar, transform
from cell_geometry.attachments import finger_boxes
from cell_geometry.cad.strips import UP, Layers, Span, Triangles, runs_of
from cell_geometry.cad.sweep import Sweep

NO_FACES = np.empty((0, 3, 3))
UPRIGHT = UP[None, 1:]
MARGIN = 0.0015
"""Kept free below, beside and above the fingers, for errors in the part's pose."""
TOUCH = 5e-5
"""Material this close to a pad bears on it."""
FACET = 0.003
"""A patch this short may be one facet of a curve, which touches at a point."""
MIN_DEPTH = 0.001
"""The least height of a part that the fingers must overlap."""
MAX_STEP = 0.001
"""The most by which a contact may move outwards if the fingers are off by the margin."""
WEIGHT_PER_KG = 2 * 9.81
"""Twice gravity, for the arm's acceleration."""
USABLE_FRICTION_ANGLE = 0.4
"""The share of the friction cone within which a squeezed part does not creep."""


class Fault(IntEnum):
    """In the order checked, so the greatest tells how near a search came to a grasp."""

    NOTHING_BETWEEN = 0
    TOO_WIDE = 1
    NOT_OPPOSED = 2
    TOO_HEAVY = 3
    SWINGS = 4
    NO_ROOM = 5
    NO_TOUCH = 6


@dataclass(frozen=True)
class _Contact:
    u: float
    patch: Floats
    low: Floats
    high: Floats
    """In (v, z): the points that touch, and the corners of the box round them."""
    slant: float
    """Tangent of the angle between the contact's normal and the pad's."""


class Level:
    """A resting part, as fingers meet it with their tips at one height."""

    def __init__(self, placed: trimesh.Trimesh, tip: float, no_touch: Floats = NO_FACES) -> None:
        self.tip = tip
        self.surface, self.no_touch = Layers(placed.triangles), Layers(no_touch)


class Approach:
    """The grasps of one height and one closing direction."""

    def __init__(
        self,
        level: Level,
        yaw: float,
        centre: Floats,
        mass: float,
        tool: ToolConfig,
        ups: Floats = UPRIGHT,
    ) -> None:
        """`ups` are the directions in (v, z) against which the part's weight will act."""
        self._ups = ups
        self._turn = planar(0, 0, 0, -yaw)
        self._within_reach = Triangles(transform(self._turn, level.surface.above(level.tip)))
        self._in_the_way = Triangles(transform(self._turn, level.surface.above(level.tip - MARGIN)))
        self._centre = transform(self._turn, centre)
        self._tip, self._yaw, self._tool = level.tip, yaw, tool
        self._weight = mass * WEIGHT_PER_KG
        self._thickness = min(boxes[0, 1, 0] for boxes in finger_boxes(tool))
        self._surface, self._no_touch = (
            Sweep(layers, self._turn, level.tip, tool, MARGIN)
            for layers in (level.surface, level.no_touch)
        )

    def offsets(self, step: float) -> Floats:
        """Places to try along v, one of them through the centre of mass."""
        low, high = (self._within_reach.span - self._centre[1]) / step
        offsets: Floats = self._centre[1] + step * np.arange(math.ceil(low), math.floor(high) + 1)
        return offsets

    def squeezes(self, v: float) -> list[tuple[Span, Grasp | Fault]]:
        """The outcome for each stretch of u with room for a finger at both ends."""
        breadth = self._tool.pad_size[0]
        obstacles = self._in_the_way.clip(v, breadth / 2 + MARGIN)
        points = self._within_reach.clip(v, breadth / 2).reshape(-1, 3)
        points = points[~np.isnan(points[:, 0])]
        runs = runs_of(obstacles[:, :, 0], self._thickness + self._tool.clearance + MARGIN)
        spans = [(first[0], last[1]) for index, first in enumerate(runs) for last in runs[index:]]
        return [(span, self._squeeze(points, v, span, runs)) for span in spans]

    def _squeeze(self, points: Floats, v: float, span: Span, runs: list[Span]) -> Grasp | Fault:
        tool, (start, end) = self._tool, span
        points = points[(points[:, 0] >= start - TOUCH) & (points[:, 0] <= end + TOUCH)]
        if len(points) == 0 or points[:, 2].max() < self._tip + MIN_DEPTH:
            return Fault.NOTHING_BETWEEN
        u = (points[:, 0].min() + points[:, 0].max()) / 2
        opening = 2 * (max(end - u, u - start) + tool.clearance)
        if opening > tool.stroke + TOUCH:
            return Fault.TOO_WIDE
        if tool.opens_fully:
            opening, reach = tool.stroke, tool.stroke / 2 + self._thickness + MARGIN
            if any(u - reach < last < start or end < first < u + reach for first, last in runs):
                return Fault.TOO_WIDE

        near, far = self._contact(points, v, -1), self._contact(points, v, 1)
        width = far.u - near.u
        # Fingers on a linkage are shorter the wider they stand, and hold only what they reach.
        if shortfall := tool.shortfall(width):
            pads = self._tip + shortfall
            if min(near.high[1], far.high[1]) < pads + MIN_DEPTH:
                return Fault.NOTHING_BETWEEN
            near, far = (
                replace(side, low=np.maximum(side.low, [-np.inf, pads])) for side in (near, far)
            )
        breadth, top = tool.pad_size[0], self._tip + tool.pad_size[1]
        if max(near.low[1], far.low[1]) > top - MIN_DEPTH:
            return Fault.NO_ROOM
        near, far = (
            replace(side, high=np.minimum(side.high, [np.inf, top])) for side in (near, far)
        )
        low, high = np.maximum(near.low, far.low), np.minimum(near.high, far.high)
        # Patches that miss each other make a couple, which only friction resists.
        first, second = near.patch @ self._ups.T, far.patch @ self._ups.T
        apart = np.maximum(first.min(0) - second.max(0), second.min(0) - first.max(0)).max()
        skew = max(np.linalg.norm(np.maximum(low - high, 0)), apart) / max(width, TOUCH)
        lean = math.atan(skew) + math.atan(max(near.slant, far.slant))
        lean /= USABLE_FRICTION_ANGLE * math.atan(tool.friction)
        if lean > 1 or max(near.u - start, end - far.u) > MAX_STEP or width < TOUCH:
            return Fault.NOT_OPPOSED
        if _across_corners(points, width):
            return Fault.NOT_OPPOSED

        grip = 2 * tool.friction * tool.force
        if self._weight > grip:
            return Fault.TOO_HEAVY
        overlap, middle = np.maximum(high - low, 0), (low + high) / 2
        off_u = abs(self._centre[0] - u)
        off_v = np.abs(self._ups[:, ::-1] * (1, -1) @ (self._centre[1:] - middle)).max()
        rise = (np.abs(self._ups) * overlap).max(axis=1).min()
        # Friction spread along a patch acts at a quarter of its length from the middle.
        length = np.mean([np.linalg.norm(side.high - side.low) for side in (near, far)])
        radius = (float(length) - FACET) / 4
        twist = self._weight * off_v / (grip * max(radius, 5 * TOUCH))
        roll = self._weight * off_u / (grip * width / 2 + tool.force * rise / 2)
        load = math.hypot(self._weight / grip + roll, twist)
        if load > 1:
            return Fault.SWINGS
        if not tool.is_plain and self._surface.blocks(float(u), v, width + 2 * TOUCH, opening):
            return Fault.NO_ROOM
        if self._no_touch.is_pressed(float(u), v, width):
            return Fault.NO_TOUCH

        patch = (overlap[0] / breadth + min(overlap[1] / breadth, 1) ** 0.5) / 2
        balance = 1 / (1 + math.hypot(off_u, off_v, middle[0] - v) / (2 * breadth))
        quality = (0.4 + 0.6 * patch) * balance * (1 - 0.8 * lean) * (1 - 0.5 * load)
        x, y = np.array([u, v]) @ self._turn[:2, :2]
        return Grasp(
            x=float(x),
            y=float(y),
            z=self._tip,
            yaw=self._yaw,
            width=width,
            opening=float(min(opening, tool.stroke)),
            quality=float(quality),
        )

    def _contact(self, points: Floats, v: float, side: int) -> _Contact:
        reach = side * points[:, 0]
        gaps = reach.max() - reach
        patch = points[gaps <= TOUCH, 1:]
        low, high = patch.min(axis=0), patch.max(axis=0)

        # Where the pad's edge touches, or soon would, the normal is that of the part's slope.
        half = self._tool.pad_size[0] / 2
        slants = [0.0]
        for inward, margin in (
            (points[:, 1] - (v - half), MARGIN),
            (v + half - points[:, 1], MARGIN),
            (points[:, 2] - self._tip, MIN_DEPTH / 2),
        ):
            inside = inward > margin
            if inward[gaps <= TOUCH].max() <= margin:
                slants.append(float((gaps[inside] / inward[inside]).min(initial=1e3)))
        return _Contact(float(side * reach.max()), patch, low, high, math.hypot(*slants))


def _across_corners(points: Floats, width: float) -> bool:
    """Whether the gap is near a peak as the part turns. A tessellated circle's peaks are slight."""
    cos, sin = math.cos(math.radians(12)), math.sin(math.radians(12))
    return bool(np.ptp(points[:, :2] @ [[cos, cos], [sin, -sin]], axis=0).mean() < 0.988 * width)
