"""A world point from a depth image."""

import numpy as np

from cell_core.arrays import Floats
from cell_core.camera import View
from cell_core.errors import Code, Failure
from cell_core.poses import transform


def point_from_depth(view: View, depth: Floats, pixel: Floats, radius: int) -> Floats:
    """What lies at a pixel, at the median of the valid depths (m) within `radius` pixels of it.

    Sensors drop single pixels, shiny spots and holes, so one reading is not relied on.
    """
    u, v = np.rint(pixel).astype(int)
    window = depth[max(v - radius, 0) : v + radius + 1, max(u - radius, 0) : u + radius + 1]
    valid = window[np.isfinite(window) & (window > 0)]
    if not valid.size:
        raise Failure(Code.NO_DEPTH, f"There is no depth within {radius} pixels of ({u}, {v}).")
    return transform(view.world_from_camera, view.intrinsics.rays(pixel) * np.median(valid))
