"""The outline of an object that has no model. Its box alone would wall off the parts beside it."""

import cv2
import numpy as np

from cell_core.arrays import Floats, Image

# Pixels: of table sampled round the box, and of slack round the outline.
SURROUND = 6
SLACK = 2
# An object's pixel differs from the table's colour by this many levels, and by a multiple of what
# most of the table's own do.
MIN_DIFFERENCE = 10
TABLE_PERCENTILE = 75
TEXTURE_MULTIPLE = 2
# Of the box's width and height. What spans less is only a piece of the object.
MIN_SPAN = 0.8
# Of the box's area. A fuller box costs little room, and also covers faces that match the table.
MAX_FILL = 0.5
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def silhouette(image: Image, box: Floats) -> Floats:
    """Pixels whose convex hull holds the object: its box's corners, unless it is slender."""
    corners = box[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    start = np.maximum(box[:2] - SURROUND, 0).astype(int)
    end = (box[2:] + SURROUND + 1).astype(int)
    patch = image[start[1] : end[1], start[0] : end[0]].astype(np.int16)
    rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    table = np.median(rim, 0).astype(np.int16)
    texture = np.percentile(np.abs(rim - table).max(1), TABLE_PERCENTILE)
    threshold = max(MIN_DIFFERENCE, TEXTURE_MULTIPLE * texture)
    differs = (np.abs(patch - table) > threshold).any(2).astype(np.uint8)
    solid = cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    blobs, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not blobs:
        return corners
    largest = cv2.convexHull(max(blobs, key=cv2.contourArea)).reshape(-1, 2)
    hull = largest + start
    size = box[2:] - box[:2]
    spans_box = (np.ptp(hull, axis=0) >= MIN_SPAN * size).all()
    if not spans_box or cv2.contourArea(largest) > MAX_FILL * size.prod():
        return corners
    return np.asarray(hull[:, None] + SLACK * CORNERS).reshape(-1, 2)
