from xml.etree import ElementTree

import coal
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from cell_core.camera import View
from cell_core.moves import TABLE, Block, Move
from cell_core.poses import from_rpy, invert, planar, transform
from cell_geometry.robot import numbers, origin_of, urdf
from cell_motion.boxes import CORNERS, separation
from cell_motion.scene import CLEARANCE, STEP, Collision, Layout, Scene


@pytest.fixture
def posture(layout, down):
    home = np.array(layout.config.arm.home)
    return lambda *place: np.array(layout.kinematics.solutions(down(*place), home)[:1])


def cube(name, x, y, z, side=0.03):
    return Block(name, planar(x, y, z, 0), np.full(3, side))


@pytest.mark.parametrize("upright", [False, True])
def test_separation_agrees_with_coal(upright):
    rng = np.random.default_rng(0)
    count = 400
    poses = np.tile(np.eye(4), (2, count, 1, 1))
    turns = rng.normal(size=(2 * count, 3)) * ([0, 0, 2] if upright else 2)
    poses[..., :3, :3] = Rotation.from_rotvec(turns).as_matrix().reshape(2, count, 3, 3)
    poses[..., :3, 3] = rng.uniform(-0.08, 0.08, (2, count, 3))
    halves = rng.uniform(0.001, 0.08, (2, count, 3))
    gaps = separation(poses[0], halves[0], poses[1], halves[1])
    for index, gap in enumerate(gaps):
        shapes = []
        for pose, half in zip(poses[:, index], halves[:, index], strict=True):
            shapes += [coal.Box(*2 * half), coal.Transform3s(pose[:3, :3], pose[:3, 3])]
        distance = coal.distance(*shapes, coal.DistanceRequest(), coal.DistanceResult())
        assert (gap < 0) == (distance < 0)
        assert gap <= distance + 1e-5
    assert 0.2 < (gaps < 0).mean() < 0.8


def test_the_boxes_contain_the_arms_meshes(layout):
    checked = 0
    for link in ElementTree.fromstring(urdf(layout.config)).findall("link[@name]"):
        name = link.attrib["name"]
        for collision in link.findall("collision"):
            for mesh in collision.iter("mesh"):
                origin = from_rpy(*(numbers(collision, "origin", key) for key in ("xyz", "rpy")))
                vertices = trimesh.load(mesh.attrib["filename"], force="mesh").vertices
                points = transform(layout.kinematics.at_zero[name] @ origin, vertices)
                excess = [
                    (np.abs(transform(invert(piece.pose), points)) - piece.size / 2).max(axis=1)
                    for piece in layout.body.pieces(0.0, None)
                    if piece.name == name
                ]
                assert np.min(excess, axis=0).max() < 0.003, name
                checked += 1
    assert checked == 6


def test_the_arm_at_home_hides_none_of_the_pick_region(layout):
    config, region = layout.config, layout.config.pick_region
    view = View(config.camera.nominal, config.camera.pose.matrix)
    moved = [np.eye(4), *layout.kinematics.displacements(np.array(config.arm.home))]
    for piece in layout.body.pieces(config.tool.stroke, None):
        corners = transform(moved[piece.carrier] @ piece.pose, CORNERS * piece.size / 2)
        shadow = view.on_plane(view.project(corners), config.table.height)
        assert shadow[:, 1].min() > region.y[1] + 0.03 or shadow[:, 0].max() < region.x[0] - 0.03


def test_the_tool_pointing_down_meets_no_other_link(layout, posture):
    places = np.random.default_rng(1).uniform(
        (0.27, -0.35, 0.02, -3), (0.63, 0.27, 0.3, 3), (200, 4)
    )
    postures = np.concatenate([posture(*place) for place in places])
    assert Scene(layout, Move(postures[0], gap=0.085)).collision(postures, CLEARANCE) is None


@pytest.mark.parametrize("model", ["ur3e", "ur5e"])
def test_a_urs_last_link_never_reaches_its_first_wrist(layout, model):
    arm = layout.config.arm.model_copy(update={"model": model})
    layout = Layout(layout.config.model_copy(update={"arm": arm}))
    kinematics, robot = layout.kinematics, ElementTree.fromstring(urdf(layout.config))

    def solid(name):
        collision = robot.find(f"link[@name='{name}']/collision")
        mesh = trimesh.load(collision.find("geometry/mesh").attrib["filename"], force="mesh")
        mesh.apply_transform(kinematics.at_zero[name] @ origin_of(collision))
        shape = coal.BVHModelOBBRSS()
        shape.beginModel(len(mesh.faces), len(mesh.vertices))
        shape.addVertices(np.array(mesh.vertices))
        shape.addTriangles(np.array(mesh.faces))
        shape.endModel()
        return shape

    first, last = solid("wrist_1_link"), solid("wrist_3_link")
    scene = Scene(layout, Move(np.array(arm.home)))
    for wrist in np.random.default_rng(2).uniform(-np.pi, np.pi, (300, 2)):
        posture = np.array([*arm.home[:4], *wrist])
        moved = kinematics.displacements(posture)
        shapes = [
            each
            for shape, pose in ((first, moved[3]), (last, moved[5]))
            for each in (shape, coal.Transform3s(pose[:3, :3], pose[:3, 3]))
        ]
        assert not coal.collide(*shapes, coal.CollisionRequest(), coal.CollisionResult())
        assert scene.collision(posture[None], 0.0) != Collision("wrist_3_link", "wrist_1_link")


def test_a_folded_arm_hits_itself(layout):
    folded = np.array([[0, -1.57, 3.0, 0, 1.57, 0]])
    assert Scene(layout, Move(folded[0])).collision(folded, 0.0).other.endswith(("link", "inertia"))


def test_the_fingers_stand_at_the_gap(layout, posture):
    around = posture(0.45, -0.1, 0.0015)
    part = cube("part", 0.45, -0.1, 0.015)
    scenes = [Scene(layout, Move(around[0], gap=gap, seen=(part,))) for gap in (0.031, 0.029)]
    assert scenes[0].collision_on_straight(around) is None
    assert scenes[1].collision_on_straight(around).other == "part"


def test_contacts_hold_only_for_fingers_and_held_part_on_a_straight(layout, posture):
    low = posture(0.45, -0.1, 0.002)
    held = cube("part", 0, 0, -0.0129)
    scene = Scene(layout, Move(low[0], gap=0.03, held=held, contacts=(TABLE,)))
    assert scene.collision_on_straight(low) is None
    assert scene.collision(low, 0.0).other == TABLE
    assert scene.collision_on_straight(posture(0.45, -0.1, -0.002)).other == TABLE

    tall = cube("tall", 0.45, -0.1, 0.045, side=0.09)
    scene = Scene(layout, Move(low[0], seen=(tall,), contacts=("tall",)))
    assert scene.collision_on_straight(low).piece == "gripper_body"


def test_checked_postures_are_a_step_apart(layout, posture):
    start, end = posture(0.3, -0.3, 0.1, -3.0)[0], posture(0.6, 0.3, 0.2, 0.0)[0]
    postures = Scene(layout, Move(end)).along(start, end)
    assert postures[[0, -1]] == pytest.approx(np.array([start, end]))
    corners = layout.kinematics.tool_pose(postures) @ [0.055, 0.025, -0.075, 1]
    assert np.linalg.norm(np.diff(corners, axis=0), axis=1).max() < 1.02 * STEP
