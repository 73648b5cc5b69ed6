"""A part's pose on the table from its box and its angle in the image."""

import math

import numpy as np

from cell_core.arrays import Floats
from cell_core.camera import View
from cell_core.poses import planar, transform

STEP = 1e-3
"""For finite differences, m."""


def pose_from_box(view: View, hull: Floats, box: Floats, angle: float, table: float) -> Floats:
    """x, y and yaw in the world of a part whose `hull` points are given in its resting frame.

    The centre of a box is not the centre of a part, so the model is slid across the table until
    its own box, through the same lens, has the same centre.
    """
    centre = (box[:2] + box[2:]) / 2
    seen = view.on_plane(centre, table + float(hull[:, 2].max()) / 2)
    pixels = view.project(seen + STEP * np.eye(3) * [1, 1, 0])
    metres_per_pixel = np.linalg.inv((pixels[:2] - pixels[2]).T / STEP)
    heading = metres_per_pixel @ [math.cos(angle), math.sin(angle)]
    yaw = math.atan2(heading[1], heading[0])
    position = seen[:2]
    for _ in range(2):
        outline = view.project(transform(planar(position[0], position[1], table, yaw), hull))
        position = position + metres_per_pixel @ (centre - (outline.min(0) + outline.max(0)) / 2)
    return np.array([*position, yaw])
