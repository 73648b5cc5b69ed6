"""The outline of an object that has no model.

A box will do for a compact one. The box of a pen walls off the parts beside it, and often stops
short of its ends.
"""

import cv2
import numpy as np

from cell_core.arrays import Floats, Image

# Of the box's longer side: how far beyond it the object is followed.
SURROUND = 0.4
# By which a box may fall short on each side: a share of its size, and pixels.
BOX_ERROR = 0.04
SLACK = 2
# An object's pixel differs from the table's colour by this many levels, and by a multiple of what
# most of the table's own do.
MIN_DIFFERENCE = 10
TABLE_PERCENTILE = 70
TEXTURE_MULTIPLE = 2
# Length over width.
SLENDER = 3.5
# Of the box's longer side. What spans less is only a piece of the object.
MIN_SPAN = 0.8
MAX_BLOBS = 5
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def silhouette(image: Image, box: Floats) -> Floats:
    """Pixels whose convex hull holds the object."""
    centre, size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
    corners: Floats = centre + CORNERS * (size / 2 + SLACK + BOX_ERROR * size)
    start = np.maximum(box[:2] - SURROUND * size.max(), 0).astype(int)
    end = (box[2:] + SURROUND * size.max() + 1).astype(int)
    blobs = [blob + start for blob in _blobs(image[start[1] : end[1], start[0] : end[0]])]
    in_box = [np.ptp(np.clip(blob, box[:2], box[2:]), axis=0).max() for blob in blobs]
    spanning = [b for b, span in zip(blobs, in_box, strict=True) if span >= MIN_SPAN * size.max()]
    if len(spanning) != 1:
        return corners
    hull = spanning[0].astype(np.float32)
    width, length = sorted(cv2.minAreaRect(hull)[1])
    # A streak that misses the box's middle may be the shadow of something that matches the table.
    central = cv2.pointPolygonTest(hull, centre.tolist(), measureDist=True) > -BOX_ERROR * length
    if length < SLENDER * width or not central:
        return corners
    return np.asarray(hull[:, None] + SLACK * CORNERS).reshape(-1, 2)


def _blobs(patch: Image) -> list[Floats]:
    """Convex hulls of what stands out from the table, whose colour the rim gives."""
    rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    table = np.median(rim, 0)
    texture = np.percentile(np.abs(rim - table).max(1), TABLE_PERCENTILE)
    threshold = max(MIN_DIFFERENCE, TEXTURE_MULTIPLE * texture)
    differs = cv2.bitwise_not(cv2.inRange(patch, table - threshold, table + threshold))
    solid = cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(outlines, key=cv2.contourArea)[-MAX_BLOBS:]
    return [cv2.convexHull(outline).reshape(-1, 2).astype(float) for outline in largest]
