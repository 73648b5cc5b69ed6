"""Carrying a part's pinned grasps over to its new revision."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cell_core.config import CellConfig, PartConfig
from cell_core.parts import Grasp, Part
from cell_core.poses import invert, planar, transform, wrap_yaw, yaw_of
from cell_geometry.cad.regrasp import regrasped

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
        mesh_from_old = planar(x, y, z, 0) @ invert(pose.rest_from_mesh)
        frames = [each.rest_from_mesh @ mesh_from_old for each in new.resting_poses]
        index = int(np.argmax([frame[2, 2] for frame in frames]))
        new_from_old = frames[index]
        is_upright = new_from_old[2, 2] > math.cos(SAME_ANGLE)
        for number, pin in enumerate(pose.grasps if pose.pinned else ()):
            tips = transform(new_from_old, np.array([[pin.x, pin.y, pin.z]]))[0].tolist()
            yaw = pin.yaw + yaw_of(new_from_old)
            moved = replace(pin, x=tips[0], y=tips[1], z=max(tips[2], LEAST_HEIGHT), yaw=yaw)
            yield old_index, number, index if is_upright else None, moved


def _alike(first: Grasp, second: Grasp) -> bool:
    apart = math.dist((first.x, first.y, first.z), (second.x, second.y, second.z))
    return apart < SAME_PLACE and abs(wrap_yaw(first.yaw - second.yaw, 2)) < SAME_ANGLE
