"""Finding a part's grasps for the cell file as it stands."""

from dataclasses import replace

from cell_core.config import CellConfig, PinnedGrasp
from cell_core.parts import Grasp, Part
from cell_geometry.cad.grasps import search_above, with_grasps, with_surviving_pins
from cell_geometry.cad.holding import Holding
from cell_geometry.cad.pieces import without_buried_grasps
from cell_geometry.cad.refit import grasp_basis


def regrasped(part: Part, config: CellConfig) -> Part:
    """Pins that the part was taught with stay, unless the cell file has a `grasps` key for it."""
    holding, basis = Holding(part, config), grasp_basis(part.name, config)
    poses = []
    for index, (taught, pose) in enumerate(
        zip(part.resting_poses, with_grasps(holding, config), strict=True)
    ):
        pins = [
            PinnedGrasp(resting_pose=index, x=grasp.x, y=grasp.y, z=grasp.z, yaw=grasp.yaw)
            for grasp in taught.grasps
            if taught.pinned and not holding.wishes.states_pins
        ]
        if pins:
            chosen = with_surviving_pins(holding, pose, pins)
        else:
            chosen = without_buried_grasps(pose, part.pieces, holding.tool)
        poses.append(replace(chosen, basis=basis))
    return replace(part, resting_poses=tuple(poses))


def grasps_above(
    part: Part, resting_pose: int, config: CellConfig, floor: float
) -> tuple[Grasp, ...]:
    """Further ones, with the finger tips at least this high. A pinned pose gets no others."""
    pose = part.resting_poses[resting_pose]
    if pose.pinned:
        return ()
    found = search_above(Holding(part, config), pose, floor)
    return without_buried_grasps(found, part.pieces, config.tool).grasps
