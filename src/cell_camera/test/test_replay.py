import struct
from dataclasses import replace

import cv2
import numpy as np
import PIL.Image
import pytest
from ament_index_python import get_package_share_path
from mcap.writer import Writer
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage

from cell_camera import replay
from cell_camera.opening import open_source
from cell_core.camera import Intrinsics
from cell_core.config import CameraConfig, Lens
from cell_core.errors import UserError
from cell_ros.conversions import to_header
from cell_ros.images import OPTICAL_FRAME, encode_camera_info, encode_colour, encode_depth

CAMERA = CameraConfig(mount="fixed", pose={"xyz": (0, 0, 1)}, width=64, height=48)
LENS = Intrinsics(64, 48, 60, 61, 32, 24, (0.1, 0, 0, 0, 0))
COLOUR = "/cam/color/image_raw"
DEPTH = "/cam/aligned_depth_to_color/image_raw"
INFO = "/cam/color/camera_info"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(replay, "PHOTO_PERIOD", 0)
    monkeypatch.setattr(replay, "MAX_PAUSE", 0)


def picture(red):
    return np.full((48, 64, 3), (red, 100, 200), np.uint8)


def play(path, count=1, **changes):
    source = open_source(str(path), CAMERA.model_copy(update=changes), print)
    return [source.read() for _ in range(count)]


def reds(shots):
    assert np.abs(shots[0].image[0, 0, 1:] - np.array([100, 200])).max() < 8
    return pytest.approx([int(shot.image[0, 0, 0]) for shot in shots], abs=8)


def header(time, frame=OPTICAL_FRAME):
    return to_header(1000 + time, frame)


def colour(time, red=0):
    return encode_colour(picture(red), header(time))


def depth(time, metres, frame=OPTICAL_FRAME):
    return encode_depth(np.full((48, 64), metres), header(time, frame))


def packed(kind, suffix, pixels, start=b""):
    data = start + cv2.imencode(suffix, pixels)[1].tobytes()
    return CompressedImage(header=header(0), format=kind, data=data)


def definition(name):
    """As rosbag2 stores it: ROS's own text, followed by that of the types it uses."""

    def text(name):
        package, kind = name.split("/")
        return (get_package_share_path(package) / "msg" / f"{kind}.msg").read_text()

    used = ["std_msgs/Header", "builtin_interfaces/Time", "sensor_msgs/RegionOfInterest"]
    return f"\n{'=' * 80}\n".join([text(name), *(f"MSG: {each}\n{text(each)}" for each in used)])


def record(path, *messages):
    with path.open("wb") as file:
        writer, channels = Writer(file), {}
        writer.start("ros2")
        for number, (topic, message) in enumerate(messages):
            if topic not in channels:
                kind = type(message).__name__
                text = definition(f"sensor_msgs/{kind}").encode()
                schema = writer.register_schema(f"sensor_msgs/msg/{kind}", "ros2msg", text)
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], number, serialize_message(message), number)
        writer.finish()
    return path


def test_a_folder_plays_in_order_and_starts_again(tmp_path):
    for number in (10, 2, 100):
        PIL.Image.fromarray(picture(2 * number)).save(tmp_path / f"view {number}.PNG")
    shots = play(tmp_path, 4)
    assert reds(shots) == [4, 20, 200, 4]
    assert shots[0].intrinsics == CAMERA.nominal
    assert play(tmp_path / "view 2.PNG", lens=Lens(**vars(LENS)))[0].intrinsics == LENS
    with pytest.raises(UserError, match=r"view 2\.PNG is 64 x 48, but the cell file is for 32"):
        play(tmp_path, width=32)
    (tmp_path / "view 50.jpg").write_text("no picture")
    with pytest.raises(UserError, match=r"view 50\.jpg is damaged"):
        play(tmp_path, 3)


def test_a_video_plays_and_starts_again(tmp_path):
    path = tmp_path / "my film.MP4"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (64, 48))
    for red in (40, 120, 200):
        writer.write(picture(red)[..., ::-1].copy())
    writer.release()
    assert reds(play(path, 4)) == [40, 120, 200, 40]


def test_a_split_bag_gives_its_camera_info_and_the_depth_of_each_image(tmp_path):
    others = [
        ("/cam/depth/image_rect_raw", depth(0, 9, "camera_depth_optical_frame")),
        ("/cam/infra1/image_rect_raw", colour(0, 255)),
        (COLOUR + "/compressed", packed("jpeg", ".jpg", picture(255))),
        (INFO, encode_camera_info(LENS, header(0))),
    ]
    record(tmp_path / "run_2.mcap", *others, (DEPTH, depth(0, 0.5)), (COLOUR, colour(0, 20)))
    later = [(COLOUR, colour(1, 60)), (COLOUR, colour(2, 90)), (DEPTH, depth(2.01, 0.7))]
    record(tmp_path / "run_10.mcap", *later)
    shots = play(tmp_path, 3)
    assert reds(shots) == [20, 60, 90]
    assert shots[0].intrinsics == LENS
    assert shots[1].depth is None
    assert [shots[0].depth[0, 0], shots[2].depth[0, 0]] == pytest.approx([0.5, 0.7])


@pytest.mark.parametrize(
    ("kind", "start", "value"),
    [
        ("16UC1; compressedDepth png", bytes(12), 750),
        ("16UC1; png compressed ", b"", 750),
        ("32FC1; compressedDepth", struct.pack("<iff", 0, 10100, -1009), 12458),
    ],
)
def test_compressed_images_are_read(tmp_path, kind, start, value):
    values = np.full((48, 64), value, np.uint16)
    values[0, 0] = 0
    jpeg = packed("rgb8; jpeg compressed bgr8", ".jpg", picture(30)[..., ::-1].copy())
    messages = [("/rgb/compressed", jpeg), ("/z/compressed", packed(kind, ".png", values, start))]
    (shot,) = play(record(tmp_path / "a.mcap", *messages))
    assert reds([shot]) == [30]
    assert shot.depth[0, :2] == pytest.approx([np.nan, 0.75], abs=1e-4, nan_ok=True)


def test_a_bag_without_intrinsics_or_aligned_depth_gets_the_nominal_lens_and_no_depth(tmp_path):
    zeros = encode_camera_info(replace(LENS, fx=0, fy=0), header(0))
    messages = [(COLOUR, colour(0)), (INFO, zeros), ("/cam/depth/raw", depth(0, 1, "other"))]
    source = open_source(str(record(tmp_path / "a.mcap", *messages)), CAMERA, print)
    assert not source.has_depth
    assert source.read().intrinsics == CAMERA.nominal


def test_rival_topics_are_listed_and_can_be_chosen(tmp_path):
    bag = record(tmp_path / "a.mcap", (COLOUR, colour(0, 10)), ("/side/image", colour(0, 90)))
    for topic in ("", "/top/image"):
        with pytest.raises(UserError, match=f"replay_topic.*{COLOUR}, /side/image"):
            play(bag, replay_topic=topic)
    assert reds(play(bag, replay_topic="side/image")) == [90]


def test_a_damaged_bag_is_named(tmp_path):
    bag = record(tmp_path / "cut.mcap", (COLOUR, colour(0)))
    whole = bag.read_bytes()
    for size in (0, 5, len(whole) // 2, len(whole) - 3):
        bag.write_bytes(whole[:size])
        with pytest.raises(UserError, match=r"cut\.mcap"):
            play(bag)


@pytest.mark.parametrize(
    ("name", "fix"), [("a.db3", "ros2 bag convert"), ("a.mp4", "damaged"), ("", "holds no")]
)
def test_other_files_are_refused(tmp_path, name, fix):
    (tmp_path / (name or "notes.txt")).write_text("text")
    with pytest.raises(UserError, match=fix):
        play(tmp_path / name)
