"""How well a part's edges fit what lies in a box, when nothing is known of the camera."""

import itertools
import math
from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.crops import CROP_SCALE, crop, turning
from cell_core.parts import Part
from cell_core.poses import invert, planar, transform
from cell_geometry.edges import EdgeModel
from cell_teach.synthetic.viewpoints import looking_down

# The views that are tried of each resting pose. The distance is in lengths of the part.
TILTS = np.radians([0, 20, 35, 50, 65, 78])
AZIMUTH_STEP = math.radians(12)
ROLLS = np.radians([-24, -12, 0, 12, 24])
DISTANCE = 4.0
POINTS = 96
# A view whose box is of another shape than the found one, by this factor, is not tried.
MAX_STRETCH = 1.2

SIZE = 80
DIRECTIONS = 12
# In pixels of the crop: how far an edge may be from where the model has it.
REACH = 2
# A step of this many grey levels a pixel counts as half an edge, or less where the crop has many.
FAINT_EDGE = 2.0


class Outlines:
    """A part's visible edges from all round, each view scaled to a unit box."""

    def __init__(self, part: Part) -> None:
        points, tangents = map(np.array, zip(*_views(part), strict=True))
        low, sizes = points.min(1, keepdims=True), np.ptp(points, axis=1, keepdims=True)
        self._points = ((points - low) / sizes - 0.5).astype(np.float32)
        self._log_aspects = np.log(sizes[:, 0, 0] / sizes[:, 0, 1])
        normals = np.arctan2(tangents[..., 0], -tangents[..., 1])
        self._directions = np.rint(normals / math.pi * DIRECTIONS).astype(int) % DIRECTIONS

    def fit(self, edges: Floats, box: Floats) -> float:
        """The best view's mean of `edges` along its own: near 0 by chance, and at most 1."""
        size = box[2:] - box[:2]
        alike = np.abs(self._log_aspects - math.log(size[0] / size[1])) < math.log(MAX_STRETCH)
        spans = SIZE / CROP_SCALE * size / size.max()
        pixels = np.rint(self._points[alike] * spans + (SIZE - 1) / 2).astype(int)
        found = edges[self._directions[alike], pixels[..., 1], pixels[..., 0]]
        return float(found.mean(1).max(initial=0))


def edges_about(image: Image, box: Floats) -> Floats:
    """For each direction and pixel of the box's crop, how surely an edge passes near.

    Their mean is taken off, or any model would fit a rough surface.
    """
    patch = cv2.GaussianBlur(crop(image, box, SIZE).astype(np.float32), (0, 0), 0.7)
    slopes = np.stack([cv2.Sobel(patch, -1, 1, 0), cv2.Sobel(patch, -1, 0, 1)]) / 8
    strongest = np.hypot(*slopes).argmax(-1)[None, ..., None]
    x, y = np.take_along_axis(slopes, strongest, -1)[..., 0]
    steepness = np.hypot(x, y)
    strength = steepness / (steepness + max(FAINT_EDGE, float(np.median(steepness))))
    turns = np.arctan2(y, x) - math.pi / DIRECTIONS * np.arange(DIRECTIONS)[:, None, None]
    near = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * REACH + 1,) * 2)
    edges = np.stack([cv2.dilate(each, near) for each in strength * np.cos(turns) ** 16])
    return cast(Floats, edges - edges.mean((1, 2), keepdims=True))


def _views(part: Part) -> Iterator[tuple[Floats, Floats]]:
    """Points on the edges in the image, and the edges' directions there."""
    model, rng = EdgeModel(part.mesh), np.random.default_rng(0)
    length = part.mesh.length
    for pose in part.resting_poses:
        azimuths = np.arange(0, math.tau / pose.symmetry, AZIMUTH_STEP) if pose.symmetry else [0]
        for tilt, azimuth in itertools.product(TILTS, azimuths):
            camera = looking_down(tilt, DISTANCE * length, 0)
            rest_from_camera = planar(0, 0, pose.height / 2, azimuth) @ camera
            camera_from_mesh = invert(rest_from_camera) @ pose.rest_from_mesh
            edges = model.seen_from(invert(camera_from_mesh)[:3, 3])
            if len(edges.points) < 3:
                continue
            # Inner creases may not show at all, so the outline counts for more.
            odds = np.where(edges.outline, 3.0, 1.0)
            chosen = rng.choice(len(odds), POINTS, len(odds) < POINTS, odds / odds.sum())
            starts = edges.points[chosen]
            ends = starts + 1e-3 * length * edges.tangents[chosen]
            seen = transform(camera_from_mesh, np.vstack([starts, ends]))
            for roll in ROLLS:
                points, tips = np.split(seen[:, :2] / seen[:, 2:] @ turning(roll).T, 2)
                yield points, tips - points
