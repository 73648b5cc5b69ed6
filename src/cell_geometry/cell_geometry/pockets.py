"""How a part fits its pocket, by the two meshes."""

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_core.poses import invert, transform
from cell_core.slots import Slot
from cell_geometry.cad.surface import beyond
from cell_geometry.fixtures import tray_meshes

UP = np.array([0.0, 0.0, 1.0])
FLUSH = 0.0003
"""Heights that differ by less are the same, m. Both meshes are lightened by up to 0.1 mm."""
LEVELS = 8


def check_pocket(config: CellConfig, slot: Slot, part: Part) -> None:
    where = f"In '{slot.name}', '{part.name}'"
    advice = "Check the slot's first and pitch, which are metres in the frame of the tray's mesh."
    x, y, z = slot.seat(part, slot.poses(part)[0])[:3, 3]
    if config.pick_region.contains(x, y):
        raise UserError(f"{where} would lie in pick_region, and be picked again. Move either.")
    tray, solid = _seated(config, slot, part)
    if slot.policy:
        from cell_geometry.assembly.suitability import check_insertion

        check_insertion(slot, part, tray_meshes(config)[slot.target])
    elif _clearance(tray, solid) <= 0:
        raise UserError(f"{where} would reach into the tray. {advice}")
    floor = _outline(beyond(tray, UP, -FLUSH))
    on_table = abs(z - config.table.height) < FLUSH
    if not (on_table or floor.intersects(_outline(beyond(solid, -UP, -FLUSH)))):
        raise UserError(f"{where} would hang in the air. {advice}")


def clearance(config: CellConfig, slot: Slot, part: Part) -> float:
    """How far the seated part can slide before it meets a wall, m. Endless with no walls.

    With a policy, it is the least room on the way in.
    """
    if slot.policy:
        from cell_geometry.assembly.insertion import load_insertion

        insertion = load_insertion(slot.policy)
        return min(map(insertion.task.pair.clearance, insertion.nominal_way))
    return _clearance(*_seated(config, slot, part))


def _seated(config: CellConfig, slot: Slot, part: Part) -> tuple[Floats, Floats]:
    """The faces of the tray near the part, and the part's, in its resting frame."""
    (pose,) = slot.poses(part)
    tray = tray_meshes(config)[slot.target]
    faces = transform(invert(slot.seat(part, pose)), tray.vertices)[tray.faces]
    solid = transform(part.resting_poses[pose].rest_from_mesh, part.mesh.vertices)
    reach = 2 * np.abs(solid[:, :2]).max()
    near = (faces[..., :2].min(axis=1) < reach) & (faces[..., :2].max(axis=1) > -reach)
    return faces[near.all(axis=1)], solid[part.mesh.faces]


def _clearance(tray: Floats, solid: Floats) -> float:
    """The part goes straight down, so what is under a height passes all that is over it."""
    least, top = np.inf, tray[..., 2].max(initial=0.0)
    for height in np.linspace(FLUSH, top - FLUSH, LEVELS) if top > 2 * FLUSH else ():
        walls, passing = _outline(beyond(tray, UP, height)), _outline(beyond(solid, -UP, -height))
        least = min(least, walls.distance(passing))
    return float(least)


def _outline(faces: Floats) -> shapely.Geometry:
    outlines = shapely.polygons(faces[..., :2]) if len(faces) else np.array([], object)
    return shapely.union_all(outlines[shapely.area(outlines) > 1e-14])
