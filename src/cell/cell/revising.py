"""Carrying a part's pinned grasps over to its new revision."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig, PartConfig
from cell_core.parts import Grasp, Part
from cell_core.poses import invert, planar, transform, wrap_yaw, yaw_of
from cell_geometry.cad.regrasp import regrasped
from cell_geometry.cad.resting import pose_like

# Two poses with the same side down, and two grasps from the same side, differ by no more.
SAME_ANGLE = math.radians(3)
# Centring a pin between the contacts moves it by up to 1 mm.
SAME_PLACE = 0.0015
# A pin that would lie in the table is tried at this height, m, and so refused as any other.
LEAST_HEIGHT = 1e-6


@dataclass(frozen=True)
class Pin:
    """What has become of one pinned grasp."""

    part: str
    resting_pose: int
    number: int
    """Among the grasps of that pose."""
    fate: Literal["holds", "overruled", "fails", "no_pose"]
    new_resting_pose: int | None

    def __str__(self) -> str:
        now = f"resting pose {self.new_resting_pose}"
        ending = {
            "holds": f"still holds, in {now}",
            "overruled": f"gives way to the cell file's parts.{self.part}.grasps",
            "fails": f"no longer holds, and no other grasp takes its place in {now}",
            "no_pose": "is dropped, as no resting pose has that side of the CAD model down",
        }[self.fate]
        return f"Pin {self.number} of '{self.part}' in resting pose {self.resting_pose} {ending}."


def with_pins_of(old: Part, new: Part, config: CellConfig) -> Part:
    """The new revision, with those of the old one's pins that hold on it."""
    moved: dict[int, list[Grasp]] = {}
    for _, _, index, grasp in _moved_pins(old, new):
        if index is not None:
            moved.setdefault(index, []).append(grasp)
    if not moved:
        return new
    poses = [
        replace(pose, grasps=tuple(moved[index]), pinned=True) if index in moved else pose
        for index, pose in enumerate(new.resting_poses)
    ]
    return regrasped(replace(new, resting_poses=tuple(poses)), config)


def pins(old: Part, new: Part, config: CellConfig) -> Iterator[Pin]:
    stated = config.parts.get(new.name, PartConfig()).states_pins
    for pose, number, index, grasp in _moved_pins(old, new):
        if index is None:
            yield Pin(old.name, pose, number, "no_pose", None)
        elif any(_alike(grasp, each) for each in new.resting_poses[index].grasps):
            yield Pin(old.name, pose, number, "holds", index)
        else:
            yield Pin(old.name, pose, number, "overruled" if stated else "fails", index)


def _moved_pins(old: Part, new: Part) -> Iterator[tuple[int, int, int | None, Grasp]]:
    """Each pin's old pose and number, its new pose if there is one, and its place in that.

    A revision's poses may have other numbers and frames, so a pin keeps its place in the CAD file.
    """
    x, y, z = np.subtract(old.centre, new.centre)
    for old_index, pose in enumerate(old.resting_poses):
        if not pose.pinned:
            continue
        index, rest_from_mesh = _pose_with_up(new, pose.rest_from_mesh[2, :3]) or (None, np.eye(4))
        new_from_old = rest_from_mesh @ planar(x, y, z, 0) @ invert(pose.rest_from_mesh)
        for number, pin in enumerate(pose.grasps):
            tips = transform(new_from_old, np.array([[pin.x, pin.y, pin.z]]))[0].tolist()
            yaw = pin.yaw + yaw_of(new_from_old)
            moved = replace(pin, x=tips[0], y=tips[1], z=max(tips[2], LEAST_HEIGHT), yaw=yaw)
            yield old_index, number, index, moved


def _pose_with_up(part: Part, up: Floats) -> tuple[int, Floats] | None:
    """Of sides that look alike, as round a shaft, any one may stand for all in a revision."""
    frames = [pose.rest_from_mesh for pose in part.resting_poses]
    index = int(np.argmax([frame[2, :3] @ up for frame in frames]))
    if frames[index][2, :3] @ up > math.cos(SAME_ANGLE):
        return index, frames[index]
    return pose_like(part, up)


def _alike(first: Grasp, second: Grasp) -> bool:
    apart = math.dist((first.x, first.y, first.z), (second.x, second.y, second.z))
    return apart < SAME_PLACE and abs(wrap_yaw(first.yaw - second.yaw, 2)) < SAME_ANGLE
