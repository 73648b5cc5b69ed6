"""Whether a part ever overlaps its fixture, by solid geometry on the whole original meshes.

It shares no collision code with the task, which clips the fixture and compares triangles.
"""

import math
from itertools import pairwise

import numpy as np
import trimesh
from manifold3d import Manifold, Mesh64

from cell_core.arrays import Floats

MM = 1000.0
SPACING = 0.0002
"""No point of the part moves further between two poses that are checked, m."""
ROUNDING = 1e-4
"""An overlap below this is the arithmetic's, mm^3."""


class Overlap:
    def __init__(self, part: trimesh.Trimesh, fixture: trimesh.Trimesh, fit: float) -> None:
        """What lies within `fit` of the fixture's surface is not counted."""
        self._part, self._fixture = _solid(part), _solid(fixture)
        if fit:
            self._fixture = self._fixture.minkowski_difference(Manifold.sphere(fit * MM, 12))

    def anywhere(self, poses: Floats) -> bool:
        """Poses are of the part's CAD frame in the fixture's."""
        for pose in poses:
            placed = self._part.transform(pose[:3] * [1, 1, 1, MM])
            if (placed ^ self._fixture).volume() > ROUNDING:
                return True
        return False


def finely(offsets: Floats) -> Floats:
    """The even motion through these offsets. Their norm bounds a point's travel to within √2."""
    steps = [
        np.linspace(a, b, 1 + math.ceil(math.sqrt(2) * math.dist(a, b) / SPACING))[1:]
        for a, b in pairwise(offsets)
    ]
    return np.vstack([offsets[:1], *steps])


def _solid(mesh: trimesh.Trimesh) -> Manifold:
    solid = Manifold(Mesh64(np.array(mesh.vertices) * MM, np.array(mesh.faces, np.uint64)))
    if not solid.volume() > 0:
        raise ValueError("The mesh is no closed solid, so no overlap with it could be found.")
    return solid
