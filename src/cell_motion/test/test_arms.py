"""Routes, timing and the gate on arms other than the default one."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh

from cell_core.camera import View
from cell_core.config import ArmConfig, Obstacle, Pose, load_config
from cell_core.errors import Code, Failure
from cell_core.moves import TABLE, Block, JointSample, Move, Trajectory
from cell_core.poses import from_rpy, invert, planar, transform
from cell_geometry.robot import origin_of, urdf
from cell_motion import gate
from cell_motion.boxes import CORNERS
from cell_motion.planner import BuiltInPlanner, find_obstruction
from cell_motion.route import Route, find_route, goal_posture, standing
from cell_motion.scene import CLEARANCE, Layout, Scene
from cell_motion.timing import timings

FR3 = load_config(Path(__file__).parents[3] / "config" / "fr3.yaml")
HOME = np.array(FR3.arm.home)
UNLIMITED = ArmConfig(
    model="fr3", home=FR3.arm.home, max_speed=9, max_acceleration=30, max_jerk=9e3
)
DATASHEET_SPEEDS = np.array([2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26])


@pytest.fixture(scope="module")
def fr3():
    return Layout(FR3.model_copy(update={"arm": UNLIMITED}))


def straight(start, end):
    return next(timings(UNLIMITED, Route(standing(start), standing(end)), []))


def passes(scene, move, trajectory):
    start = trajectory.positions[0]
    try:
        gate.check(scene, move, trajectory, JointSample(0, start, 0 * start))
    except Failure:
        return False
    return True


@pytest.mark.parametrize("model", ["ur3e", "fr3"])
def test_every_link_has_boxes_that_contain_it(config, model):
    arm = ArmConfig(model=model, home=HOME.tolist() if model == "fr3" else config.arm.home)
    layout = Layout(config.model_copy(update={"arm": arm}))
    robot = ElementTree.fromstring(urdf(layout.config))
    for name in layout.kinematics.links:
        collision = robot.find(f"link[@name='{name}']/collision/geometry/mesh/../..")
        mesh = trimesh.load_mesh(collision.find("geometry/mesh").attrib["filename"])
        points = np.vstack([mesh.vertices, mesh.triangles_center])
        points = transform(layout.kinematics.at_zero[name] @ origin_of(collision), points)
        excess = [
            (np.abs(transform(invert(piece.pose), points)) - piece.size / 2).max(axis=1)
            for piece in layout.body.pieces(0.0, None)
            if piece.name == name
        ]
        assert np.min(excess, axis=0).max() < 1e-6, name


def test_the_gripper_collides_where_it_is_mounted(config):
    tool = config.tool.model_copy(update={"mount": Pose(xyz=(0.0, 0.0, 0.149))})
    home = np.array([config.arm.home])
    scene = Scene(Layout(config.model_copy(update={"tool": tool})), Move(home[0]))
    assert "finger" in scene.collision(home, CLEARANCE).piece
    assert Scene(Layout(config), Move(home[0])).collision(home, CLEARANCE) is None


def test_the_fr3_can_hit_its_own_base():
    folded = np.array([[0, 0.3, 0, -3.0, 0, 1.6, 0]])
    tableless = Layout(
        FR3.model_copy(update={"table": FR3.table.model_copy(update={"height": -1})})
    )
    assert Scene(tableless, Move(folded[0])).collision(folded, 0.0).other.startswith("fr3_link")


def test_the_fr3_at_home_hides_none_of_the_pick_region(fr3):
    view, region = View(FR3.camera.nominal, FR3.camera.pose.matrix), FR3.pick_region
    moved = [np.eye(4), *fr3.kinematics.displacements(HOME)]
    for piece in fr3.body.pieces(FR3.tool.stroke, None):
        corners = transform(moved[piece.carrier] @ piece.pose, CORNERS * piece.size / 2)
        shadow = view.on_plane(view.project(corners), FR3.table.height)
        assert shadow[:, 1].min() > region.y[1] or shadow[:, 0].max() < region.x[0], piece.name


@pytest.mark.parametrize("seed", range(8))
def test_a_transfer_passes_the_gate_with_a_tilted_tool(fr3, down, seed):
    rng = np.random.default_rng(seed)
    x, y, yaw, place_yaw = rng.uniform((0.35, -0.33, -2, -2), (0.63, 0.05, 1.5, 1.5))
    tilt = from_rpy((0, 0, 0), (*rng.uniform(-0.1, 0.1, 2), 0))
    start = goal_posture(fr3, down(x, y, 0.02, yaw) @ tilt, HOME)
    held = Block("part", planar(0, 0, -0.013, 0), np.full(3, 0.03))
    move = Move(down(0.44, 0.15, 0.007, place_yaw), 0.1, 0.1, 0.03, (), held, (TABLE, "a"))
    scene = Scene(fr3, move)
    route = find_route(scene, move, start, goal_posture(fr3, move.goal, start))
    assert passes(scene, move, next(timings(UNLIMITED, route, [])))


def test_the_models_own_limits_bind_and_the_line_stays_straight(fr3):
    start = np.array([-1.9, 0.2, 0, -2, 0, 2.2, -2.3])
    shift = np.array([3.0, 0.1, 0, 0.2, 0, 0, 4.6])
    trajectory = straight(start, start + shift)
    gate.check_limits(fr3, trajectory)
    assert 0.95 < (np.abs(trajectory.velocities) / DATASHEET_SPEEDS).max() < 1
    assert 9.5 < np.abs(trajectory.accelerations).max() < 10
    shares = (trajectory.positions[:, :1] - start[0]) / shift[0]
    assert trajectory.positions == pytest.approx(start + shares * shift, abs=1e-9)

    hurried = Trajectory(
        trajectory.times / 1.1,
        trajectory.positions,
        trajectory.velocities * 1.1,
        trajectory.accelerations * 1.1**2,
    )
    with pytest.raises(Failure, match=r"fr3_joint1 .* speed limit of 2\.62"):
        gate.check_limits(fr3, hurried)


def test_the_fr3_slows_down_towards_a_limit_and_not_away_from_it(fr3):
    far, close = HOME.copy(), HOME.copy()
    far[3], close[3] = -1.0, -2.95
    towards, away = straight(far, close), straight(close, far)
    assert towards.times[-1] > 1.1 * away.times[-1]
    for trajectory in (towards, away):
        gate.check_limits(fr3, trajectory)
    backwards = Trajectory(
        away.times, away.positions[::-1], -away.velocities[::-1], away.accelerations[::-1]
    )
    with pytest.raises(Failure, match=r"fr3_joint4 .* speed limit"):
        gate.check_limits(fr3, backwards)


def test_the_fr3_finds_a_way_round_a_wall(down):
    wall = Obstacle(xyz=(0.6, -0.02, 0.2), size=(0.25, 0.002, 0.4))
    layout = Layout(FR3.model_copy(update={"obstacles": {"wall": wall}}))
    goal = goal_posture(layout, down(0.5, -0.25, 0.1), HOME)
    scene = Scene(layout, Move(goal))
    assert find_obstruction(scene, [HOME, goal])
    path = BuiltInPlanner(deadline=60).plan(scene, HOME, goal, lambda: None)
    route = Route(standing(HOME), standing(goal))
    assert any(passes(scene, Move(goal), way) for way in timings(FR3.arm, route, path[1:-1]))


def test_a_goal_for_another_arm_is_a_bad_request(fr3):
    with pytest.raises(Failure, match="7 joints") as caught:
        goal_posture(fr3, HOME[:6], HOME)
    assert caught.value.code is Code.BAD_REQUEST
