"""Where on the table to set a part down."""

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


def free_spots(
    config: CellConfig, pose: RestingPose, others: Sequence[Solid]
) -> dict[tuple[float, float], float]:
    """Where it fits in the pick region at any yaw, each with its distance from other objects."""
    radius = float(np.hypot(*pose.footprint.T).max())
    axes = [
        np.linspace(low + radius, high - radius, GRID).tolist()
        for low, high in (config.pick_region.x, config.pick_region.y)
    ]
    spots = [(x, y) for x, y in itertools.product(*axes)]
    rectangles = np.array([other.rectangle for other in others], object)[:, None]
    rooms = shapely.distance(rectangles, shapely.points(spots)).min(0, initial=np.inf) - radius
    return {
        spot: room for spot, room in zip(spots, rooms, strict=True) if room > config.finger_room
    }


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

    free = sorted(free_spots(config, pose, others), key=lambda spot: -math.dist(spot, camera[:2]))
    side = yaw_of(world_from_rest) - bearing(world_from_rest[:2, 3]) + math.pi / 2
    return [planar(x, y, config.table.height, side + bearing((x, y))) for x, y in free[:SPOTS]]
