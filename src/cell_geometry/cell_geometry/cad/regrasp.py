"""Finding a taught part's grasps again, for another gripper."""

from dataclasses import replace

import trimesh

from cell_core.config import CellConfig, PartConfig, PinnedGrasp
from cell_core.parts import Part
from cell_geometry.cad.grasps import with_grasps, with_surviving_pins
from cell_geometry.cad.pieces import without_buried_grasps
from cell_geometry.cad.solid import mass_properties


def regrasped(part: Part, config: CellConfig) -> Part:
    """A pose keeps the grasps that the cell file pins, or else those pinned when it was taught."""
    mesh = trimesh.Trimesh(part.mesh.vertices, part.mesh.faces, process=False)
    mass, tool = mass_properties(mesh)[0] * config.simulation.density, config.tool
    configured = config.parts.get(part.name, PartConfig()).grasps
    poses = []
    for index, taught in enumerate(part.resting_poses):
        pins = [pin for pin in configured if pin.resting_pose == index] or [
            PinnedGrasp(resting_pose=index, x=grasp.x, y=grasp.y, z=grasp.z, yaw=grasp.yaw)
            for grasp in taught.grasps
            if taught.pinned
        ]
        bare = replace(taught, grasps=(), no_grasp_reason="")
        if pins:
            poses.append(with_surviving_pins(mesh, mass, bare, tool, pins))
        else:
            [found] = with_grasps(part.name, mesh, mass, [bare], config)
            poses.append(without_buried_grasps(found, part.pieces, tool))
    return replace(part, resting_poses=tuple(poses))
