"""Reading image files."""

from pathlib import Path
from typing import cast

import cv2
import numpy as np

from cell_core.arrays import Image
from cell_core.errors import UserError


def read_photo(path: Path) -> Image:
    """Upright and in 8-bit RGB, whatever its EXIF rotation, depth and channels."""
    try:
        encoded = np.frombuffer(path.read_bytes(), np.uint8)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if encoded.size else None
    if image is None:
        raise UserError(f"{path} is damaged or no image. Save it as JPEG or PNG.")
    return cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
