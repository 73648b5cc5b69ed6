"""Where to set a part down so that the camera sees another side of it."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.parts import RestingPose
from cell_core.poses import planar, yaw_of
from cell_grasping.solids import Solid

GRID = 9
SPOTS = 4


def showing_spots(
    config: CellConfig,
    camera: Floats,
    pose: RestingPose,
    world_from_rest: Floats,
    others: Sequence[Solid],
) -> list[Floats]:
    """Free poses in the pick region, seen a quarter turn on from this one; most oblique first."""

    def bearing(spot: Sequence[float] | Floats) -> float:
        return math.atan2(camera[1] - spot[1], camera[0] - spot[0])

    radius = float(np.hypot(*pose.footprint.T).max())
    room = radius + config.finger_room
    axes = [
        np.linspace(low + radius, high - radius, GRID)
        for low, high in (config.pick_region.x, config.pick_region.y)
    ]
    free = [
        spot
        for spot in itertools.product(*axes)
        if all(other.rectangle.distance(shapely.Point(spot)) > room for other in others)
    ]
    free.sort(key=lambda spot: -math.dist(spot, camera[:2]))
    side = yaw_of(world_from_rest) - bearing(world_from_rest[:2, 3]) + math.pi / 2
    return [planar(x, y, config.table.height, side + bearing((x, y))) for x, y in free[:SPOTS]]
