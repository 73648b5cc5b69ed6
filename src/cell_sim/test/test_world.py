import gc
import sys
from contextlib import closing

import numpy as np
import pytest
import trimesh

from cell_core.config import Obstacle
from cell_core.errors import UserError
from cell_core.parts import POINTING_DOWN, Mesh
from cell_core.poses import from_quaternion, from_rpy, planar
from cell_core.protocols import Progress
from cell_core.slots import slots_of
from cell_sim.bodies import mass_properties
from cell_sim.bullet import placement
from cell_sim.gripper_controller import Grip
from cell_sim.scenes import make_scene
from cell_sim.truth import read_truth, write_truth
from cell_sim.world import World

UP = planar(0, 0, 0.08, 0)


def grasp_of(part):
    return part.resting_poses[0].grasps[0]


def lift(rig, name):
    rest, grasp = rig.lay_out(name), grasp_of(rig.parts[name])
    rig.descend(rest @ grasp.rest_from_tool)
    gap = rig.grip(0)
    rig.go(UP @ rest @ grasp.rest_from_tool)
    return rest, gap


@pytest.mark.parametrize("name", ["block", "bar", "shim", "wheel"])
def test_a_part_is_carried_through_a_half_turn_and_set_down(rig, name):
    grasp = grasp_of(rig.parts[name])
    _, gap = lift(rig, name)
    assert gap == pytest.approx(grasp.width, abs=0.0001)
    seat = slots_of(rig.config)["a"].frame @ planar(0, 0, 0, 3.5)
    rig.go(UP @ seat @ grasp.rest_from_tool)
    rig.descend(planar(0, 0, 0.0005, 0) @ seat @ grasp.rest_from_tool)
    rig.grip(grasp.opening)
    rig.go(UP @ seat @ grasp.rest_from_tool)
    rig.world.advance(1)
    assert max(rig.error(seat)) < 0.3
    assert rig.world.at_rest
    assert rig.world.collisions == []


def test_a_held_part_stays_put_until_the_fingers_open(rig):
    rest, _ = lift(rig, "block")
    rig.world.advance(20)
    assert rig.error(UP @ rest)[0] < 0.1
    rig.grip(0.06)
    assert rig.world.truth()[0].world_from_mesh[2, 3] == pytest.approx(0.01, abs=0.0001)


def test_too_little_force_does_not_lift(rig, parts):
    rest = rig.lay_out("block")
    tool = rest @ grasp_of(parts["block"]).rest_from_tool
    rig.descend(tool)
    rig.world.grip(Grip(0, 0.3))  # the block weighs 0.95 N
    rig.world.advance(1.5)
    rig.go(UP @ tool)
    assert rig.world.truth()[0].world_from_mesh[2, 3] < 0.02


def test_the_fingers_centre_a_part(rig, parts):
    rest = rig.lay_out("block") @ planar(0, 0.002, 0, 0)
    rig.descend(rest @ grasp_of(parts["block"]).rest_from_tool)
    assert rig.grip(0) == pytest.approx(0.03, abs=0.0001)
    assert max(rig.error(rest)) < 0.3


def test_the_fingers_close_when_the_part_is_taken_away(rig):
    lift(rig, "block")
    rig.world.remove_part(0)
    rig.world.advance(0.5)
    assert rig.world.gap == pytest.approx(0, abs=1e-5)
    assert np.isnan(rig.world.truth()[0].world_from_mesh).all()


@pytest.mark.parametrize("name", ["block", "wheel"])
def test_a_moved_part_comes_to_rest_and_does_not_creep(rig, name):
    rest, shift = rig.lay_out(name), planar(0.05, 0, 0, 0)
    rig.world.move_part(0, planar(0.05, 0, 0.0003, 0) @ rig.world.truth()[0].world_from_mesh)
    rig.world.advance(1)
    settled = rig.world.truth()[0].world_from_mesh
    rig.go(planar(0.4, 0.2, 0.3, 2) @ POINTING_DOWN)
    assert rig.error(shift @ rest)[0] < 0.2
    assert (rig.world.truth()[0].world_from_mesh == settled).all()


@pytest.mark.parametrize(("creep", "rests"), [(0, True), (1e-5, False)])
def test_a_part_that_only_chatters_comes_to_rest(rig, creep, rests):
    rig.lay_out("block")
    item, client = rig.world._objects[0], rig.world._client
    item.put(item.pose, resting=False)
    start = from_quaternion(*client.getBasePositionAndOrientation(item.body))
    seen = []
    for step in range(75):
        rocked = start @ from_rpy((creep * step, 0, 0), (0.003 * (-1) ** step, 0, 0))
        client.resetBasePositionAndOrientation(item.body, *placement(rocked))
        item.watch(0.02)
        seen.append(item.still)
    assert not any(seen[:40])
    assert any(seen) == rests


def test_a_part_that_falls_off_the_table_leaves_the_cell(rig, tmp_path):
    rig.lay_out("block", "bar")
    rig.world.move_part(0, planar(2, 0, 0, 0))
    rig.world.advance(2)
    write_truth(rig.world, tmp_path / "truth.json")
    truth = read_truth(tmp_path / "truth.json")
    assert truth.at_rest
    assert np.isnan(truth.parts[0].world_from_mesh).all()
    assert (truth.parts[1].world_from_mesh == rig.world.truth()[1].world_from_mesh).all()


def test_driving_into_the_table_is_counted_and_stops_the_arm(rig):
    rig.go(planar(0.45, -0.1, 0.05, 0) @ POINTING_DOWN)
    rig.go(planar(0.45, -0.1, -0.2, 0) @ POINTING_DOWN)
    assert {collision.other for collision in rig.world.collisions} == {"table"}
    assert rig.drivers.controller.progress() is Progress.FAILED
    tool = rig.world.kinematics.tool_pose(rig.world.joint_sample().positions)
    assert -0.003 < tool[2, 3] < 0.005
    rig.go(UP @ tool)
    assert rig.drivers.controller.progress() is Progress.SUCCEEDED


def test_a_link_that_meets_an_obstacle_is_counted(rig):
    beam = Obstacle(xyz=(0.25, -0.15, 0.5), size=(0.3, 0.02, 0.3))
    rig.world.config = rig.config.model_copy(update={"obstacles": {"beam": beam}})
    rig.lay_out()
    assert rig.world.collisions == []
    rig.go(planar(0.3, -0.3, 0.2, 0) @ POINTING_DOWN)
    assert {collision.other for collision in rig.world.collisions} == {"beam"}
    assert rig.drivers.controller.progress() is Progress.FAILED


def test_a_run_repeats_exactly(rig, config, parts):
    with closing(type(rig)(config, parts)) as twin:
        for each in (rig, twin):
            lift(each, "bar")
        assert (rig.world.truth()[0].world_from_mesh == twin.world.truth()[0].world_from_mesh).all()


def test_loading_and_drawing_scenes_leaks_no_objects(rig, config, parts):
    blocks = []
    for seed in (1_000_000, 1_000_001) * 2:
        rig.world.load(make_scene(config, list(parts.values()), seed))
        rig.drivers.camera.capture(0)
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    assert blocks[3] - blocks[1] < 2000


def test_a_scene_with_other_parts_is_refused(config, parts):
    world = World(config, {"bar": parts["bar"]})
    with pytest.raises(UserError, match="unknown parts: block"):
        world.load(make_scene(config, [parts["block"]], 1_000_000))
    world.close()


def test_mass_properties_match_trimesh():
    pose = from_rpy((0.01, 0.02, -0.03), (0.3, 0.5, 0.7))
    solid = trimesh.creation.box((0.06, 0.03, 0.02), pose)
    mass, moments, frame = mass_properties(Mesh(solid.vertices, solid.faces), 1.0)
    assert mass == pytest.approx(solid.volume)
    assert frame[:3, 3] == pytest.approx(solid.center_mass)
    inertia = frame[:3, :3] @ np.diag(moments) @ frame[:3, :3].T
    assert inertia == pytest.approx(solid.moment_inertia, abs=1e-15)
