import itertools
from dataclasses import replace

import cv2
import numpy as np
import PIL.Image
import pytest
import trimesh

from cell_core.camera import View
from cell_core.errors import UserError
from cell_core.parts import POINTING_DOWN, Mesh
from cell_core.poses import planar, transform
from cell_sim.film import Film
from cell_sim.scenes import Light, Sensor
from cell_sim.skins import skin_of
from cell_sim.stage import linear_depth
from cell_sim.surfaces import Surface

BLACK = Surface("rubber mat", (0, 0, 0), 0, 0)
GREY = Surface("brushed steel", (0.6, 0.6, 0.6), 0, 0)
FLAT = Light(0, 1.0, (1, 1, 1), strength=0, softness=0.02, gloss=0, slope=(0, 0))
CLEAN = Sensor(exposure=1, noise=0, blur=0.5, vignetting=0)
BOTH = pytest.mark.parametrize("rig", ["fixed_camera", "wrist_camera"], indirect=True)


def shoot(rig):
    frame = rig.drivers.camera.capture(0, depth=True)
    return frame, View(frame.intrinsics, rig.world.kinematics.camera_pose(frame.joints))


@BOTH
def test_points_land_where_the_camera_model_says(rig):
    rig.lay_out("foil", surface=BLACK, light=FLAT, sensor=CLEAN)
    foil = rig.parts["foil"].mesh.vertices
    for x, y in [(0.45, -0.15), (0.31, -0.34), (0.59, 0.04), (0.59, -0.34), (0.33, 0.01)]:
        # A thin part, so that the centre of its colour is that of its top face.
        pose = planar(x, y, foil[:, 2].max(), 20 * x + y)
        rig.world.move_part(0, pose)
        frame, view = shoot(rig)
        top = view.project(transform(pose, foil[foil[:, 2] > 0]))
        outline = cv2.moments(cv2.convexHull(top.astype(np.float32)))
        redness = np.maximum(frame.image[..., 0].astype(np.float32) - frame.image[..., 1], 0)
        seen = cv2.moments(redness)
        for moment in ("m10", "m01"):
            expected = outline[moment] / outline["m00"]
            assert seen[moment] / seen["m00"] == pytest.approx(expected, abs=0.1)


@BOTH
def test_depth_is_in_metres_along_the_axis(rig):
    rest = rig.lay_out("block")
    frame, view = shoot(rig)
    for point in ([*rest[:2, 3], 0.02], [0.31, -0.34, 0]):
        u, v = view.project(np.array(point)).round().astype(int)
        patch = frame.depth[v - 12 : v + 12, u - 12 : u + 12]
        assert np.median(patch[patch > 0]) == pytest.approx(view.position[2] - point[2], rel=0.01)


def test_a_depth_buffer_is_not_a_distance():
    assert linear_depth(np.array([0.9, 1.0]), 0.1, 100) == pytest.approx([0.991, np.inf], abs=1e-3)


@BOTH
def test_the_whole_region_is_in_view_and_the_robot_is_not(rig):
    frame, view = shoot(rig)
    region = rig.config.pick_region
    pixels = view.project(np.array(list(itertools.product(region.x, region.y, (0, 0.07)))))
    assert (pixels > 0).all()
    assert (pixels < (639, 479)).all()
    assert (frame.depth > 0).mean() > 0.98
    assert np.quantile(frame.depth[frame.depth > 0], 0.001) > view.position[2] - 0.02


def test_the_arm_hides_a_part_when_it_is_in_the_way(rig):
    rest = rig.lay_out("block")
    rig.go(planar(0, 0, 0.1, 0) @ rest @ POINTING_DOWN)
    frame, view = shoot(rig)
    u, v = view.project(rest[:3, 3]).round().astype(int)
    patch = frame.depth[v - 12 : v + 12, u - 12 : u + 12]
    assert np.median(patch[patch > 0]) < view.position[2] - 0.15


def test_shadows_fall_away_from_the_lamp(rig):
    lamp = replace(FLAT, azimuth=0, elevation=0.7, strength=0.5)
    rest = rig.lay_out("block", yaw=0, surface=GREY, light=lamp, sensor=CLEAN)
    frame, view = shoot(rig)
    beside = view.project(transform(rest, np.array([[0.04, 0, 0], [-0.04, 0, 0]])))
    lit, shaded = (frame.image[v - 3 : v + 3, u - 3 : u + 3].mean() for u, v in beside.astype(int))
    assert shaded / lit == pytest.approx(0.5, abs=0.1)


def test_frames_come_at_the_cameras_rate_with_latency_and_fresh_noise(rig):
    simulation, frames = rig.config.simulation, []
    for _ in range(2):
        rig.lay_out("block")
        asked = rig.world.time + 0.5
        frames.append(rig.drivers.camera.capture(asked))
        assert asked < frames[-1].stamp <= asked + 1 / simulation.camera_rate + 0.004
        assert rig.world.time == pytest.approx(frames[-1].stamp + simulation.camera_latency)
    assert (frames[0].image == frames[1].image).all()
    change = rig.drivers.camera.capture(0).image.astype(int) - frames[1].image
    assert 0.5 < change.std() / rig.world.scene.sensor.noise < 2.5


def test_flat_faces_shade_flat_and_curved_ones_smoothly():
    solid = trimesh.creation.cylinder(0.02, 0.03, sections=32)
    skin = skin_of(Mesh(solid.vertices, solid.faces))
    caps = np.ptp(skin.corners[..., 2], axis=1) == 0
    assert np.abs(skin.normals[caps][..., 2]) == pytest.approx(1)
    assert skin.normals[~caps][..., :2] == pytest.approx(
        skin.corners[~caps][..., :2] / 0.02, abs=0.04
    )


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".mp4"])
def test_a_film_shows_the_arm_moving(rig, tmp_path, suffix):
    path = tmp_path / f"cell{suffix}"
    film = Film(rig.world, path)
    rig.go(planar(0.45, -0.1, 0.1, 0) @ POINTING_DOWN)
    film.write(budget=0)
    if suffix == ".mp4":
        assert cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT) == 3
    else:
        with PIL.Image.open(path) as picture:
            assert picture.n_frames == 3
    assert list(tmp_path.iterdir()) == [path]


def test_a_film_of_an_unknown_kind_is_refused_before_it_is_made(rig, tmp_path):
    with pytest.raises(UserError, match=r"\.mp4"):
        Film(rig.world, tmp_path / "cell.avi")
