"""Everything that teaching derives from one CAD file."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.parts import Mesh, Part
from cell_geometry.cad.loading import read_cad
from cell_geometry.cad.pieces import convex_pieces
from cell_geometry.cad.regrasp import regrasped
from cell_geometry.cad.resting import resting_poses
from cell_geometry.cad.solid import make_solid
from cell_geometry.cad.units import choose_scale


@dataclass(frozen=True, eq=False)
class Analysis:
    part: Part
    extents: Floats
    """Along the file's axes, in metres."""
    mass: float
    notes: tuple[str, ...]
    """Sentences on what was assumed."""


def analyse(
    path: Path, config: CellConfig, units: str | None = None, *, decompose: bool = True
) -> Part:
    """The part in a CAD file, named after the file. Raises UserError if the file will not do.

    Without ``decompose``, the only convex piece is the hull, and grasps are not checked against it.
    """
    return examine(path, config, units, decompose=decompose).part


def examine(
    path: Path, config: CellConfig, units: str | None = None, *, decompose: bool = True
) -> Analysis:
    """As ``analyse``, with what a user should be told besides."""
    cad = read_cad(path)
    scale = choose_scale(str(path), cad.mesh.extents, cad.declared_unit, units)
    solid = make_solid(str(path), cad.mesh, scale.metres_per_unit)
    mesh, mass = solid.mesh, solid.volume * config.simulation.density
    notes = [scale.reason, *solid.notes]

    poses, feature_ignored = resting_poses(mesh)
    if feature_ignored:
        notes.append(
            "A small feature that is hidden from above in the likeliest pose is ignored in the "
            "symmetries, so it may face any way once the part is placed."
        )
    part = Part(
        name=path.stem,
        mesh=Mesh(np.array(mesh.vertices), np.array(mesh.faces)),
        pieces=convex_pieces(mesh, poses) if decompose else (),
        resting_poses=tuple(poses),
        source=path.name,
        sha256=cad.sha256,
        centre=tuple(solid.centre.tolist()),
    )
    part = regrasped(part, config)
    if not decompose:
        part = replace(part, pieces=(np.array(mesh.convex_hull.vertices),))
    return Analysis(part, cad.mesh.extents * scale.metres_per_unit, mass, tuple(notes))
