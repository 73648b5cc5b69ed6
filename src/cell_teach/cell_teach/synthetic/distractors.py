"""Random solids, from which the networks learn what is no taught part."""

import math

import numpy as np
from manifold3d import CrossSection, Manifold
from numpy.random import Generator

from cell_core.parts import Mesh


def _profile(rng: Generator) -> CrossSection:
    kind = rng.random()
    if kind < 0.3:
        profile = CrossSection.circle(0.5, int(rng.choice([3, 5, 6, 6, 8, 24, 24, 24])))
    elif kind < 0.6:
        profile = CrossSection.square((1, rng.uniform(0.15, 1)), center=True)
    else:
        angles = np.sort(rng.uniform(0, math.tau, rng.integers(5, 10)))
        corners = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.2, 0.6, (len(angles), 1))
        profile = CrossSection([corners]) + CrossSection.circle(0.2, 12)
    if rng.random() < 0.3:
        profile -= CrossSection.circle(rng.uniform(0.04, 0.18), 16)
    return profile


def _solid(rng: Generator) -> Manifold:
    kind = rng.random()
    if kind < 0.12:
        return Manifold.sphere(0.35, 24)
    if kind < 0.17:
        return CrossSection.circle(rng.uniform(0.05, 0.2), 12).translate((0.35, 0)).revolve(24)
    taper = 1.0 if rng.random() < 0.75 else rng.uniform(0.1, 0.9)
    if kind < 0.32:  # Pens, screws and tools are longer than any part, and easily overlooked.
        shaft = CrossSection.circle(rng.uniform(0.05, 0.14), 12)
        return shaft.extrude(rng.uniform(1.2, 2.4), scale_top=(taper, taper)).rotate((90, 0, 0))
    if kind < 0.55:
        rod = _profile(rng).scale([rng.uniform(0.1, 0.7)] * 2)
        return rod.extrude(rng.uniform(0.7, 1.6), scale_top=(taper, taper)).rotate((90, 0, 0))
    return _profile(rng).extrude(rng.uniform(0.1, 0.9), scale_top=(taper, taper))


def random_distractor(rng: Generator) -> Mesh:
    """Mostly about one unit across, centred on the origin and standing on z = 0."""
    solid = _solid(rng)
    if rng.random() < 0.25:
        solid += _solid(rng).scale([rng.uniform(0.4, 0.9)] * 3).translate(rng.uniform(0, 0.15, 3))
    return _standing(solid)


def random_cuboid(rng: Generator) -> Mesh:
    """One unit long, centred on the origin and standing on z = 0."""
    return _standing(Manifold.cube((1, *rng.uniform(0.15, 1, 2))))


def _standing(solid: Manifold) -> Mesh:
    mesh = solid.to_mesh()
    vertices = np.array(mesh.vert_properties[:, :3], float)
    low, high = vertices.min(0), vertices.max(0)
    return Mesh(vertices - [*(low + high)[:2] / 2, low[2]], np.array(mesh.tri_verts, np.int32))
