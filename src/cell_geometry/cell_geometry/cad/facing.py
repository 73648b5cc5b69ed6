"""From which resting poses a part can be brought to lie with a demanded face up."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_core.slots import Slot
from cell_geometry.cad.turning import find_turns
from cell_geometry.turns import regrasps_needed


@dataclass(frozen=True, eq=False)
class Facing:
    target: str
    up: Floats
    """In the CAD file's axes."""
    resting_pose: int | None = None
    """That has this face up, if any has."""
    regrasps: dict[int, int] = field(default_factory=dict)
    """By resting pose. Those left out are refused."""
    problem: str = ""
    """Why all are refused."""


def facings(part: Part, config: CellConfig, slots: Iterable[Slot]) -> list[Facing]:
    """One for each face that a target of these slots demands of the part."""
    demands = {
        (slot.target, *slot.up.round(3)): (slot, slot.up)
        for slot in slots
        if slot.up is not None and slot.takes(part.name)
    }
    turns = find_turns(part, config) if demands else ()
    found = []
    for slot, up in demands.values():
        try:
            [index] = slot.poses(part)
        except UserError as error:
            found.append(Facing(slot.target, up, problem=str(error)))
            continue
        pose = part.resting_poses[index]
        if pose.grasps:
            found.append(Facing(slot.target, up, index, regrasps_needed(turns, [index])))
        else:
            problem = f"Resting pose {index} has no grasp from above. {pose.no_grasp_reason}"
            found.append(Facing(slot.target, up, index, problem=problem))
    return found
