"""ROI cropping: a square about a box, scaled evenly so that angles stay as they are."""

import math
from typing import cast

import cv2
import numpy as np

from cell_core.arrays import Floats, Image

# Of the box's longer side, so that a box that is a little off still shows the whole part.
CROP_SCALE = 1.2


def turning(angle: float) -> Floats:
    """The 2 x 2 rotation from image x towards image y."""
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def crop(image: Image, box: Floats, size: int, turn: float = 0.0) -> Image:
    """A size x size picture of a box, given in the image turned by `turn` about its origin."""
    side = CROP_SCALE * max(box[2] - box[0], box[3] - box[1], 1.0)
    # Bilinear sampling skips pixels when it shrinks by much, so sample finely and then average.
    fine = size * max(1, round(side / size))
    shift = (fine - 1) / 2 - (box[:2] + box[2:]) / 2 * fine / side
    patch = cv2.warpAffine(image, np.c_[turning(turn) * fine / side, shift], (fine, fine))
    return cast(Image, cv2.resize(patch, (size, size), interpolation=cv2.INTER_AREA))
