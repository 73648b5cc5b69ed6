"""Convex columns against the solids that they were cut from."""

import numpy as np
import pytest
from manifold3d import Manifold, OpType

from cell_core.parts import Mesh
from cell_sim.columns import columns


def box(low, high):
    return Manifold.cube(np.subtract(high, low) / 1000).translate(np.divide(low, 1000))


def block(height):
    return box((0, 0, 0), (60, 40, height))


SOLIDS = {
    "a pocket": lambda: block(10) - box((10, 10, 5), (30, 30, 11)),
    "a lip": lambda: block(30) - box((10, -1, 5), (61, 41, 12)),
    "two shelves": lambda: SOLIDS["a lip"]() - box((20, 10, 18), (61, 41, 24)),
    "a sloping claw": lambda: (
        block(30) - (box((10, -1, 5), (70, 41, 10)) + box((30, -1, 5), (70, 41, 31))).hull()
    ),
    "a stud": lambda: block(5) + box((27, 17, 0), (33, 23, 20)) + box((20, 15, 17), (40, 25, 21)),
}


@pytest.mark.parametrize("tilt", [0, 1.5])
@pytest.mark.parametrize("name", SOLIDS)
def test_they_hold_the_solid_and_leave_its_hollows_free(name, tilt):
    solid = SOLIDS[name]().rotate((0, tilt, 20))
    mesh = solid.to_mesh64()
    level, sloping = columns(Mesh(np.array(mesh.vert_properties), np.array(mesh.tri_verts, int)), 0)
    built = Manifold.batch_boolean([Manifold.hull_points(c) for c in level + sloping], OpType.Add)
    # A tilted wall leans over a sliver, which its column fills or leaves out.
    allowed = (0.04 if tilt else 1e-4) * solid.volume()
    assert (solid - built).volume() < allowed
    within = box((0, 0, 0), (60, 40, 30)).rotate((0, tilt, 20))
    assert ((built - solid) ^ within).volume() < allowed
    if name == "a lip":
        hollow = box((11, -5, 6), (70, 45, 11)).rotate((0, tilt, 20))
        assert (built ^ hollow).volume() == 0
