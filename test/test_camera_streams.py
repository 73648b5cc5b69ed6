"""Localization with and without depth, and the camera node, over ROS."""

from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import PIL.Image
import pytest
import yaml
from sensor_msgs.msg import CameraInfo, Image

from cell.bringup import read_arguments
from cell.claims import private_domain
from cell.graph import nodes
from cell.resources import DEFAULT_CONFIG
from cell.supervisor import start_nodes
from cell_core.config import load_config
from cell_core.errors import Code
from cell_interfaces.msg import OrientationArray
from cell_interfaces.srv import ConvertPoint, GetOrientation, Locate
from cell_ros import qos, topics
from cell_ros.calls import Service, wait_until
from cell_ros.conversions import to_header, to_seconds
from cell_ros.images import OPTICAL_FRAME, decode_colour, encode_colour, encode_depth

CONFIG = load_config(DEFAULT_CONFIG)
DISTANCE = CONFIG.camera.pose.xyz[2]
LENS = {"width": 640, "height": 480, "fx": 900, "fy": 900, "cx": 320, "cy": 240}


@contextmanager
def running(name, folder, **arguments):
    cell_file = yaml.safe_load(DEFAULT_CONFIG.read_text()) | {"perception": {"timeout": 2}}
    cell_file["camera"]["lens"] = LENS | {"distortion": [0] * 5}
    config = folder / "cell.yaml"
    config.write_text(yaml.safe_dump(cell_file))
    specs = nodes(read_arguments(config=config, **arguments))
    (spec,) = (each for each in specs if each.name == name)
    spec = replace(spec, parameters=spec.parameters | {"simulated_time": False})
    with private_domain(), start_nodes([spec], "cell") as cell:
        cell.wait_until_ready()
        yield cell.client


@dataclass
class Upstream:
    """A camera that sends no camera info, and perception stages that find nothing."""

    client: object
    size: tuple = (480, 640)
    depth: np.ndarray | None = None
    depth_delay: float = 0.0
    frozen: bool = False
    count: int = 0

    def __post_init__(self):
        client = self.client
        self.colour = client.create_publisher(Image, topics.COLOUR_IMAGE, qos.IMAGES)
        self.frames = client.create_publisher(OrientationArray, topics.ORIENTATIONS, qos.IMAGES)
        self.depths = None
        client.create_service(GetOrientation, topics.GET_ORIENTATION, lambda _, answer: answer)
        self.timer = client.create_timer(0.1, self.publish)

    def publish(self):
        now = self.client.get_clock().now().nanoseconds / 1e9
        self.count += not self.frozen
        pixels = np.full((*self.size, 3), 99, np.uint8)
        pixels[0, 0] = self.count % 256
        grey = encode_colour(pixels, to_header(now, OPTICAL_FRAME))
        self.colour.publish(grey)
        self.frames.publish(OrientationArray(image=grey))
        if (depth := self.depth) is not None:
            self.depths.publish(
                encode_depth(depth, to_header(now - self.depth_delay, OPTICAL_FRAME))
            )

    def locate(self):
        return Service(self.client, Locate, topics.LOCATE).call(Locate.Request(), 30)

    def refuses(self, code, words):
        answer = self.locate()
        assert (answer.code, words in answer.message) == (code, True), answer.message


@pytest.fixture
def upstream(tmp_path):
    with running("localization", tmp_path) as client:
        upstream = Upstream(client)
        yield upstream
        upstream.timer.cancel()


def test_a_calibrated_lens_needs_no_camera_info_and_no_depth(upstream):
    client = upstream.client
    assert upstream.locate().code == Code.OK
    request = ConvertPoint.Request(u=410.0, v=240.0)
    point = Service(client, ConvertPoint, topics.CONVERT_POINT).call(request, 30).point.point
    expected = CONFIG.camera.pose.matrix @ [0.1 * DISTANCE, 0, DISTANCE, 1]
    assert [point.x, point.y, point.z] == pytest.approx(expected[:3], abs=1e-5)

    upstream.size = (240, 320)
    upstream.refuses(Code.BAD_CAMERA, "calibrated lens is for 640 x 480")

    upstream.timer.cancel()
    client.create_publisher(Image, topics.COLOUR_IMAGE, qos.SAMPLES)
    upstream.refuses(Code.STALE_CAMERA, "best effort")


def test_a_camera_that_repeats_one_picture_is_refused(upstream):
    upstream.frozen = True
    upstream.refuses(Code.STALE_CAMERA, "frozen")
    upstream.frozen = False
    assert upstream.locate().code == Code.OK


def test_depth_that_exists_is_never_skipped(upstream):
    upstream.depths = upstream.client.create_publisher(Image, topics.DEPTH_IMAGE, qos.IMAGES)
    table = np.full((480, 640), DISTANCE)
    upstream.depth = table.copy()
    upstream.depth[200:240, 300:340] -= 0.08
    (missed,) = upstream.locate().strangers
    assert missed.height == pytest.approx(0.08, abs=0.001)

    upstream.depth = table - 0.03
    upstream.refuses(Code.NOT_CALIBRATED, "z = 0.030 m")
    upstream.depth = table[:, :400]
    upstream.refuses(Code.BAD_CAMERA, "align")
    upstream.depth, upstream.depth_delay = table, -60
    upstream.refuses(Code.STALE_CAMERA, "take both together")
    upstream.depth_delay = 60
    upstream.refuses(Code.STALE_CAMERA, topics.DEPTH_IMAGE)


def test_the_camera_node_starts_a_folder_when_something_subscribes(tmp_path):
    for number in range(1, 30):
        PIL.Image.new("RGB", (640, 480), (number, 0, 0)).save(tmp_path / f"{number}.png")
    with running("camera", tmp_path, camera=tmp_path) as client:
        images, infos = [], []
        before = client.get_clock().now().nanoseconds / 1e9
        client.create_subscription(Image, topics.COLOUR_IMAGE, images.append, qos.RELIABLE)
        wait_until(lambda: len(images) > 1, 30, "No images came.")
        client.create_subscription(CameraInfo, topics.CAMERA_INFO, infos.append, qos.SAMPLES)
        wait_until(lambda: infos, 30, "No camera info came.")
        assert not client.count_publishers(client.resolve_topic_name(topics.DEPTH_IMAGE))
        after = client.get_clock().now().nanoseconds / 1e9
    assert decode_colour(images[0])[0, 0, 0] <= 2  # The first may precede the connection.
    assert (images[0].encoding, images[0].header.frame_id) == ("rgb8", OPTICAL_FRAME)
    assert before < to_seconds(images[0].header.stamp) < after
    assert infos[0].k[0] == LENS["fx"]
