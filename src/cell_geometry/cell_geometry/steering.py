"""What a wire-loop policy sees and steers by, the same in training and on an arm.

In the loop's frame its centre is the origin, x points ahead, y left, and the wire lies in z = 0.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics, View
from cell_core.documents import Section
from cell_core.policies import Entry
from cell_core.poses import from_rpy
from cell_geometry.action_spaces import ActionSpace, Cartesian, Polar, Straight, relative
from cell_geometry.bezier import Spacing

OPENING = 0.040
"""Between the loop's prongs."""
FIELD_OF_VIEW = math.radians(50)
MOUNT = from_rpy((-0.015, 0.0, 0.115), (math.radians(-160), 0.0, -math.pi / 2))
"""The camera in the loop's frame. It looks down and 20° ahead, and ahead is up in its picture."""
IMAGE, MOTION = "image", "motion"
SPACING = Spacing()


class Steering(Section):
    """The options of the game that a policy cannot be run without."""

    actions: Literal["straight", "cartesian", "polar"] = "polar"
    degree: Annotated[int, Field(ge=2)] = 3
    turn_lag: NonNegativeFloat = 0.008
    """Metres of path by which the loop's heading trails a curve's."""
    lead: PositiveFloat = 0.03
    """The furthest from its segment's end that a picture may be taken, m."""
    pixels: Annotated[int, Field(ge=16, le=512)] = 40

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From all of the game's options."""
        return cls.model_validate({key: options[key] for key in options.keys() & cls.model_fields})

    @property
    def observations(self) -> dict[str, Entry]:
        image = Entry(shape=(self.pixels, self.pixels, 3), dtype="uint8")
        return {IMAGE: image, MOTION: Entry(shape=(4,))}

    def action_space(self, spacing: Spacing = SPACING) -> ActionSpace:
        if self.actions == "straight":
            return Straight()
        return (Cartesian if self.actions == "cartesian" else Polar)(self.degree, spacing)


def standard_view(pixels: int) -> View:
    """In the loop's frame."""
    focal, centre = pixels / 2 / math.tan(FIELD_OF_VIEW / 2), (pixels - 1) / 2
    return View(Intrinsics(pixels, pixels, focal, focal, centre, centre), MOUNT)


def seen_points(pixels: int) -> Floats:
    """The point of the wire's plane at each pixel of that view, (pixels, pixels, 3)."""
    return standard_view(pixels).on_plane(np.indices((pixels, pixels)).T.astype(float), 0.0)


def projection(view: View) -> Floats:
    """The 3 x 4 matrix of a view without distortion."""
    lens = view.intrinsics
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    return np.asarray(matrix @ view.camera_from_world[:3])


class Trail:
    """The path that a policy has decided so far. Poses are x, y and heading in a level plane."""

    def __init__(self, steering: Steering, start: Floats, spacing: Spacing = SPACING) -> None:
        self._space = steering.action_space(spacing)
        self._turn_lag = 0.0 if steering.actions == "straight" else steering.turn_lag
        self.end, self._lag = start, 0.0
        """Its heading is the path's, which the loop's trails by the lag."""

    def extend(self, action: Floats) -> Floats:
        """The loop's poses along the next segment, from where the last one ended."""
        curve = self._space.waypoints(action, self.end)
        poses = trailing(curve, self._turn_lag, self._lag)
        self.end, self._lag = curve[-1], float(curve[-1, 2] - poses[-1, 2])
        return poses

    def controls(self, action: Floats) -> Floats:
        """The x and y of the points that the next segment would be drawn by."""
        points = np.array(self._space.controls(action.clip(-1, 1).tolist()))
        placed = complex(*self.end[:2]) + points * np.exp(1j * self.end[2])
        return np.column_stack([placed.real, placed.imag])

    def motion(self, loop: Floats) -> Floats:
        """For the observation that goes with a picture taken at this pose."""
        return np.array([*relative(self.end, loop), self._lag], np.float32)


def trailing(curve: Floats, turn_lag: float, lag: float = 0.0) -> Floats:
    """The curve with headings that follow its own as a first-order lag does, from `lag` behind.

    Curvature jumps where two segments meet, and a wrist's speed cannot. This way it need not.
    """
    poses = curve.copy()
    if not turn_lag:
        return poses
    poses[0, 2] -= lag
    for row, (x, y, turn) in enumerate(np.diff(curve, axis=0).tolist(), start=1):
        run = max(math.hypot(x, y) / turn_lag, 1e-9)
        lag = lag * math.exp(-run) - turn * math.expm1(-run) / run
        poses[row, 2] -= lag
    return poses
