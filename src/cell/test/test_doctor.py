"""Each fault that `cell doctor` looks for is found, and comes with a fix."""

from dataclasses import replace

import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState

from cell.doctor import devices, files
from cell.doctor.signals import check_signals
from cell.doctor.survey import Survey
from cell.resources import DEFAULT_CONFIG, DEMO_BUNDLE
from cell_core.bundle import load_bundle
from cell_core.config import Obstacle, Target, ToolConfig, load_config
from cell_core.errors import Code, Failure
from cell_core.poses import planar
from cell_geometry.kinematics import Kinematics
from cell_ros import qos
from cell_ros.calls import wait_until
from cell_ros.client import client_node
from cell_ros.conversions import to_header, to_transform
from cell_ros.images import OPTICAL_FRAME, encode_camera_info
from cell_ros.probe import Heard, Listener

CONFIG = load_config(DEFAULT_CONFIG)
ARM, LENS = CONFIG.arm, CONFIG.camera.nominal
FLANGE = Kinematics(CONFIG).flange_pose(ARM.home)


def stream(make, rate=30, age=0.01, publishers=1, frame=OPTICAL_FRAME):
    stamps = [100 + n / rate for n in range(10)]
    messages = [make(to_header(stamp, frame)) for stamp in stamps]
    return Heard("/topic", publishers, "", messages, [stamp + age for stamp in stamps])


def joints(names=ARM.joints, positions=ARM.home, **timing):
    return stream(
        lambda header: JointState(header=header, name=names, position=positions), **timing
    )


def images(width=640, **timing):
    return stream(lambda header: Image(header=header, width=width, height=480), **timing)


def infos(lens=LENS, **timing):
    return stream(lambda header: encode_camera_info(lens, header), **timing)


def link(parent, child, pose=FLANGE):
    header = to_header(0, parent)
    return TransformStamped(header=header, child_frame_id=child, transform=to_transform(pose))


HEALTHY = Survey(
    joints(),
    images(),
    infos(),
    Heard("/depth"),
    frames=[link("base_link", "tool0")],
    controller_served=True,
    controller_state="active",
    controller_settings={"interpolate_from_desired_state": True},
    program_running=True,
    speed_scaling=100.0,
)


def complaints(findings):
    found = [each for each in findings if each.level != "ok"]
    assert all(each.fix for each in found)
    return [(each.check, each.message) for each in found]


def live_complaints(found):
    checks = (check_signals, devices.check_frames, devices.check_posture, devices.check_camera)
    findings = [each for check in checks for each in check(CONFIG, found)]
    return complaints([*findings, *devices.check_controller(found)])


def test_a_healthy_cell_has_no_finding():
    assert live_complaints(HEALTHY) == []


@pytest.mark.parametrize(
    ("fault", "check", "words"),
    [
        ({"joints": Heard("/joint_states")}, "topics", "has no publisher"),
        ({"joints": joints([f"left_{name}" for name in ARM.joints])}, "topics", "left_elbow"),
        ({"joints": joints(rate=5)}, "rates", "5 Hz"),
        ({"joints": joints(age=0.4)}, "clocks", "0.40 s behind"),
        (
            {"joints": joints(positions=[0, -1.57, 0, -1.57, 0, 0]), "frames": []},
            "reach",
            "outside",
        ),
        ({"image": Heard("/image", publishers=1)}, "topics", "is silent"),
        ({"image": Heard("/image", 1, "Best effort")}, "qos", "Best effort"),
        ({"image": images(publishers=2)}, "topics", "2 nodes publish"),
        ({"image": images(age=-2)}, "clocks", "2.00 s ahead"),
        ({"image": images(width=848)}, "topics", "848 x 480"),
        ({"image": images(frame="usb_cam")}, "frames", "usb_cam"),
        ({"depth": Heard("/depth", publishers=1)}, "topics", "/depth is silent"),
        ({"info": infos(rate=2)}, "rates", "2 Hz"),
        ({"info": infos(replace(LENS, fx=600, fy=600))}, "bundle", "600 px"),
        ({"frames": [link("a", "camera_link"), link("b", "camera_link")]}, "frames", "a and b"),
        (
            {"frames": [link("base_link", "tool0", planar(0.002, 0, 0, 0) @ FLANGE)]},
            "frames",
            "2.0",
        ),
        ({"controller_state": "inactive"}, "controller", "inactive"),
        ({"controller_served": False}, "controller", "Nothing serves"),
        ({"controller_settings": {"interpolate_from_desired_state": None}}, "controller", "jerk"),
        ({"program_running": False}, "controller", "program is not running"),
        ({"speed_scaling": 0.0}, "controller", "0%"),
        ({"fault": "A protective stop."}, "controller", "protective"),
        ({"waiting": ["motion"]}, "controller", "motion"),
        ({"refusal": Failure(Code.BAD_CAMERA, "The image is black.")}, "perception", "black"),
        ({"refusal": Failure(Code.NOT_CALIBRATED, "")}, "perception", "rough camera pose"),
        ({"force": Heard("/wrench")}, "topics", "/wrench has no publisher"),
    ],
)
def test_one_fault_gives_one_finding(fault, check, words):
    [(found_check, message)] = live_complaints(replace(HEALTHY, **fault))
    assert found_check == check
    assert words in message


def test_a_best_effort_camera_is_told_from_a_silent_one():
    with client_node("doctor") as node:
        node.create_publisher(Image, "lossy", qos_profile_sensor_data)
        node.create_publisher(Image, "sound", qos.IMAGES)
        listeners = [Listener(node, Image, name, qos.IMAGES, float) for name in ("lossy", "sound")]
        wait_until(lambda: node.count_publishers("sound"), 30, "No publisher.")
        lossy, sound = (listener.finish() for listener in listeners)
    assert "best effort" in lossy.mismatch.lower()
    assert (sound.publishers, sound.mismatch) == (1, "")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"targets": {"far": Target(x=0.84, y=0.54)}}, "target 'far'"),
        ({"obstacles": {"post": Obstacle(xyz=(0.3, -0.35, 0.1), size=(0.05, 0.05, 0.2))}}, "post"),
        ({"obstacles": {"lamp": Obstacle(xyz=(0.45, 0.2, 0.25), size=(0.1, 0.1, 0.1))}}, "viewing"),
    ],
)
def test_what_cannot_be_reached_is_named(change, words):
    assert complaints(files.check_reach(CONFIG)) == []
    [(_, message)] = complaints(files.check_reach(CONFIG.model_copy(update=change)))
    assert words in message


def test_a_real_cell_needs_its_payload_and_calibrations():
    bundle, heavy = load_bundle(DEMO_BUNDLE), CONFIG.model_copy(update={"tool": ToolConfig(mass=5)})
    assert [each.level for each in files.check_payload(CONFIG, bundle, real=True)] == ["warning"]
    assert [each.level for each in files.check_payload(heavy, bundle, real=True)] == ["error"]
    levels = [each.level for each in files.check_calibration(CONFIG, None, real=True)]
    assert levels == ["warning", "error"]
    assert complaints(files.check_calibration(CONFIG, None, real=False)) == []


def test_a_bundle_for_another_camera_is_found():
    wide = CONFIG.model_copy(
        update={"camera": CONFIG.camera.model_copy(update={"focal_length": 600})}
    )
    [(_, message)] = complaints(files.check_parts(wide, load_bundle(DEMO_BUNDLE)))
    assert "Teach again" in message
