import array

import numpy as np
import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from cell_core.camera import Intrinsics
from cell_core.errors import Code, Failure
from cell_ros import images

RGB = np.random.default_rng(0).integers(0, 256, (4, 5, 3), np.uint8)
CAMERA = Intrinsics(640, 480, 600.0, 601.0, 320.5, 239.0, (-0.1, 0.05, 0.001, -0.002, 0.01))


def message(pixels, encoding, padding=0):
    rows = [row.tobytes() + b"\xff" * padding for row in pixels]
    return Image(
        height=len(rows),
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(pixels.dtype.byteorder == ">"),
        step=len(rows[0]),
        data=array.array("B", b"".join(rows)),
    )


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "order"),
    [("rgb8", [0, 1, 2]), ("bgr8", [2, 1, 0]), ("rgba8", [0, 1, 2, 0]), ("bgra8", [2, 1, 0, 0])],
)
def test_colour_encodings_give_the_same_image(encoding, order, padding):
    assert np.array_equal(images.decode_colour(message(RGB[..., order], encoding, padding)), RGB)


def test_a_grey_image_fills_all_channels():
    assert np.array_equal(images.decode_colour(message(RGB[..., 0], "mono8")), RGB[..., [0, 0, 0]])


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("order", "<>")
def test_depth_is_in_metres_whatever_the_encoding(order, padding):
    millimetres = np.array([[750, 0], [0, 0]], order + "u2")
    metres = np.array([[0.75, np.nan], [np.inf, -np.inf]], order + "f4")
    for pixels, encoding in ((millimetres, "16UC1"), (metres, "32FC1")):
        depth = images.decode_depth(message(pixels, encoding, padding))
        np.testing.assert_allclose(depth, [[0.75, np.nan], [np.nan, np.nan]], rtol=1e-6)


@pytest.mark.parametrize("decode", [images.decode_colour, images.decode_depth])
def test_another_encoding_is_refused_by_name(decode):
    with pytest.raises(Failure, match="yuv422") as caught:
        decode(message(RGB, "yuv422"))
    assert caught.value.code == Code.BAD_CAMERA


def test_a_truncated_image_is_refused():
    short = message(RGB, "rgb8")
    short.data = short.data[:-1]
    with pytest.raises(Failure, match="59 bytes"):
        images.decode_colour(short)


def test_images_survive_encoding():
    mirrored = RGB[:, ::-1]
    assert np.array_equal(images.decode_colour(images.encode_colour(mirrored, Header())), mirrored)
    depth = images.encode_depth(np.array([[0.7504, np.nan, np.inf, 70.0]]), Header())
    np.testing.assert_allclose(images.decode_depth(depth), [[0.75, *[np.nan] * 3]], rtol=1e-6)


def test_camera_info_survives_encoding():
    info = images.encode_camera_info(CAMERA, Header())
    assert list(info.k) == [600, 0, 320.5, 0, 601, 239, 0, 0, 1]
    assert images.decode_camera_info(info) == CAMERA


@pytest.mark.parametrize(("model", "count"), [("equidistant", 4), ("rational_polynomial", 8)])
def test_another_lens_model_is_refused_by_name(model, count):
    info = images.encode_camera_info(CAMERA, Header())
    info.distortion_model, info.d = model, [0.1] * count
    with pytest.raises(Failure, match=model):
        images.decode_camera_info(info)


@pytest.mark.parametrize(
    ("decode", "encoding"), [(images.decode_colour, "rgb8"), (images.decode_depth, "16UC1")]
)
def test_an_image_beyond_the_limit_is_refused_by_its_size(decode, encoding):
    with pytest.raises(Failure, match="is 20000 x 10000, and the limit is 80 megapixels"):
        decode(Image(width=20_000, height=10_000, step=60_000, encoding=encoding))
