"""Images in a bag: raw, or as image_transport compresses them."""

import struct
from typing import Any

import cv2
import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.errors import Code, Failure
from cell_core.photos import decode_photo
from cell_ros.images import check_size, decode_colour, decode_depth

DEPTH_ENCODINGS = ("16UC1", "32FC1")
DEPTH_HEADER = struct.Struct("<iff")
"""compressedDepth's: a format, and the two numbers by which it quantizes inverse depth."""


def is_depth(message: Any) -> bool:
    kind: str = message.encoding if _is_raw(message) else message.format
    return kind.startswith(DEPTH_ENCODINGS)


def colour_of(message: Any, name: str) -> Image:
    return decode_colour(message) if _is_raw(message) else decode_photo(bytes(message.data), name)


def depth_of(message: Any) -> Floats:
    """Metres; NaN where there is no reading."""
    if _is_raw(message):
        return decode_depth(message)
    start = DEPTH_HEADER.size if "compressedDepth" in message.format else 0
    encoded = np.frombuffer(message.data, np.uint8)[start:]
    values = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED) if encoded.size else None
    if values is None or values.dtype != np.uint16:
        raise Failure(
            Code.BAD_CAMERA,
            f"Depth in the format '{message.format}' cannot be read. Record it raw, or as PNG.",
        )
    check_size(values.shape[1], values.shape[0])
    readings = np.where(values > 0, values, np.nan)
    if start and message.format.startswith("32FC1"):
        _, scale, offset = DEPTH_HEADER.unpack_from(message.data)
        return np.asarray(scale / (readings - offset))
    return np.asarray(readings / 1000)


def _is_raw(message: Any) -> bool:
    return hasattr(message, "encoding")
