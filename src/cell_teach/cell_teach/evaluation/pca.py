"""The classical grasp angle: the principal axis of a part's outline (Horváth 2024, chapter 3)."""

import math

import cv2
import numpy as np

from cell_core.arrays import Floats, Image

# Of the box's longer side: the strip round it whose colour is taken for the table's.
MARGIN = 0.1


def principal_axis(outline: Floats) -> float:
    """The direction of greatest spread of a polygon's area, from x towards y, modulo pi."""
    moments = cv2.moments(outline.astype(np.float32))
    return math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2


def segment(image: Image, box: Floats) -> Floats:
    """The convex outline of the largest region in a box that differs from the table round it.

    The thesis does not say how it segments. This splits the distance from the table's colour by
    Otsu's threshold, which suits a light part and a dark one alike.
    """
    margin = 1 + MARGIN * (box[2:] - box[:2]).max()
    left, top = np.maximum(box[:2] - margin, 0).astype(int)
    right, bottom = np.ceil(box[2:] + margin).astype(int)
    patch = cv2.GaussianBlur(image[top:bottom, left:right], (3, 3), 0)
    table = np.median(np.vstack([patch[0], patch[-1], patch[:, 0], patch[:, -1]]), axis=0)
    distance = (np.linalg.norm(patch - table, axis=2) / math.sqrt(3)).astype(np.uint8)
    mask = cv2.threshold(distance, 0, 1, cv2.THRESH_OTSU)[1]
    regions = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not regions:
        return box[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    hull = cv2.convexHull(max(regions, key=cv2.contourArea))
    outline: Floats = np.asarray(hull[:, 0] + [left, top])
    return outline.astype(float)
