"""What a picture shows of each object, worked out from the geometry."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.camera import View
from cell_core.parts import Part
from cell_core.poses import transform
from cell_orientation.estimator import pose_classes
from cell_teach.synthetic.recipe import LabelSettings
from cell_teach.synthetic.stock import NO_POSE, Item

# A round part has no heading, which is the same as having every one.
ROUND_HEADINGS = 72


@dataclass(frozen=True, eq=False)
class Label:
    part: int
    """One past the last part for a distractor."""
    pose_class: int
    """An index into `pose_classes`; -1 for a distractor, and for a part in no resting pose."""
    outline: Floats
    """The convex hull of every vertex's pixel, which gives the exact box under any turn."""
    angles: Floats
    """Directions in the image of the resting frame's x axis and its symmetric copies."""

    @property
    def bounds(self) -> Floats:
        """Left, top, right and bottom, even beyond the image."""
        return np.concatenate([self.outline.min(0), self.outline.max(0)])

    def scaled(self, scale: float) -> "Label":
        """For the image at another size, which scales about its corner and not its first pixel."""
        return replace(self, outline=(self.outline + 0.5) * scale - 0.5)

    def box_within(self, width: int, height: int) -> Floats | None:
        """x, y, width and height from the image's corner, or None if less than a pixel is in it."""
        outline = self.outline + 0.5
        low, high = outline.min(0), outline.max(0)
        if (low < 0).any() or (high > [width, height]).any():
            # Cutting the box in place of the outline would leave it loose along the edge.
            whole = shapely.multipoints(outline).convex_hull
            cut = whole.intersection(shapely.box(0, 0, width, height))
            low, high = np.reshape(cut.bounds, (2, 2))
        return np.concatenate([low, high - low]) if (high - low >= 1).all() else None


class Labeller:
    def __init__(self, parts: Sequence[Part], settings: LabelSettings) -> None:
        self._parts, self._settings = len(parts), settings
        self._headings = []
        for part, index in pose_classes(parts):
            pose = part.resting_poses[index]
            yaws = np.linspace(0, math.tau, pose.symmetry or ROUND_HEADINGS, endpoint=False)
            centre = np.array([0, 0, pose.height / 2])
            tips = centre + 1e-3 * np.c_[np.cos(yaws), np.sin(yaws), 0 * yaws]
            self._headings.append(np.vstack([centre, tips]))

    def extremes(self, item: Item) -> Floats:
        """The world points that the box is drawn round."""
        if self._settings.boxes == "all-point":
            return item.points
        sides = zip(item.points.min(0), item.points.max(0), strict=True)
        return np.array(list(itertools.product(*sides)))

    def label(self, view: View, items: Sequence[Item]) -> list[Label]:
        if not items:
            return []
        groups = [self.extremes(item) for item in items] + [self._arrows(item) for item in items]
        # Projected together, since most of the time for so few points goes on the call.
        ends = np.cumsum([len(group) for group in groups[:-1]])
        pixels = np.split(view.project(np.concatenate(groups)), ends)
        labels = []
        for item, extremes, arrows in zip(items, pixels, pixels[len(items) :], strict=False):
            outline = cv2.convexHull(extremes.astype(np.float32))[:, 0].astype(float)
            x, y = (arrows[1:] - arrows[:1]).T
            part = min(item.shape.number, self._parts)
            labels.append(Label(part, item.pose_class, outline, np.arctan2(y, x)))
        return labels

    def _arrows(self, item: Item) -> Floats:
        """A point in the part's middle, then one a little way from it along each heading."""
        if item.pose_class == NO_POSE:
            return np.empty((0, 3))
        return transform(item.world_from_rest, self._headings[item.pose_class])
