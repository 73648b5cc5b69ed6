"""Whether a slot's policy takes the cell's part into the cell's fixture."""

from itertools import pairwise

import numpy as np

from cell_core.errors import UserError
from cell_core.parts import Mesh, Part
from cell_core.poses import invert, transform
from cell_core.slots import Slot
from cell_geometry.assembly.insertion import load_insertion
from cell_geometry.assembly.pair import Pair
from cell_geometry.cad.simplify import SHAPE_TOLERANCE


def check_insertion(slot: Slot, part: Part, tray: Mesh) -> None:
    """`tray` is in the world. The policy knows only the meshes that it was trained on."""
    insertion = load_insertion(slot.policy)
    task = insertion.task
    pair = Pair(
        Mesh(part.mesh.vertices + np.subtract(part.centre, task.centre), part.mesh.faces),
        Mesh(transform(invert(slot.frame), tray.vertices) - task.centre, tray.faces),
        task.pair.fit + 2 * SHAPE_TOLERANCE,  # the cell lightens both meshes
    )
    way = [pair.offset(task.pair.pose(offset)) for offset in insertion.nominal_way]
    if not (pair.is_clear(way[0]) and all(pair.passes(*ends) for ends in pairwise(way))):
        raise UserError(
            f"The policy {slot.policy} would drive '{part.name}' into the fixture of "
            f"'{slot.name}'. Check that it was learned from the same two CAD files, and that the "
            "slot's first is the pose that `cell assemble` was given."
        )
