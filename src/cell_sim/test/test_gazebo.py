"""The cell in Gazebo. All but the first few tests need it installed."""

import ipaddress
import math
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

from cell_core.camera import View
from cell_core.errors import UserError
from cell_core.poses import from_rpy, planar, transform
from cell_ros.calls import wait_until
from cell_sim import optics
from cell_sim.drivers import Drivers
from cell_sim.engines import make_plant
from cell_sim.gazebo.installation import VARIABLE, find_gazebo
from cell_sim.gazebo.objects import feet_of
from cell_sim.scenes import ScenePart, Sensor, Spot, Surface, make_scene

DOWN = from_rpy((0, 0, 0), (math.pi, 0, 0))
RED = (0.9, 0.1, 0.1)


@pytest.fixture
def gazebo(rig):
    """The scripted arm of the PyBullet tests, in Gazebo."""
    try:
        find_gazebo()
    except UserError as reason:
        pytest.skip(str(reason))
    rig.world.close()
    rig.world = make_plant("gazebo", rig.config, rig.parts)
    rig.drivers = Drivers(rig.world, charge=False)
    return rig


@pytest.mark.parametrize(("value", "cause"), [("", "does not say"), ("{}", "lacks Python")])
def test_without_gazebo_the_message_says_how_to_install_it(
    config, monkeypatch, tmp_path, value, cause
):
    monkeypatch.setenv(VARIABLE, value.format(tmp_path))
    with pytest.raises(UserError, match=f"{cause}.*micromamba create"):
        make_plant("gazebo", config, {})


def test_a_window_is_refused(config):
    with pytest.raises(UserError, match="without a window"):
        make_plant("gazebo", config, {}, gui=True)


def test_an_object_stands_on_few_of_its_own_vertices():
    random = np.random.default_rng(0)
    for _ in range(20):
        angles = np.sort(random.uniform(0, math.tau, 40))
        rim = np.column_stack([0.04 * np.cos(angles), 0.02 * np.sin(angles), np.zeros(40)])
        centre = np.append(random.uniform(-0.01, 0.01, 2), 0.005)
        feet = feet_of(np.vstack([rim, rim + np.array([0, 0, 0.01])]), centre)
        assert 3 <= len(feet) <= 5
        assert all((rim == foot).all(1).any() for foot in feet)
        assert shapely.Polygon(feet).buffer(-0.002).contains(shapely.Point(centre))


def test_what_rests_on_a_line_gets_a_narrow_stance():
    feet = feet_of(np.array([[0, -0.005, 0], [0, 0.005, 0], [0, 0, 0.02]]), np.array([0, 0, 0.01]))
    assert np.ptp(feet, axis=0) == pytest.approx((0.001, 0.011, 0), abs=1e-4)


@pytest.mark.parametrize("rig", ["fixed_camera", "wrist_camera"], indirect=True)
def test_colour_and_depth_match_the_camera_info(gazebo, monkeypatch):
    monkeypatch.setattr(optics, "read_depth", lambda depth, *_: depth)
    world = gazebo.world
    foils = [Spot(x, y, 0.3) for x in (0.33, 0.57) for y in (-0.32, 0.02)]
    laid = [ScenePart("foil", 0, spot, RED) for spot in foils]
    world.load(
        replace(
            make_scene(gazebo.config, (), 1_000_000),
            parts=(*laid, ScenePart("block", 0, Spot(0.45, -0.15, 0.3), RED)),
            distractors=(),
            surface=Surface("brushed steel", (0.5, 0.5, 0.5), 0.0, 0),
            sensor=Sensor(exposure=1, noise=0, blur=0.5, vignetting=0),
        )
    )
    frame = gazebo.drivers.camera.capture(0, depth=True)
    view = View(frame.intrinsics, world.kinematics.camera_pose(frame.joints))
    pixels = np.indices(frame.depth.T.shape).T
    redness = frame.image[..., 0].astype(float) - frame.image[..., 1]

    def near(pixel, radius):
        return np.linalg.norm(pixels - pixel, axis=-1) < radius

    for spot in foils:
        expected = view.project(np.array([spot.x, spot.y, 0]))
        window = near(expected, 35)
        weights = np.clip(redness[window] / redness[window].max(), 0.3, 0.8) - 0.3
        assert np.average(pixels[window], 0, weights) == pytest.approx(expected, abs=0.2)

    rays = frame.intrinsics.rays(pixels.astype(float))
    heights = transform(view.world_from_camera, rays * frame.depth[..., None])[..., 2]
    expected = view.project(np.array([0.45, -0.15, 0.02]))
    top = near(expected, 70) & (np.abs(heights - 0.02) < 1e-4)
    assert pixels[top].mean(0) == pytest.approx(expected, abs=0.3)
    assert np.quantile(np.abs(heights), 0.8) < 1e-4


@pytest.mark.parametrize("rig", ["wrist_camera"], indirect=True)
def test_a_picture_in_motion_is_of_its_stamp_and_has_no_depth_off_the_table(gazebo, monkeypatch):
    monkeypatch.setattr(optics, "read_depth", lambda depth, *_: depth)
    world, camera = gazebo.world, gazebo.world.make_camera()
    gazebo.lay_out()
    start, frames = world.joint_sample().positions, []

    def shoot_once():
        if not frames and np.abs(world.joint_sample().positions - start).max() > 0.3:
            assert np.abs(world.joint_sample().velocities).max() > 0.5
            frames.append(camera.shoot(world.state(), 0, depth=True))

    world.watchers.append(shoot_once)
    gazebo.go(planar(0, -0.42, -0.2, 0) @ world.kinematics.tool_pose(start))
    frames.append(camera.shoot(world.state(), 1, depth=True))
    assert len(frames) == 2
    for frame in frames:
        rays = frame.intrinsics.rays(np.indices(frame.depth.T.shape, float).T)
        points = transform(
            world.kinematics.camera_pose(frame.joints), rays * frame.depth[..., None]
        )
        assert np.abs(np.median(points[frame.depth > 0, 2])) < 1e-4
    assert np.isfinite(frames[1].depth).all()
    assert (frames[1].depth == 0).any()


def test_friction_carries_a_part(gazebo):
    start = gazebo.lay_out("block", "wheel")
    wheel = gazebo.world.truth()[1].world_from_mesh
    grasp = planar(0, 0, 0.002, -math.pi / 2) @ DOWN
    gazebo.descend(planar(0.001, 0.001, 0, 0) @ start @ grasp)
    assert gazebo.grip(0) == pytest.approx(0.03, abs=0.0005)
    gazebo.go(planar(0, 0, 0.06, 0) @ start @ grasp)
    weight = 0.06 * 0.03 * 0.02 * gazebo.config.simulation.density * 9.81
    assert gazebo.world._contact_force() == pytest.approx((0, 0, -weight), abs=0.1)
    end = planar(0.5, -0.3, 0, 1.2)
    forces = []
    gazebo.world.watchers.append(lambda: forces.append(gazebo.world._contact_force()))
    gazebo.go(planar(0, 0, 0.06, 0) @ end @ grasp)
    assert np.abs(forces).max() < 5
    gazebo.descend(planar(0, 0, 0.0005, 0) @ end @ grasp)
    gazebo.grip(0.05)
    millimetres, degrees = gazebo.error(end)
    assert millimetres < 1.5
    assert degrees < 1
    assert gazebo.world.at_rest
    assert not gazebo.world.collisions
    assert gazebo.world.truth()[1].world_from_mesh == pytest.approx(wheel, abs=1e-3)


def test_without_friction_the_part_stays_behind(gazebo):
    slippery = gazebo.config.tool.model_copy(update={"friction": 0.002})
    gazebo.world.close()
    config = gazebo.config.model_copy(update={"tool": slippery})
    gazebo.world = make_plant("gazebo", config, gazebo.parts)
    gazebo.drivers = Drivers(gazebo.world, charge=False)
    start = gazebo.lay_out("block")
    grasp = start @ planar(0, 0, 0.002, math.pi / 2) @ DOWN
    gazebo.descend(grasp)
    assert gazebo.grip(0) == pytest.approx(0.03, abs=0.0005)
    gazebo.go(planar(0, 0, 0.06, 0) @ grasp)
    assert gazebo.world.truth()[0].world_from_mesh[2, 3] == pytest.approx(0.01, abs=0.001)


def test_the_table_stops_the_arm_and_the_judge_hears_of_it(gazebo):
    gazebo.lay_out()
    gazebo.world.cabinet.guarding = True
    gazebo.go(planar(0.45, -0.15, 0.01, 0) @ DOWN)
    gazebo.go(planar(0.45, -0.15, -0.02, 0) @ DOWN)
    world = gazebo.world
    assert world.kinematics.tool_pose(world.joint_sample().positions)[2, 3] > -0.002
    assert {(hit.link, hit.other) for hit in world.collisions} <= {
        ("left_finger", "table"),
        ("right_finger", "table"),
    }
    assert world.collisions
    assert world.cabinet.held is not None
    world.advance(4)
    assert world.at_rest


def test_a_dead_server_is_reported(gazebo):
    gazebo.lay_out("block")
    os.kill(_server_of(os.getpid()), 9)
    with pytest.raises(UserError, match=r"Gazebo .* has stopped"):
        gazebo.world.truth()


@pytest.mark.usefixtures("gazebo")
def test_the_server_keeps_to_itself_and_dies_with_its_parent(config_path, tmp_path):
    script = f"""
from pathlib import Path
from cell_core.config import load_config
from cell_sim.engines import make_plant
world = make_plant("gazebo", load_config(Path({str(config_path)!r})), {{}})
world.state()
print(flush=True)
input()
"""
    environment = os.environ | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    environment[VARIABLE] = str(find_gazebo())
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=-1, stdout=-1, env=environment
    ) as parent:
        assert parent.stdout.readline()
        server = _server_of(parent.pid)
        addresses = _listening_addresses(server)
        parent.kill()
    assert addresses
    assert all(address.is_loopback for address in addresses)
    wait_until(lambda: not Path(f"/proc/{server}/cwd").exists(), 30, "Gazebo lives on.")
    assert not list(tmp_path.iterdir())


def _server_of(parent):
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    (pid,) = [
        pid for pid in children if b"gazebo.server" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]
    return int(pid)


def _listening_addresses(pid):
    links = " ".join(str(path.readlink()) for path in Path(f"/proc/{pid}/fd").iterdir())
    inodes = re.findall(r"socket:\[(\d+)\]", links)
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return [
        ipaddress.ip_address(bytes.fromhex(row[1][:8])[::-1]) for row in rows if row[9] in inodes
    ]
