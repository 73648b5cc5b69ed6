"""The robot's fixed surroundings, as the simulator and the planners both see them."""

import functools
from pathlib import Path

import numpy as np

from cell_core.config import CellConfig, Target, Tray
from cell_core.moves import TABLE, Block
from cell_core.parts import Mesh
from cell_core.poses import planar, transform

TABLE_THICKNESS = 0.05


def fixtures(config: CellConfig) -> tuple[Block, ...]:
    """The table, the targets and the obstacles, by name. A tray is the box round its mesh."""
    table = config.table
    middle = planar(sum(table.x) / 2, sum(table.y) / 2, table.height - TABLE_THICKNESS / 2, 0)
    blocks = [Block(TABLE, middle, np.array([np.ptp(table.x), np.ptp(table.y), TABLE_THICKNESS]))]
    for name, target in config.targets.items():
        if isinstance(target, Target):
            pose = planar(target.x, target.y, table.height + target.size[2] / 2, target.yaw)
            blocks.append(Block(name, pose, np.array(target.size)))
        else:
            vertices = _read(target.mesh, target.units).vertices
            x, y, z = (vertices.min(0) + vertices.max(0)) / 2
            blocks.append(Block(name, target.frame @ planar(x, y, z, 0), np.ptp(vertices, axis=0)))
    for name, obstacle in config.obstacles.items():
        blocks.append(Block(name, obstacle.matrix, np.array(obstacle.size)))
    return tuple(blocks)


def target_blocks(config: CellConfig) -> list[Block]:
    return [block for block in fixtures(config) if block.name in config.targets]


def tray_meshes(config: CellConfig) -> dict[str, Mesh]:
    """In the world's frame."""
    meshes = {}
    for name, tray in config.targets.items():
        if isinstance(tray, Tray):
            mesh = _read(tray.mesh, tray.units)
            meshes[name] = Mesh(transform(tray.frame, mesh.vertices), mesh.faces)
    return meshes


@functools.cache
def _read(file: str, units: str | None) -> Mesh:
    # It takes long to import, and a cell with no tray does without it.
    from cell_geometry.cad.hardware import read_hardware

    return read_hardware(Path(file), units)
