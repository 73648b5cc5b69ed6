"""Where a part comes to rest if it is laid down gently in a random orientation.

Each face of the convex hull is met first with a chance in proportion to its solid angle from the
centre of mass. The part then topples from face to face until its weight falls inside one
(Goldberg and others, "Part pose statistics", 1999). Hollows of potential energy too shallow to
hold a real part are then drained into their neighbours, which also makes one resting place of the
many facets of a tessellated cylinder.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull

from cell_core.arrays import Floats, Ints

MIN_TIPPING_ANGLE = math.radians(5)
MAX_ROLLING_ANGLE = math.radians(10.5)
"""Neighbours that tip into each other this easily are facets of a curve of 18 or more sides."""


@dataclass(frozen=True, eq=False)
class Equilibrium:
    up: Floats
    """Unit vector in the mesh's frame."""
    probability: float


def equilibria(vertices: Floats) -> list[Equilibrium]:
    """Likeliest first, for a part whose centre of mass is at the origin."""
    hull = ConvexHull(vertices)
    corners = vertices[hull.simplices]
    down, heights = hull.equations[:, :3], -hull.equations[:, 3]

    # Edge k of a face lies opposite its corner k, as its neighbour k does.
    start, end = np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1)
    outward = np.cross(end - start, down[:, None])
    outward /= np.linalg.norm(outward, axis=2, keepdims=True)
    outward *= np.where(np.sum(outward * (start - corners), axis=2) < 0, -1, 1)[..., None]
    overhang = -np.sum(outward * start, axis=2)  # of the centre of mass beyond each edge

    faces = np.arange(len(corners))
    falls_to = hull.neighbors[faces, overhang.argmax(axis=1)]
    falls_to = np.where(overhang.max(axis=1) > 0, falls_to, faces)
    topples = coo_matrix((np.ones(len(faces)), (faces, falls_to)), (len(faces), len(faces)))
    _, basins = connected_components(topples, directed=False)
    by_height = np.argsort(heights, kind="stable")
    floors = by_height[np.unique(basins[by_height], return_index=True)[1]]

    # The highest that the centre of mass rises while the part rolls over each edge.
    crests = np.hypot(heights[:, None], np.minimum(overhang, 0))
    back = (hull.neighbors[hull.neighbors] == faces[:, None, None]).argmax(axis=2)
    rises_both_ways = (overhang < 0) & (overhang[hull.neighbors, back] < 0)
    crests = np.where(
        rises_both_ways, crests, np.maximum(heights[:, None], heights[hull.neighbors])
    )
    pairs = np.stack([np.repeat(basins, 3), basins[hull.neighbors].ravel()], axis=1)

    owners = _drain_shallow(heights[floors], pairs, crests.ravel())
    chances = np.bincount(owners[basins], _solid_angles(corners)) / (4 * math.pi)
    found = [
        Equilibrium(-down[floors[basin]], float(chances[basin])) for basin in np.unique(owners)
    ]
    return sorted(found, key=lambda rest: (-round(rest.probability, 6), *-rest.up[::-1].round(6)))


def _drain_shallow(floors: Floats, pairs: Ints, crests: Floats) -> Ints:
    """The basin in which each basin's share ends up, flooding the lowest crests first."""
    owners = np.arange(len(floors))
    between = pairs[:, 0] < pairs[:, 1]
    pairs, crests = pairs[between], crests[between]
    for index in np.argsort(crests, kind="stable"):
        lower, upper = sorted(owners[pairs[index]], key=lambda basin: floors[basin])
        tips = floors[upper] > crests[index] * math.cos(MIN_TIPPING_ANGLE)
        rolls = floors[lower] > crests[index] * math.cos(MAX_ROLLING_ANGLE)
        if lower != upper and (tips or rolls):
            owners[owners == upper] = lower
    return owners


def _solid_angles(corners: Floats) -> Floats:
    """Of triangles seen from the origin (Van Oosterom and Strackee, 1983)."""
    rays = corners / np.linalg.norm(corners, axis=2, keepdims=True)
    cosines = np.sum(rays * np.roll(rays, 1, axis=1), axis=(1, 2))
    angles: Floats = 2 * np.arctan2(np.abs(np.linalg.det(rays)), 1 + cosines)
    return angles
