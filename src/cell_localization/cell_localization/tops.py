"""The surface of a resting part that a depth camera can be relied on to see."""

import numpy as np

from cell_core.arrays import Floats
from cell_core.parts import Mesh, RestingPose
from cell_core.poses import transform

SAMPLES = 6000
CELLS = 20
"""Across the part."""
# A point is left out if one that is higher by more than LEVEL lies within BLUR plus that
# difference: a camera may see the higher one in its place. Metres.
LEVEL = 0.002
BLUR = 0.008


def top_surface(mesh: Mesh, pose: RestingPose) -> tuple[Floats, float]:
    """Evenly spread points in the resting frame, and the area that each stands for."""
    corners = transform(pose.rest_from_mesh, mesh.vertices)[mesh.faces]
    sides = corners[:, 1:] - corners[:, :1]
    upward = np.maximum(np.cross(sides[:, 0], sides[:, 1])[:, 2], 0)
    random = np.random.default_rng(0)
    faces = random.choice(len(corners), SAMPLES, p=upward / upward.sum())
    points = np.einsum("nc,ncx->nx", random.dirichlet(np.ones(3), SAMPLES), corners[faces])
    points = points[np.argsort(-points[:, 2].round(6), kind="stable")]
    size = np.ptp(pose.footprint, axis=0).max() / CELLS
    _, highest = np.unique(np.floor(points[:, :2] / size), axis=0, return_index=True)
    top = points[highest]
    higher = top[:, 2] - top[:, 2, None]
    apart = np.linalg.norm(top[:, :2] - top[:, None, :2], axis=2)
    hidden = ((higher > LEVEL) & (apart < BLUR + higher)).any(1)
    return top[~hidden], float(size**2)
