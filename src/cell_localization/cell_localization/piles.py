"""What depth adds to a sighting: stacked parts, heights, and things that the detector missed."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from cell_core.arrays import Floats
from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.moves import TABLE
from cell_core.parts import Part
from cell_core.poses import invert, transform
from cell_core.sightings import Placement, Sighting, Stranger
from cell_geometry.fixtures import fixtures
from cell_geometry.kinematics import Kinematics
from cell_localization.relief import NOISE_REACH, Mask, Relief, measure_relief
from cell_localization.tops import top_surface

# A height counts if it exceeds this slack, m, and so many standard deviations. The multiple is
# larger for the whole table than for one part, as noise has more places to reach it there.
SLACK = 0.002
ON_A_PART = 3.5
ON_THE_TABLE = 4.0
AT_THE_RIM = 1.5
"""Once a thing is certain, it is followed out this far."""
# In cells of the relief.
MIN_CELLS = 5
BLUR = 2.0
"""By which a thing looks wider than it is, on each side."""
MIN_FILL = 0.5
"""A shape that fills less of its convex outline is cut up, so that a fence walls nothing in."""


class DepthCheck:
    def __init__(self, config: CellConfig, parts: Mapping[str, Part]) -> None:
        self._config, self._parts = config, parts
        self._tops = {
            name: [top_surface(part.mesh, pose) for pose in part.resting_poses]
            for name, part in parts.items()
        }
        self._near = 0.0
        if config.camera.mount == "wrist":  # It may see the fingers.
            arm, joints = Kinematics(config), np.array(config.arm.viewing_joints)
            tips = invert(arm.camera_pose(joints)) @ arm.tool_pose(joints)
            self._near = max(0.0, tips[2, 3] + config.tool.stroke / 2)
        boxes = [box for box in fixtures(config) if box.name != TABLE]
        self._fixtures = [(invert(box.pose), box.size / 2) for box in boxes]

    def apply(self, sighting: Sighting, view: View, depth: Floats | None) -> Sighting:
        """`depth` is in metres at each pixel of the view, with 0 or NaN for no reading."""
        if depth is None or not self._config.camera.use_depth:
            return sighting
        relief = measure_relief(self._config, view, depth, self._near)
        if relief is None:
            return sighting
        raised = _Raised(relief)
        for box_from_world, half in self._fixtures:
            outside = np.abs(transform(box_from_world, raised.points)) - half
            raised.explained |= (outside < raised.blur).all(1)

        parts, strangers = [], []
        for found in sighting.parts:
            if pile := self._pile(found, relief, raised):
                strangers.append(pile)
            else:
                parts.append(found)
        strangers += [self._measured(each, relief, raised) for each in sighting.strangers]
        return Sighting(sighting.stamp, tuple(parts), (*strangers, *raised.unexplained()))

    def _pile(self, found: Placement, relief: Relief, raised: "_Raised") -> Stranger | None:
        """None if the part lies alone on the table, or gives too little depth to tell."""
        pose = self._parts[found.part].resting_poses[found.resting_pose]
        flat = np.pad(pose.footprint, ((0, 0), (0, 1)))
        corners = transform(found.world_from_rest, flat)
        outline = shapely.Polygon(corners[:, :2])
        lift = self._lift(found, relief)
        on_top = raised.heights[raised.within(outline)]
        covered = (on_top > pose.height + _allowance(relief, ON_A_PART)).sum() >= MIN_CELLS
        camera = relief.view.position
        drop = camera[2] - self._config.table.height

        def swept(share: float) -> shapely.Geometry:
            """The outline, drawn out by a share of its way to the camera."""
            both = np.vstack([corners, corners + share * (camera - corners)])
            return shapely.multipoints(both[:, :2]).convex_hull

        if not (lift or covered):
            # Readings trail from its top edge down to the table behind it.
            raised.explain(swept(-pose.height / (drop - pose.height)), pose.height)
            return None

        # It was placed as if on the table, so it lies nearer the camera than that.
        outline = swept(lift / drop)
        height = max(pose.height + lift, raised.top(outline))
        raised.explain(outline, height)
        return Stranger(_corners(outline), found.part, height, stacked=True)

    def _lift(self, found: Placement, relief: Relief) -> float:
        """How far the part's upper surface is above where it should be; 0 if noise may do that."""
        top, area = self._tops[found.part][found.resting_pose]
        excess = relief.readings_at(transform(found.world_from_rest, top)) - top[:, 2]
        excess = excess[np.isfinite(excess)]
        cells = len(excess) * area / relief.spacing**2
        if cells < MIN_CELLS:
            return 0.0
        independent = max(1.0, cells / NOISE_REACH**2)
        lift = float(np.median(excess))
        return lift if lift > _allowance(relief, ON_A_PART / math.sqrt(independent)) else 0.0

    def _measured(self, stranger: Stranger, relief: Relief, raised: "_Raised") -> Stranger:
        outline = shapely.Polygon(stranger.footprint)
        height = raised.top(outline)
        raised.explain(outline, max(height, self._config.perception.stranger_height))
        part = self._parts.get(stranger.resembles)
        tallest = max(pose.height for pose in part.resting_poses) if part else math.inf
        stacked = height > tallest + _allowance(relief, ON_A_PART)
        # A narrow rim, as of a cup, reads lower than it is.
        return replace(stranger, height=height and height + relief.noise, stacked=stacked)


class _Raised:
    """The cells that stand above the table, and which of them something known accounts for."""

    def __init__(self, relief: Relief) -> None:
        self._relief = relief
        self._cells = np.nonzero(relief.heights > _allowance(relief, AT_THE_RIM))
        self.points = relief.points.transpose(1, 2, 0)[self._cells].astype(float)
        self.heights = relief.heights[self._cells]
        self.explained: Mask = np.zeros(len(self.heights), bool)
        self._certain = self.heights > _allowance(relief, ON_THE_TABLE)
        self.blur = BLUR * relief.spacing

    def within(self, outline: shapely.Geometry) -> Mask:
        return np.asarray(shapely.contains_xy(outline, self.points[:, 0], self.points[:, 1]))

    def top(self, outline: shapely.Geometry) -> float:
        """0 if too little stands out there."""
        heights = self.heights[self._certain & self.within(outline)]
        return float(heights.max()) if len(heights) >= MIN_CELLS else 0.0

    def explain(self, outline: shapely.Geometry, height: float) -> None:
        no_taller = self.heights <= height + _allowance(self._relief, ON_THE_TABLE)
        self.explained |= no_taller & self.within(outline.buffer(self.blur, quad_segs=2))

    def unexplained(self) -> Iterator[Stranger]:
        left = np.zeros(self._relief.heights.shape, np.uint8)
        left[self._cells] = ~self.explained
        labels = np.asarray(cv2.connectedComponents(left)[1], int)[self._cells]
        for label in np.flatnonzero(np.bincount(labels[self._certain]) >= MIN_CELLS):
            if label:
                yield from self._bound(np.nonzero(labels == label)[0])

    def _bound(self, members: NDArray[np.intp]) -> Iterator[Stranger]:
        spots, spacing = self.points[members, :2], self._relief.spacing
        hull = shapely.multipoints(spots).convex_hull
        if len(members) > MIN_CELLS and len(members) * spacing**2 < MIN_FILL * hull.area:
            order = np.argsort(spots[:, np.ptp(spots, axis=0).argmax()])
            for half in np.array_split(members[order], 2):
                yield from self._bound(half)
        else:
            outline = hull.buffer(self.blur, quad_segs=2)
            yield Stranger(_corners(outline), height=float(self.heights[members].max()))


def _allowance(relief: Relief, deviations: float) -> float:
    return SLACK + deviations * relief.noise


def _corners(outline: shapely.Geometry) -> Floats:
    return np.asarray(shapely.get_coordinates(outline)[:-1])
