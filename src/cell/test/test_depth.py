"""What depth adds to perception, on the simulated camera's images."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
import trimesh

from cell_core.config import Obstacle
from cell_core.errors import Code, Failure
from cell_core.parts import Mesh, RestingPose
from cell_core.poses import from_rpy, planar
from cell_core.sightings import Sighting
from cell_localization.piles import DepthCheck
from cell_localization.tops import top_surface
from cell_sim.distractors import Shape
from cell_sim.scenes import Distractor, Spot, make_scene
from cell_sim.stereo import read_depth

NOTHING = Sighting(0, (), ())


def add_block(cell, size, x, y):
    block = Distractor(Shape("block", size), Spot(x, y, 0), (0.8, 0.2, 0.1))
    cell.world.load(replace(cell.world.scene, distractors=(block,)))


def shift(cell, index, x, y, z):
    cell.world.move_part(index, planar(x, y, z, 0) @ cell.world.truth()[index].world_from_mesh)
    cell.world.advance(0.5)


def table_depth(view, height=0.0, boxes=()):
    """A level table, with flat tops (x bounds, y bounds, height) floating above it."""
    pixels = np.indices((640, 480), float).T
    true = np.full((480, 640), view.position[2] - height, np.float32)
    for xs, ys, top in boxes:
        x, y, _ = view.on_plane(pixels, top).T
        true[((x > xs[0]) & (x < xs[1]) & (y > ys[0]) & (y < ys[1])).T] = view.position[2] - top
    return read_depth(true, view.intrinsics.fx, 1_000_001, np.random.default_rng(0))


@pytest.fixture
def view(lay_out):
    cell = lay_out()
    return cell.capture(cell.clock.now())[2]


def test_ordinary_scenes_are_left_as_colour_saw_them(config, bundle, lay_out):
    cell = lay_out()
    for seed in range(1_000_000, 1_000_004):
        cell.world.load(make_scene(config, list(bundle.parts.values()), seed))
        stamp, image, view, depth = cell.capture_with_depth(cell.clock.now())
        plain, checked = (cell.pipeline.see(stamp, image, view, each) for each in (None, depth))
        assert len(checked.parts) == len(plain.parts) == 4
        assert len(checked.strangers) == len(plain.strangers)


def test_a_part_on_a_hidden_block_is_left_and_its_neighbour_is_taken(lay_out):
    cell = lay_out(("flange", 0.4, -0.25, 0), ("bracket", 0.5, -0.03, 0))
    add_block(cell, (0.03, 0.03, 0.02), 0.5, -0.25)
    shift(cell, 0, 0.1, 0, 0.0205)
    (pile,) = (each for each in cell.locate(cell.clock.now()).strangers if each.stacked)
    assert (pile.resembles, pile.height) == ("flange", pytest.approx(0.032, abs=0.008))
    assert cell.picker.grasp().found.part == "bracket"
    with pytest.raises(Failure, match="flange") as caught:
        cell.picker.grasp()
    assert caught.value.code == Code.STACKED
    assert not cell.world.collisions


def test_a_part_with_something_on_top_is_stacked(lay_out):
    cell = lay_out(("flange", 0.45, -0.15, 0))
    stamp, image, view = cell.capture(cell.clock.now())
    boxes = [((0.425, 0.475), (-0.17, -0.13), 0.012), ((0.44, 0.46), (-0.16, -0.14), 0.035)]
    assert cell.pipeline.see(stamp, image, view, table_depth(view, boxes=boxes[:1])).parts
    sighting = cell.pipeline.see(stamp, image, view, table_depth(view, boxes=boxes))
    assert not sighting.parts
    assert sighting.strangers[0].stacked


def test_a_tall_object_is_avoided_at_its_height(lay_out):
    cell = lay_out(("bracket", 0.45, -0.25, 0))
    add_block(cell, (0.04, 0.04, 0.13), 0.44, -0.05)
    tallest = max(each.height for each in cell.locate(cell.clock.now()).strangers)
    assert tallest == pytest.approx(0.13, abs=0.008)
    cell.picker.grasp("bracket")
    assert not cell.world.collisions
    assert cell.world.distractor_poses()[0][:2, 3] == pytest.approx([0.44, -0.05], abs=0.001)


def test_a_fence_that_the_detector_missed_is_bounded_without_what_it_encloses(config, view):
    walls = [((0.32, 0.58), (-0.33, -0.3), 0.04), ((0.32, 0.35), (-0.33, 0.0), 0.04)]
    found = DepthCheck(config, {}).apply(NOTHING, view, table_depth(view, boxes=walls)).strangers
    kept_clear = shapely.union_all([shapely.Polygon(each.footprint) for each in found])
    true = shapely.union_all([shapely.box(xs[0], ys[0], xs[1], ys[1]) for xs, ys, _ in walls])
    assert (true - kept_clear).area < 0.03 * true.area
    assert not kept_clear.contains(shapely.Point(0.42, -0.22))


def test_an_obstacle_of_the_cell_file_is_no_stranger(config, view):
    depth = table_depth(view, boxes=[((0.4, 0.44), (-0.2, -0.16), 0.06)])
    post = Obstacle(xyz=(0.42, -0.18, 0.03), size=(0.04, 0.04, 0.06))
    assert DepthCheck(config, {}).apply(NOTHING, view, depth).strangers
    known = config.model_copy(update={"obstacles": {"post": post}})
    assert not DepthCheck(known, {}).apply(NOTHING, view, depth).strangers


@pytest.mark.parametrize("height", [-0.2, -0.02, 0.02, 0.1])
def test_a_table_at_another_height_is_refused_with_that_height(config, view, height):
    with pytest.raises(Failure, match="cell calibrate") as caught:
        DepthCheck(config, {}).apply(NOTHING, view, table_depth(view, height))
    assert caught.value.code == Code.NOT_CALIBRATED
    assert float(caught.value.message.split()[7]) == pytest.approx(height, abs=0.007)


@pytest.mark.parametrize("degrees", [4, 10, 30])
def test_a_tilted_table_is_refused(config, view, degrees):
    about_middle = from_rpy((0.45, -0.15, 0), (np.radians(degrees), 0, 0))
    pose = about_middle @ planar(-0.45, 0.15, 0, 0) @ view.world_from_camera
    believed = replace(view, world_from_camera=pose)
    with pytest.raises(Failure, match="Depth shows the table"):
        DepthCheck(config, {}).apply(NOTHING, believed, table_depth(view))


def test_a_tray_over_half_the_region_is_not_taken_for_the_table(config, view):
    depth = table_depth(view, boxes=[((0.3, 0.6), (-0.35, -0.15), 0.02)])
    found = DepthCheck(config, {}).apply(NOTHING, view, depth).strangers
    assert sum(shapely.Polygon(each.footprint).area for each in found) > 0.3 * 0.2


def test_a_camera_that_reads_nothing_is_refused_unless_depth_is_turned_off(config, view):
    blank = np.zeros((480, 640), np.float32)
    with pytest.raises(Failure, match="use_depth") as caught:
        DepthCheck(config, {}).apply(NOTHING, view, blank)
    assert caught.value.code == Code.NO_DEPTH
    camera = config.camera.model_copy(update={"use_depth": False})
    check = DepthCheck(config.model_copy(update={"camera": camera}), {})
    assert check.apply(NOTHING, view, blank) is NOTHING


def test_the_top_surface_is_what_rays_from_above_meet(bundle):
    part = bundle.parts["flange"]
    for pose in part.resting_poses:
        points, _ = top_surface(part.mesh, pose)
        vertices = part.mesh.vertices @ pose.rest_from_mesh[:3, :3].T + pose.rest_from_mesh[:3, 3]
        corners = vertices[part.mesh.faces]
        under = shapely.contains_xy(shapely.polygons(corners[..., :2])[:, None], *points.T[:2])
        planes = np.linalg.pinv(np.dstack([corners[..., :2], np.ones((len(corners), 3))]))
        heights = (planes @ corners[..., 2:])[..., 0] @ np.c_[points[:, :2], np.ones(len(points))].T
        met = np.where(under, heights, 0).max(0)
        assert np.quantile(np.abs(met - points[:, 2]), 0.9) < 0.001


def test_the_floor_of_a_cup_is_not_relied_on():
    cup = trimesh.creation.revolve([(0, 0), (20, 0), (20, 40), (17, 40), (17, 3), (0, 3)])
    square = 0.02 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    pose = RestingPose(np.eye(4), 1, 0, square, 0.04)
    points, _ = top_surface(Mesh(cup.vertices / 1000, cup.faces), pose)
    assert points[:, 2] == pytest.approx(0.04)
