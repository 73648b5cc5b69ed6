"""The CAD files of what a cell is built from, such as trays and fingers."""

from pathlib import Path

import numpy as np

from cell_core.parts import Mesh
from cell_geometry.cad.loading import read_cad
from cell_geometry.cad.solid import make_solid
from cell_geometry.cad.units import choose_scale


def read_hardware(path: Path, units: str | None) -> Mesh:
    """Tidied as a part is, and in metres, but in the file's own frame."""
    cad = read_cad(path)
    scale = choose_scale(str(path), cad.mesh.extents, cad.declared_unit, units, "units:")
    solid = make_solid(str(path), cad.mesh, scale.metres_per_unit)
    return Mesh(np.array(solid.mesh.vertices) + solid.centre, np.array(solid.mesh.faces))
