"""`cell calibrate` on recorded data, and the arm collecting views in the simulated cell."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from cell.bench.calibration import collect, errors_at_table, measure
from cell.bench.pick import InProcessRig, attempts
from cell.calibrating.recording import Touch, write_recording
from cell.cli import main
from cell.in_process import SimulatedCell
from cell.resources import config_path
from cell_core.calibration import load_calibrated, load_calibration
from cell_core.config import CellConfig, Pose, load_config
from cell_core.errors import UserError
from cell_core.poses import from_rpy, invert, planar, transform
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.board import Board
from cell_localization.calibration.collecting import Shot
from cell_sim.board import PRINT_SCALE, PrintedBoard
from cell_sim.camera import Camera
from cell_sim.scenes import make_scene
from cell_sim.state import State

FIXED, WRIST = config_path("fixed_camera"), config_path("wrist_camera")
TIP = np.array([0.002, -0.001, 0.168])
"""In the flange's frame, where the cell files have (0, 0, 0.165)."""


def changed(config, **sections):
    values = config.model_dump()
    for name, section in sections.items():
        values[name] |= section
    return CellConfig.model_validate(values)


@pytest.fixture
def calibrate(capsys, tmp_path):
    """Gives the JSON result, or raises the message."""

    def run(*words):
        status = main(["calibrate", *map(str, words), "--out", str(tmp_path / "c.yaml"), "--json"])
        output = capsys.readouterr()
        if status == 2:
            raise UserError(output.err)
        assert status == 0
        return json.loads(output.out)

    return run


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """The figures and the file of a short calibration with each mount."""
    results = {}
    for mount, path in (("fixed", FIXED), ("wrist", WRIST)):
        out = tmp_path_factory.mktemp(mount) / "c.yaml"
        config = changed(load_config(path), calibration={"views": 16})
        results[mount] = measure(config, 1_000_001, out), out
    return results


@pytest.fixture
def views(simulated, tmp_path):
    """As another program would have saved them."""
    folder = shutil.copytree(simulated["wrist"][1].with_name("c-camera"), tmp_path / "views")
    (folder / "cell.yaml").unlink()
    edit(folder / "cal_data.yaml", lambda index: index.pop("static_camera"))
    return folder


def edit(path, change):
    content = yaml.safe_load(path.read_text())
    change(content)
    path.write_text(yaml.safe_dump(content))


def touching(point, roll=0.0, pitch=0.0, yaw=0.0):
    """The flange's pose."""
    return from_rpy(point, (np.pi + roll, pitch, yaw)) @ planar(*-TIP, 0)


def record(folder, step, flanges, shots=(), config=None):
    folder.mkdir()
    touches = [Touch(each, n if shots else None) for n, each in enumerate(flanges, 1)]
    write_recording(folder, step, config or load_config(FIXED), shots, touches)
    return folder


def table_touches(slope=0.0):
    places = [(x, y) for x in (0.3, 0.6) for y in (-0.35, -0.15, 0.05)]
    return [touching((x, y, 0.004 + slope * (x - 0.45))) for x, y in places]


def spike_touches():
    turns = [(0, 0, 0), (0.6, 0, 0), (0, 0.6, 0), (-0.6, 0, 1), (0, -0.6, 0), (0, 0, 1.5)]
    return [touching((0.5, 0.1, 0.08), *turn) for turn in turns]


@pytest.mark.parametrize("mount", ["fixed", "wrist"])
def test_the_arm_calibrates_its_camera_from_a_wrong_guess(simulated, mount):
    figures, _ = simulated[mount]
    assert figures["uncalibrated_error_mm_max"] > 20
    assert figures["error_mm_max"] <= min(0.7, 3 * figures["expected_error_mm"])


def test_the_saved_views_give_the_same_fit_with_no_ros(simulated, tmp_path):
    out = simulated["wrist"][1]
    code = "import sys; sys.modules['rclpy'] = None; from cell.cli import main; sys.exit(main())"
    words = ["calibrate", "--from", out.with_name("c-camera"), "--out", tmp_path / "again.yaml"]
    subprocess.run([sys.executable, "-c", code, *words], check=True)
    first, again = load_calibration(out), load_calibration(tmp_path / "again.yaml")
    assert (again.camera.pose, again.camera.lens) == (first.camera.pose, first.camera.lens)
    assert again.table.height == first.table.height == pytest.approx(0, abs=5e-4)


def test_the_data_alone_tell_the_mount_and_the_lens(views, calibrate):
    edit(views / "cal_data.yaml", lambda index: index.pop("intrinsics"))
    result = calibrate("--from", views)
    assert result["calibration"]["camera"]["mount"] == "wrist"
    assert result["translation_m"] == pytest.approx((0, -0.075, 0.07), abs=0.001)
    assert result["quaternion_xyzw"] == pytest.approx((0, 0, 0, 1), abs=0.002)
    assert Path(result["picture"]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("files", "change", "words"),
    [
        ("poses/*", lambda pose: pose.update(qx=1, qy=0, qz=0, qw=0), "no rotation"),
        ("poses/*", lambda pose: pose.update({k: 1000 * pose[k] for k in "xyz"}), "be metres"),
        ("poses/3.yaml", lambda pose: pose.update(qw=5), "3.yaml.*unit quaternion"),
        ("cal_data.yaml", lambda index: index.update(static_camera=True), "those of a wrist"),
        ("cal_data.yaml", lambda index: index["intrinsics"].update(cx=160), "do not fit images"),
        ("cal_data.yaml", lambda i: i["target_finder"].update(chessboard_dim=25), "are metres"),
        ("cal_data.yaml", lambda i: i["target_finder"].update(dictionary=10), "found in 0 views"),
        ("cal_data.yaml", lambda index: index["data"][2].update(image="no.png"), "no.png"),
    ],
)
def test_bad_data_save_nothing(views, calibrate, tmp_path, files, change, words):
    for path in views.glob(files):
        edit(path, change)
    with pytest.raises(UserError, match=words):
        calibrate("--from", views)
    assert list(tmp_path.iterdir()) == [views]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"camera": {"mount": "wrist"}}, "a fixed camera"),
        ({"camera": {"width": 1280}}, "640 x 480"),
        ({"arm": {"model": "ur10e"}}, "a ur5e"),
    ],
)
def test_another_cell_refuses_the_file(simulated, config, tmp_path, change, words):
    other = tmp_path / "cell.yaml"
    other.write_text(changed(config, **change).model_dump_json())
    with pytest.raises(UserError, match=words):
        load_calibrated(other, simulated["fixed"][1])


def test_later_steps_keep_and_correct_earlier_ones(simulated, calibrate, tmp_path):
    out = shutil.copy(simulated["fixed"][1], tmp_path / "c.yaml")
    camera = load_calibration(out).camera
    table = record(tmp_path / "table", "table", table_touches())
    assert calibrate("--from", table)["calibration"]["table"]["height"] == pytest.approx(0.007)
    with pytest.raises(UserError, match="already holds the table"):
        calibrate("--from", table)
    calibrate("--from", table, "--overwrite")
    calibrate("--from", record(tmp_path / "tool", "tool", spike_touches()))

    cell = load_calibrated(FIXED, out)
    arm, joints = Kinematics(cell), np.array(cell.arm.home)
    assert (invert(arm.flange_pose(joints)) @ arm.tool_pose(joints))[:3, 3] == pytest.approx(TIP)
    assert cell.table.height == pytest.approx(0.004)
    assert load_calibration(out).camera == camera
    assert (cell.camera.pose, cell.camera.lens) == (camera.pose, camera.lens)


@pytest.mark.parametrize("content", ["notes: mine", "format: 1\narm: fr3"])
def test_another_file_is_never_overwritten(calibrate, tmp_path, content):
    (tmp_path / "c.yaml").write_text(content)
    with pytest.raises(UserError, match="another --out"):
        calibrate("--from", record(tmp_path / "t", "table", table_touches()), "--overwrite")
    assert (tmp_path / "c.yaml").read_text() == content


def test_a_later_factory_calibration_outdates_the_file(simulated, tmp_path):
    (tmp_path / "kinematics.yaml").write_text("kinematics: {hash: calib_1}")
    config = changed(
        load_config(FIXED), arm={"factory_calibration": str(tmp_path / "kinematics.yaml")}
    )
    assert "factory_calibration" in load_calibration(simulated["fixed"][1]).mismatch(config)


def test_a_cell_that_knows_only_its_calibration_picks(simulated, bundle):
    actual = load_config(FIXED)
    guess = changed(actual, camera={"pose": {"xyz": (0.47, -0.13, 0.87), "rpy": (3.1, 0, 1.6)}})
    believed = load_calibration(simulated["fixed"][1]).apply(guess)
    rig = InProcessRig(SimulatedCell(believed, bundle, "high-precision", actual=actual))
    results = itertools.islice(attempts(rig, actual, bundle, 1000), 2)
    assert [each.failure for each in results] == ["", ""]


def test_a_slipped_touch_is_left_out_and_a_tool_alone_does_not_run_a_cell(calibrate, tmp_path):
    flanges = spike_touches()
    flanges[2] = planar(0.005, 0, 0, 0) @ flanges[2]
    result = calibrate("--from", record(tmp_path / "tool", "tool", flanges))
    assert result["calibration"]["tool"]["mount"]["xyz"] == pytest.approx((0.002, -0.001, 0.003))
    with pytest.raises(UserError, match="does not hold the camera"):
        load_calibrated(FIXED, tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("step", "flanges", "words"),
    [
        ("table", table_touches(slope=0.02), "1.15 degrees puts it up to 3.60 mm"),
        ("table", table_touches()[:3] * 2, "along one line"),
        ("table", table_touches()[:3], "at least 4"),
        ("tool", [touching((0.5, 0, 0.1), yaw=yaw) for yaw in range(5)], "one axis only"),
        (
            "tool",
            [planar(n % 3 / 100, 0, 0, 0) @ f for n, f in enumerate(spike_touches())],
            "disag",
        ),
    ],
)
def test_bad_touches_are_refused(calibrate, tmp_path, step, flanges, words):
    with pytest.raises(UserError, match=words):
        calibrate("--from", record(tmp_path / "data", step, flanges))


def test_touches_may_be_given_as_joints(config, calibrate, tmp_path):
    arm, home = Kinematics(config), np.array(config.arm.home)
    goals = [from_rpy((x, y, 0.002), (np.pi, 0, 0)) for x in (0.3, 0.6) for y in (-0.3, 0.1)]
    joints = np.array([arm.solutions(goal, home)[0] for goal in goals])

    def run(angles):
        index = {"touches": [{"joints": each} for each in angles.tolist()]}
        (tmp_path / "cal_data.yaml").write_text(yaml.safe_dump(index))
        return calibrate("table", "--from", tmp_path, "--config", FIXED)

    with pytest.raises(UserError, match="radians"):
        run(np.degrees(joints))
    assert run(joints)["calibration"]["table"]["height"] == pytest.approx(0.002)


@pytest.mark.parametrize("mount", ["fixed", "wrist"])
def test_touch_points_find_the_camera(calibrate, tmp_path, mount):
    # The simulator lays the board on the table for a wrist camera, so it photographs with one.
    scene_cell = changed(load_config(WRIST), simulation={"board": True})
    joints, arm = np.array(scene_cell.arm.viewing_joints), Kinematics(scene_cell)
    camera = Camera(scene_cell, {})
    bare = make_scene(changed(scene_cell, simulation={"distractors": 0}), (), 1_000_002)
    frame = camera.shoot(State(0, bare, joints, 0, ()), 0)
    camera.close()

    world = Pose(xyz=arm.camera_pose(joints)[:3, 3], rpy=(np.pi, 0, -np.pi / 2))
    assert world.matrix == pytest.approx(arm.camera_pose(joints), abs=2e-4)
    fixed = changed(scene_cell, camera={"mount": "fixed", "pose": world})
    actual = fixed if mount == "fixed" else scene_cell
    actual = changed(actual, tool={"mount": {"xyz": TIP - (0, 0, 0.165)}})
    pose = actual.camera.pose
    guess = changed(actual, camera={"pose": {"xyz": np.add(pose.xyz, 0.02), "rpy": pose.rpy}})

    marks = Board(actual.calibration.board).marks * PRINT_SCALE
    tips = transform(PrintedBoard(scene_cell).pose(joints), marks)
    tips = np.random.default_rng(0).normal(tips, 0.00015)
    tips[1] += (0.025, 0, 0)
    shot = Shot(frame.image, arm.flange_pose(joints), frame.intrinsics)
    data = record(tmp_path / "data", "touch", map(touching, tips), [shot], guess)
    expected = calibrate("--from", data)["expected_error_mm"] / 1000
    measured = load_calibration(tmp_path / "c.yaml").apply(guess)
    assert errors_at_table(actual, frame.intrinsics, measured).max() < 2 * expected < 0.002


def test_the_arm_stops_at_the_first_view_of_a_board_that_is_held_elsewhere(config):
    actual = changed(config, calibration={"held": {"xyz": (0, -0.15, 0.2), "rpy": (0, 0, np.pi)}})
    with pytest.raises(UserError, match="from where the tool should hold it"):
        collect(actual, config, 1_000_001, np.random.default_rng(0))


def test_real_views(calibrate):
    if "CELL_REAL_DATA" not in os.environ:
        pytest.skip("CELL_REAL_DATA does not name the folder of real data")
    result = calibrate("--from", Path(os.environ["CELL_REAL_DATA"]) / "hand-eye")
    assert np.linalg.norm(np.subtract(result["translation_m"], (-0.02, 1.269, 0.286))) <= 0.015
    assert result["rms_px"] <= 2.7
