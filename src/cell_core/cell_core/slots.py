"""The places that take one part each: a flat target, or one pocket of a tray."""

import math
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig, Target
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_core.poses import invert, planar

SAME_FACE = math.radians(1)


@dataclass(frozen=True, eq=False)
class Slot:
    name: str
    """The target's, and for a pocket also its number from 1, as in tray/3."""
    target: str
    frame: Floats
    """In the world: of the part's resting frame on a flat target, of its CAD frame in a pocket."""
    up: Floats | None = None
    """The unit direction in the part's CAD file that must point up."""
    part: str = ""
    """That a pocket is made for."""
    policy: str = ""
    """The folder of the policy that inserts it, if it does not go straight down."""

    @property
    def is_pocket(self) -> bool:
        return bool(self.part)

    def takes(self, part: str) -> bool:
        return self.part in ("", part)

    def poses(self, part: Part) -> list[int]:
        """The resting poses in which the part may be set down here."""
        ups = np.array([pose.rest_from_mesh[2, :3] for pose in part.resting_poses])
        if self.up is None:
            return list(range(len(ups)))
        nearest = int(np.argmax(ups @ self.up))
        if ups[nearest] @ self.up < math.cos(SAME_FACE):
            wanted, *possible = map(format_direction, (self.up, *ups))
            raise UserError(
                f"Target '{self.target}' wants '{part.name}' with {wanted} of its CAD "
                f"file up, but it rests with {', '.join(possible)} up. Of faces that "
                "look alike, name the one in this list."
            )
        return [nearest]

    def seat(self, part: Part, resting_pose: int) -> Floats:
        """Where the part's resting frame belongs, in the world."""
        if not self.is_pocket:
            return self.frame
        rest_from_mesh = part.resting_poses[resting_pose].rest_from_mesh
        return np.asarray(self.frame @ planar(*part.centre, 0) @ invert(rest_from_mesh))


def slots_of(config: CellConfig) -> dict[str, Slot]:
    """By name, in the order in which they are filled."""
    slots = []
    for name, target in config.targets.items():
        if isinstance(target, Target):
            frame = planar(target.x, target.y, config.table.height + target.size[2], target.yaw)
            up = target.face_up and np.divide(target.face_up, math.hypot(*target.face_up))
            slots.append(Slot(name, name, frame, up))
            continue
        pockets = [(pattern, pose) for pattern in target.slots for pose in pattern.poses]
        frame = target.frame
        slots += [
            Slot(f"{name}/{number}", name, frame @ pose, pose[2, :3], each.part, each.policy)
            for number, (each, pose) in enumerate(pockets, 1)
        ]
    return {slot.name: slot for slot in slots}


def has_policies(config: CellConfig) -> bool:
    return any(slot.policy for slot in slots_of(config).values()) or any(
        part.policy for part in config.parts.values()
    )


def format_direction(vector: Floats) -> str:
    return f"[{', '.join(f'{value:g}' for value in vector.round(3) + 0.0)}]"
