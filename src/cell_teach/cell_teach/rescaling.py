"""A photo at another size."""

from typing import cast

import cv2

from cell_core.arrays import Image


def rescaled(photo: Image, scale: float) -> Image:
    height, width = (max(1, round(scale * length)) for length in photo.shape[:2])
    return cast(Image, cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA))
