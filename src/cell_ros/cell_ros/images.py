"""Images and camera info, between messages and arrays. Needs no cv_bridge."""

import array
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import CameraInfo
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics
from cell_core.errors import Code, Failure
from cell_core.limits import image_excess

OPTICAL_FRAME = "camera_color_optical_frame"

_COLOUR = {
    "rgb8": (3, slice(0, 3)),
    "bgr8": (3, slice(2, None, -1)),
    "rgba8": (4, slice(0, 3)),
    "bgra8": (4, slice(2, None, -1)),
    "mono8": (1, slice(0, 1)),
}
"""Channels in a pixel, and those that give red, green and blue."""

_DEPTH = {"16UC1": ("u2", 0.001), "32FC1": ("f4", 1.0)}
"""A pixel's type and its unit in metres, as REP 118 fixes them."""


def decode_colour(message: ImageMessage) -> Image:
    channels, rgb = _look_up(_COLOUR, message.encoding, "colour")
    pixels = _pixels(message, "u1", channels)[..., rgb]
    return np.ascontiguousarray(pixels.repeat(3, 2) if channels == 1 else pixels)


def decode_depth(message: ImageMessage) -> Floats:
    """Metres along the optical axis; NaN where the camera has no reading."""
    kind, unit = _look_up(_DEPTH, message.encoding, "depth")
    metres: Floats = _pixels(message, kind, 1)[..., 0].astype(np.float32) * np.float32(unit)
    metres[~(np.isfinite(metres) & (metres > 0))] = np.nan
    return metres


def encode_colour(image: Image, header: Header) -> ImageMessage:
    return _message(image, "rgb8", header)


def encode_depth(metres: Floats, header: Header) -> ImageMessage:
    """Whole millimetres with 0 for no reading, as realsense2_camera sends them."""
    millimetres = np.rint(metres * 1000)
    valid = (millimetres > 0) & (millimetres <= np.iinfo(np.uint16).max)
    return _message(np.where(valid, millimetres, 0).astype("<u2"), "16UC1", header)


def decode_camera_info(info: CameraInfo) -> Intrinsics:
    coefficients = [float(value) for value in info.d]
    # The rational model with a denominator of one is the plumb-bob model.
    known = info.distortion_model in ("plumb_bob", "rational_polynomial")
    unset = not info.distortion_model and not any(coefficients)
    if not (known or unset) or any(coefficients[5:]):
        raise Failure(
            Code.BAD_CAMERA,
            f"The camera's distortion model '{info.distortion_model}' with {len(coefficients)} "
            "coefficients is not supported. Calibrate the camera with plumb_bob.",
        )
    fx, _, cx, _, fy, cy = map(float, info.k[:6])
    distortion = (*coefficients, 0.0, 0.0, 0.0, 0.0, 0.0)[:5]
    return Intrinsics(info.width, info.height, fx, fy, cx, cy, distortion)


def encode_camera_info(camera: Intrinsics, header: Header) -> CameraInfo:
    projection = np.array(
        [[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float
    )
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=[float(value) for value in camera.distortion],
        k=projection[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=projection.ravel(),
    )


def check_size(width: int, height: int) -> None:
    if excess := image_excess(width, height):
        raise Failure(Code.BAD_CAMERA, f"The image {excess}. Lower the camera's resolution.")


def _look_up(table: dict[str, Any], encoding: str, kind: str) -> Any:
    if encoding not in table:
        raise Failure(
            Code.BAD_CAMERA,
            f"The {kind} image has the encoding '{encoding}'. "
            f"Set the camera to one of {', '.join(table)}.",
        )
    return table[encoding]


def _pixels(message: ImageMessage, kind: str, channels: int) -> NDArray[Any]:
    """A view of the data that steps over any padding at the end of each row."""
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    height, width, step = message.height, message.width, message.step
    check_size(width, height)
    pixel = channels * dtype.itemsize
    if not (height and 0 < width * pixel <= step and height * step <= len(message.data)):
        raise Failure(
            Code.BAD_CAMERA,
            f"A {width} x {height} {message.encoding} image with rows of {step} bytes cannot be "
            f"read from {len(message.data)} bytes. Check the camera's driver.",
        )
    strides = (step, pixel, dtype.itemsize)
    return np.ndarray((height, width, channels), dtype, message.data, strides=strides)


def _message(pixels: NDArray[Any], encoding: str, header: Header) -> ImageMessage:
    height, width = pixels.shape[:2]
    message = ImageMessage(
        header=header, height=height, width=width, encoding=encoding, step=pixels[0].nbytes
    )
    # Any other type would be checked one byte at a time.
    message.data = array.array("B", pixels.tobytes())
    return message
