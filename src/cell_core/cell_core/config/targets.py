"""Where parts go: flat fixtures, and trays with patterns of pockets."""

import itertools
import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt, ValidationInfo, model_validator

from cell_core.arrays import Floats
from cell_core.config.space import Pose, Size, Triple
from cell_core.documents import FileName, Section
from cell_core.poses import planar, transform

Units = Literal["mm", "cm", "m", "inch"]
MAX_SLOTS = 1000
MAX_TILT = math.radians(2)
MAX_TOUCH_ERROR = 0.0005
MIN_TOUCH_SPREAD = 0.03
"""The least distance of each mark from the line through the other two, m."""


class Target(Section):
    """A flat fixture on the table, which takes one part."""

    x: float
    y: float
    yaw: float = 0.0
    size: Size = (0.11, 0.11, 0.005)
    face_up: Triple | None = None
    """The direction in the part's CAD file that must point up."""

    @property
    def places(self) -> list[tuple[float, float]]:
        return [(self.x, self.y)]

    @model_validator(mode="after")
    def _points_somewhere(self) -> Self:
        if self.face_up is not None and not any(self.face_up):
            raise ValueError("face_up must be a direction, such as [0, 0, 1]")
        return self


class Pattern(Section):
    """A grid of pockets for one part."""

    part: str
    first: Pose
    """Of the seated part's CAD frame, in the frame of the tray's mesh."""
    count: tuple[PositiveInt, PositiveInt] = (1, 1)
    pitch: tuple[float, float] = (0.0, 0.0)
    """Along the mesh's x and y."""
    policy: FileName = ""
    """A folder from `cell assemble`. Without one, the part goes straight down."""

    @property
    def poses(self) -> list[Floats]:
        """Row by row, along x first."""
        return [
            planar(column * self.pitch[0], row * self.pitch[1], 0, 0) @ self.first.matrix
            for row, column in itertools.product(range(self.count[1]), range(self.count[0]))
        ]

    @model_validator(mode="after")
    def _apart(self) -> Self:
        for axis, count, pitch in zip("xy", self.count, self.pitch, strict=True):
            if count > 1 and not pitch:
                raise ValueError(f"{count} slots along {axis} need a pitch")
        return self


class Tray(Section):
    mesh: FileName
    """With z up."""
    units: Units | None = None
    pose: Pose | None = None
    marks: tuple[Triple, Triple, Triple] | None = None
    """Points that the tool can touch, in the mesh's frame."""
    touched: tuple[Triple, Triple, Triple] | None = None
    """Where it found them, in the world. This takes the place of `pose`."""
    slots: tuple[Pattern, ...] = Field(min_length=1)

    @property
    def frame(self) -> Floats:
        """Of the mesh, in the world."""
        if self.marks and self.touched:
            return _fit(np.array(self.marks), np.array(self.touched))
        return self.pose.matrix if self.pose else np.eye(4)

    @property
    def places(self) -> list[tuple[float, float]]:
        """The x and y of each slot, in the world."""
        frame = self.frame
        return [tuple((frame @ pose)[:2, 3]) for pattern in self.slots for pose in pattern.poses]

    @model_validator(mode="after")
    def _placed(self) -> Self:
        if sum(math.prod(pattern.count) for pattern in self.slots) > MAX_SLOTS:
            raise ValueError(f"a tray has at most {MAX_SLOTS} slots")
        if self.marks:
            _check_marks(np.array(self.marks))
        if self.marks and self.touched:
            _check_touches(np.array(self.marks), np.array(self.touched))
        elif self.touched or not self.pose:
            raise ValueError("give the tray's pose, or its three marks and where they were touched")
        tilt = math.acos(min(self.frame[2, 2], 1))
        if tilt > MAX_TILT:
            raise ValueError(
                f"the tray is tilted by {math.degrees(tilt):.1f}°, and may be by "
                f"{math.degrees(MAX_TILT):g}°; its mesh must have z up"
            )
        return self


def _fit(marks: Floats, found: Floats) -> Floats:
    """The rigid pose that takes the marks nearest to where they were found (Kabsch)."""
    left, _, right = np.linalg.svd((found - found.mean(0)).T @ (marks - marks.mean(0)))
    pose = np.eye(4)
    pose[:3, :3] = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    pose[:3, 3] = found.mean(0) - pose[:3, :3] @ marks.mean(0)
    return pose


def _check_marks(marks: Floats) -> None:
    sides = marks - np.roll(marks, 1, axis=0)
    longest = np.linalg.norm(sides, axis=1).max()
    if np.linalg.norm(np.cross(sides[0], sides[1])) <= MIN_TOUCH_SPREAD * longest:
        raise ValueError(
            f"the marks lie nearly in a line; keep each {MIN_TOUCH_SPREAD * 1000:g} mm from the "
            "line through the other two"
        )


def _check_touches(marks: Floats, found: Floats) -> None:
    error = np.linalg.norm(transform(_fit(marks, found), marks) - found, axis=1).max()
    if error > MAX_TOUCH_ERROR:
        raise ValueError(
            f"the touches miss their marks by up to {error * 1000:.1f} mm, and may by "
            f"{MAX_TOUCH_ERROR * 1000:g}; check their order, and that all are in metres"
        )


def _by_its_keys(values: Any, info: ValidationInfo) -> Any:
    """Choosing first keeps the other kind's complaints out of a message."""
    if isinstance(values, Target | Tray):
        return values
    is_tray = isinstance(values, dict) and values.keys() & Tray.model_fields.keys()
    return (Tray if is_tray else Target).model_validate(values, context=info.context)


AnyTarget = Annotated[Target | Tray, BeforeValidator(_by_its_keys)]
