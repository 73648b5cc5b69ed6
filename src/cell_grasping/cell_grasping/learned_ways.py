"""What a policy knows nothing of: the gripper, the neighbours and the arm's reach."""

from collections.abc import Sequence

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.parts import Part
from cell_core.poses import invert, transform
from cell_core.slots import Slot
from cell_geometry.kinematics import Kinematics
from cell_grasping.room import Room
from cell_grasping.solids import Solid


def is_learned(config: CellConfig, part: str, slot: Slot | None) -> bool:
    """Whether the part's policy takes it there. A pocket needs a grasp that was planned for it."""
    return bool(slot and not slot.is_pocket and part in config.parts and config.parts[part].policy)


def tool_way(slot: Slot, place: Floats) -> Floats:
    """The tool's poses as the part goes in, given the one with the part seated."""
    # It takes long to import, and a cell with no policy does without it.
    from cell_geometry.assembly.insertion import load_insertion

    insertion = load_insertion(slot.policy)
    poses = insertion.poses(insertion.nominal_way)
    return np.asarray(slot.frame @ poses @ invert(slot.frame) @ place)


def gripper_passes(
    room: Room, slot: Slot, place: Floats, gap: float, others: Sequence[Solid]
) -> bool:
    # From the seat outwards, since room is scarcest there.
    return all(
        room.at_tray(slot.target, tool, (gap,)) and room.among(tool, gap, others)
        for tool in tool_way(slot, place)[::-1]
    )


def check_neighbours(slot: Slot, part: Part, others: Sequence[Solid], margin: float) -> None:
    for pose in tool_way(slot, slot.frame):
        vertices = transform(pose, part.mesh.vertices + part.centre)
        outline, lowest = shapely.multipoints(vertices[:, :2]).convex_hull, vertices[:, 2].min()
        for other in others:
            if lowest < other.top + margin and outline.distance(other.footprint) < margin:
                raise Failure(
                    Code.BLOCKED,
                    f"On its way into '{slot.name}', '{part.name}' would hit {other.name}. "
                    "Fill the slots in another order, or set them further apart.",
                )


def check_reach(config: CellConfig, kinematics: Kinematics, slot: Slot, place: Floats) -> None:
    tools, space = tool_way(slot, place), config.workspace
    low, high = np.transpose([space.x, space.y, space.z])
    inside = ((low <= tools[:, :3, 3]) & (tools[:, :3, 3] <= high)).all()
    starts = kinematics.solutions(tools[0], np.array(config.arm.viewing_joints))
    if not (inside and starts and kinematics.follow(tools[1:], starts[0])):
        raise Failure(Code.UNREACHABLE, "Its way in leaves the workspace, or the arm's reach.")
