"""Things on the table as upright prisms, and as the boxes that the planner takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.moves import Block
from cell_core.parts import Part
from cell_core.poses import planar
from cell_core.sightings import Placement


def outline_at(pose: Floats, outline: Floats) -> shapely.Polygon:
    """An outline in a frame's xy plane, as seen from above in the world."""
    return shapely.Polygon(outline @ pose[:2, :2].T + pose[:2, 3])


@dataclass(frozen=True, eq=False)
class Solid:
    name: str
    footprint: shapely.Polygon
    bottom: float
    top: float

    @classmethod
    def of_placement(cls, name: str, part: Part, found: Placement) -> "Solid":
        pose, world_from_rest = part.resting_poses[found.resting_pose], found.world_from_rest
        bottom = float(world_from_rest[2, 3])
        return cls(name, outline_at(world_from_rest, pose.footprint), bottom, bottom + pose.height)

    @cached_property
    def rectangle(self) -> shapely.Geometry:
        """The smallest that holds the footprint."""
        return shapely.oriented_envelope(self.footprint)

    def block(self, margin: float) -> Block:
        """With a margin at the sides and on top."""
        corners = shapely.get_coordinates(self.rectangle)[:4]
        along, across = corners[1] - corners[0], corners[3] - corners[0]
        x, y = corners.mean(0)
        height = self.top + margin - self.bottom
        pose = planar(x, y, self.bottom + height / 2, np.arctan2(along[1], along[0]))
        sides = [np.hypot(*along) + 2 * margin, np.hypot(*across) + 2 * margin]
        return Block(self.name, pose, np.array([*sides, height]))
