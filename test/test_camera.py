"""The localization node against a camera driver that misbehaves as real ones do."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from cell.bringup import read_arguments
from cell.claims import private_domain
from cell.graph import nodes
from cell.resources import DEFAULT_CONFIG
from cell.supervisor import start_nodes
from cell_core.camera import Intrinsics
from cell_core.config import load_config
from cell_core.errors import Code
from cell_core.poses import from_rpy
from cell_interfaces.srv import ConvertPoint, Locate
from cell_ros import qos, topics
from cell_ros.calls import Service, wait_until
from cell_ros.conversions import from_transform, to_header, to_transform
from cell_ros.images import encode_camera_info, encode_colour

OPTICAL = "camera_color_optical_frame"
LENS = Intrinsics(640, 480, 600, 600, 320, 240)
POSE = load_config(DEFAULT_CONFIG).camera.pose.matrix


@dataclass
class Driver:
    lens: Intrinsics = LENS
    colour_encoding: str = "rgb8"
    depth_encoding: str = "16UC1"
    depth: np.ndarray | None = None
    delay: float = 0.0
    model: str = "plumb_bob"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    config = tmp_path_factory.mktemp("camera") / "cell.yaml"
    config.write_text(DEFAULT_CONFIG.read_text() + "perception: {timeout: 3}\n")
    (spec,) = (each for each in nodes(read_arguments(config=config)) if each.name == "localization")
    spec = replace(spec, parameters=spec.parameters | {"simulated_time": False})
    with private_domain(), start_nodes([spec], "cell") as cell:
        cell.wait_until_ready()
        yield cell.client


@pytest.fixture
def driver(client):
    driver = Driver()
    colour = client.create_publisher(Image, topics.COLOUR_IMAGE, qos.IMAGES)
    depth = client.create_publisher(Image, topics.DEPTH_IMAGE, qos.IMAGES)
    info = client.create_publisher(CameraInfo, topics.CAMERA_INFO, qos.RELIABLE)
    black = encode_colour(np.zeros((480, 640, 3), np.uint8), to_header(0, OPTICAL))

    def publish():
        header = to_header(client.get_clock().now().nanoseconds / 1e9 - driver.delay, OPTICAL)
        message = encode_camera_info(driver.lens, header)
        message.distortion_model = driver.model
        info.publish(message)
        black.header, black.encoding = header, driver.colour_encoding
        colour.publish(black)
        if (values := driver.depth) is not None:
            message = Image(header=header, width=640, height=480, encoding=driver.depth_encoding)
            message.step = values[0].nbytes
            message.data.frombytes(values.tobytes())
            depth.publish(message)

    timer = client.create_timer(0.1, publish)
    yield driver
    timer.cancel()


def convert(client, **request):
    service = Service(client, ConvertPoint, topics.CONVERT_POINT)
    return service.call(ConvertPoint.Request(**{"u": 380.0, "v": 240.0} | request), 30)


def locate(client):
    return Service(client, Locate, topics.LOCATE).call(Locate.Request(), 30)


def point(answer):
    assert answer.code == Code.OK, answer.message
    return [answer.point.point.x, answer.point.point.y, answer.point.point.z]


def expected(distance):
    return pytest.approx((POSE @ [0.1 * distance, 0, distance, 1])[:3], abs=1e-5)


def test_a_pixel_meets_the_plane_at_the_given_height(client, driver):
    assert point(convert(client, height=0.05)) == expected(POSE[2, 3] - 0.05)
    assert convert(client, u=700.0).code == Code.BAD_REQUEST


@pytest.mark.parametrize(
    ("encoding", "value", "hole"),
    [
        ("16UC1", np.uint16(750), 0),
        ("32FC1", np.float32(0.75), np.nan),
        ("32FC1", np.float32(0.75), np.inf),
    ],
)
def test_depth_needs_no_unit_and_survives_a_hole(client, driver, encoding, value, hole):
    values = np.full((480, 640), value)
    values[238:243, 378:383] = hole
    driver.depth_encoding, driver.depth = encoding, values
    assert point(convert(client, use_depth=True)) == expected(0.75)
    assert convert(client, use_depth=True, radius=2).code == Code.NO_DEPTH


def test_other_encodings_are_refused_by_name(client, driver):
    driver.depth_encoding, driver.depth = "64FC1", np.full((480, 640), 0.75)
    driver.colour_encoding = "bayer_rggb8"
    for answer, name in [
        (convert(client, use_depth=True), "64FC1"),
        (locate(client), "bayer_rggb8"),
    ]:
        assert answer.code == Code.BAD_CAMERA
        assert name in answer.message


@pytest.mark.parametrize("change", [{"cx": 160, "cy": 120}, {"width": 320, "height": 240}])
def test_intrinsics_that_do_not_fit_the_image_are_refused(client, driver, change):
    driver.lens = replace(LENS, **change)
    answer = locate(client)
    assert answer.code == Code.BAD_CAMERA
    assert "640 x 480" in answer.message


def test_a_fisheye_model_is_refused_by_name(client, driver):
    driver.model = "equidistant"
    answer = locate(client)
    assert answer.code == Code.BAD_CAMERA
    assert "equidistant" in answer.message


@pytest.mark.parametrize("delay", [60, -60])
def test_frames_of_another_time_are_stale(client, driver, delay):
    driver.delay = delay
    assert locate(client).code == Code.STALE_CAMERA


def test_only_the_root_of_the_drivers_frames_is_given_a_parent(client):
    link_from_optical = from_rpy((0, 0.015, 0), (-np.pi / 2, 0, -np.pi / 2))
    chain = [
        ("camera_color_frame", OPTICAL, link_from_optical),
        ("camera_link", "camera_color_frame", np.eye(4)),
    ]
    own = [
        TransformStamped(
            header=to_header(0, parent), child_frame_id=child, transform=to_transform(pose)
        )
        for parent, child, pose in chain
    ]
    links = []
    client.create_subscription(
        TFMessage,
        "/tf_static",
        lambda message: links.extend(message.transforms),
        qos.LATCHED_BY_MANY,
    )
    client.create_publisher(TFMessage, "/tf_static", qos.LATCHED).publish(TFMessage(transforms=own))
    wait_until(lambda: len(links) >= 3, 30, "The camera's pose was not published.")
    (added,) = (link for link in links if link not in own)
    assert (added.header.frame_id, added.child_frame_id) == ("base_link", "camera_link")
    assert from_transform(added.transform) @ link_from_optical == pytest.approx(POSE)
