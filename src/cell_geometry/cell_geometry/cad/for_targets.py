"""The further grasps that a cell's targets call for. Found from the meshes as the cell starts.

The searches take long to import, and a cell with plain targets does without them.
"""

from collections.abc import Mapping

from cell_core.config import CellConfig
from cell_core.parts import Grasp, Part
from cell_core.slots import slots_of
from cell_geometry.fixtures import tray_meshes
from cell_geometry.turns import Turn

SPARE = 0.0001
"""Beyond the margin, so that rounding does not decide, m."""


def turns_for(config: CellConfig, parts: Mapping[str, Part]) -> dict[str, tuple[Turn, ...]]:
    """For each part of which a target demands a face up."""
    slots = [slot for slot in slots_of(config).values() if slot.up is not None]
    names = [name for name in parts if any(slot.takes(name) for slot in slots)]
    if not names:
        return {}
    from cell_geometry.cad.turning import find_turns

    return {name: find_turns(parts[name], config) for name in names}


def high_grasps(
    config: CellConfig, parts: Mapping[str, Part]
) -> dict[tuple[str, str, int], tuple[Grasp, ...]]:
    """By tray, part and resting pose: those whose finger tips stay above the tray's top."""
    tops = {name: mesh.vertices[:, 2].max() for name, mesh in tray_meshes(config).items()}
    depths: dict[tuple[str, str, int], float] = {}
    for slot in slots_of(config).values():
        if part := parts.get(slot.part):
            (pose,) = slot.poses(part)
            key, depth = (
                (slot.target, part.name, pose),
                tops[slot.target] - slot.seat(part, pose)[2, 3],
            )
            depths[key] = max(depths.get(key, 0.0), depth)
    if not depths:
        return {}
    from cell_geometry.cad.regrasp import grasps_above

    room = config.grasping.margin + SPARE
    return {
        key: grasps_above(parts[key[1]], key[2], config, depth + room)
        for key, depth in depths.items()
    }
