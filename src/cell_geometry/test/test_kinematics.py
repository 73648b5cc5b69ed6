from pathlib import Path

import numpy as np
import pinocchio
import pytest
from scipy.linalg import null_space

from cell_core.config import ArmConfig, Pose, load_config
from cell_core.moves import TABLE
from cell_core.parts import POINTING_DOWN
from cell_core.poses import from_rpy, planar
from cell_core.slots import slots_of
from cell_geometry.fixtures import fixtures
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import FINGER_JOINTS, FINGERS, urdf

CONFIGS = Path(__file__).parents[3] / "config"
FIXED, FR3 = (load_config(CONFIGS / name) for name in ("fixed_camera.yaml", "fr3.yaml"))
ON_WRIST = {"mount": "wrist", "pose": Pose(xyz=(0.0, -0.07, 0.04), rpy=(0.2, -0.1, 1.0))}
MOUNT = Pose(xyz=(0.01, -0.02, 0.03), rpy=(0.1, -0.2, 0.7))


class Robot:
    """With a camera on the wrist, and the gripper mounted askew."""

    def __init__(self, model):
        cell = FR3 if model == "fr3" else FIXED
        self.config = cell.model_copy(
            update={
                "arm": ArmConfig(model=model, home=cell.arm.home),
                "camera": cell.camera.model_copy(update=ON_WRIST),
                "tool": cell.tool.model_copy(update={"mount": MOUNT}),
            }
        )
        self.kinematics = Kinematics(self.config)
        self.model = pinocchio.buildModelFromXML(urdf(self.config))
        bounds = self.kinematics.lower, self.kinematics.upper
        self.postures = np.random.default_rng(0).uniform(*bounds, (100, len(cell.arm.home)))

    def by_pinocchio(self, link, joints, gap=0.0):
        model, names = self.model, self.config.arm.joints + FINGER_JOINTS
        positions, data = np.zeros(model.nq), model.createData()
        for name, value in zip(names, [*joints, gap / 2, gap / 2], strict=True):
            positions[model.joints[model.getJointId(name)].idx_q] = value
        pinocchio.framesForwardKinematics(model, data, positions)
        return data.oMf[model.getFrameId(link)].homogeneous


@pytest.fixture(scope="module", params=["ur3e", "ur5e", "fr3"])
def robot(request):
    return Robot(request.param)


def test_poses_agree_with_pinocchio(robot):
    kinematics = robot.kinematics
    for link, pose in (
        ("tcp", kinematics.tool_pose),
        (robot.config.arm.family.flange, kinematics.flange_pose),
        ("camera", kinematics.camera_pose),
    ):
        for joints in robot.postures[:20]:
            assert pose(joints) == pytest.approx(robot.by_pinocchio(link, joints), abs=1e-9)


def test_the_mount_moves_the_tool_and_not_the_camera(robot):
    kinematics, tool, joints = robot.kinematics, robot.config.tool, robot.postures[0]
    flange, tip = kinematics.flange_pose(joints), planar(0, 0, tool.body[2] + tool.finger[2], 0)
    assert kinematics.tool_pose(joints) == pytest.approx(flange @ MOUNT.matrix @ tip)
    assert kinematics.camera_pose(joints) == pytest.approx(flange @ ON_WRIST["pose"].matrix)


def test_a_fixed_camera_ignores_the_joints():
    assert Kinematics(FIXED).camera_pose(np.ones(6)) == pytest.approx(FIXED.camera.pose.matrix)


def test_the_fingers_open_along_the_tools_x_and_end_at_its_origin(robot):
    joints, length = robot.postures[0], robot.config.tool.finger[2]
    tool = np.linalg.inv(robot.by_pinocchio("tcp", joints))
    roots = [(tool @ robot.by_pinocchio(link, joints, gap=0.04))[:3, 3] for link in FINGERS]
    assert np.array(roots) == pytest.approx(np.array([[0.02, 0, -length], [-0.02, 0, -length]]))


def test_solutions_are_exact_within_limits_and_nearest_first(robot):
    kinematics = robot.kinematics
    for joints in robot.postures:
        pose = robot.by_pinocchio("tcp", joints)
        found = np.array(kinematics.solutions(pose, joints))
        assert found[0] == pytest.approx(joints, abs=1e-5)
        assert np.abs(kinematics.tool_pose(found) - pose).max() < 1e-6
        assert ((found >= kinematics.lower) & (found <= kinematics.upper)).all()
        assert (np.diff(np.linalg.norm(found - joints, axis=1)) >= 0).all()


@pytest.mark.parametrize("x", [1.4, np.nan])
def test_a_pose_out_of_reach_has_no_solution(robot, x):
    assert robot.kinematics.solutions(planar(x, 0, 0.2, 0), robot.postures[0]) == []


def test_a_redundant_arm_swivels_no_more_than_it_must():
    kinematics, home, rng = Kinematics(FR3), np.array(FR3.arm.home), np.random.default_rng(1)
    for _ in range(30):
        point = rng.uniform((0.35, -0.3, 0.05), (0.6, 0.3, 0.3))
        pose = from_rpy(point, rng.uniform(-0.3, 0.3, 3)) @ POINTING_DOWN
        posture = kinematics.solutions(pose, home)[0]
        nudged = [kinematics.tool_pose(posture + side * 1e-6 * np.eye(7)) for side in (1, -1)]
        [self_motion] = null_space(np.subtract(*nudged).reshape(7, -1).T, 1e-6).T
        assert self_motion[[2, 4]] @ posture[[2, 4]] == pytest.approx(0, abs=1e-4)
        assert np.abs(posture[[2, 4]]).max() < 1


@pytest.mark.parametrize(("joint", "singular"), [(1, 0.0), (5, np.pi)])
def test_lines_stay_smooth_where_one_fixed_joint_would_be_singular(joint, singular):
    kinematics, home = Kinematics(FR3), np.array(FR3.arm.home)
    heights = np.linspace(-0.02, 0.28, 101)
    poses = [from_rpy((0.35, 0, z), (0.02, 0, 0)) @ POINTING_DOWN for z in heights]
    postures = np.array(kinematics.follow(poses[1:], kinematics.solutions(poses[0], home)[0]))
    assert postures[:, joint].min() < singular < postures[:, joint].max()
    assert np.abs(np.diff(postures, axis=0)).max() < 0.02
    assert np.abs(postures[:, [2, 4]]).max() < 0.1


@pytest.mark.parametrize("around", [0, np.pi / 2, -np.pi / 2])
def test_the_fixed_joint_may_be_a_hair_from_a_right_angle(around):
    kinematics, posture = Kinematics(FR3), np.array(FR3.arm.home)
    for hair in 10.0 ** np.arange(-16, -2):
        posture[4] = around + hair
        found = kinematics.solutions(kinematics.tool_pose(posture), posture)
        assert found[0] == pytest.approx(posture, abs=1e-5)


@pytest.mark.parametrize("tilt", [0, 1e-4, 0.02])
def test_an_upright_upper_arm_is_not_twisted(tilt):
    kinematics, home = Kinematics(FR3), np.array(FR3.arm.home)
    for pan in np.linspace(-1, 1, 7):
        upright = np.array([pan, 0, 0, -2.4, 0, 2.4, 0.5])
        pose = kinematics.tool_pose(upright) @ from_rpy((0, 0, 0), (tilt, tilt, 0))
        assert kinematics.solutions(pose, home)[0] == pytest.approx(upright, abs=0.1)


def test_a_chosen_posture_keeps_away_from_the_limits():
    kinematics, home = Kinematics(FR3), np.array(FR3.arm.home)
    for short_by, count in ((0.02, 0), (0.08, 1)):
        turned = np.append(home[:-1], kinematics.upper[-1] - short_by)
        found = kinematics.solutions(kinematics.tool_pose(turned), home)
        assert sum(np.allclose(each, turned, atol=1e-4) for each in found) == count


def test_travel_time_follows_the_limits():
    kinematics, rest = Kinematics(FIXED), np.zeros(6)
    assert kinematics.travel_time(rest, rest) == 0
    assert kinematics.travel_time(rest, rest + 1.25) == pytest.approx(1.0 + 0.05)
    assert kinematics.travel_time(rest, rest - 6.28) == pytest.approx(2.0 + 0.628 + 0.05)
    base_only = np.eye(7)[0] * 2.62
    assert Kinematics(FR3).travel_time(np.zeros(7), base_only) == pytest.approx(1 + 0.524 + 0.05)


def test_fixtures_have_their_tops_where_parts_rest():
    tops = {block.name: block.pose[2, 3] + block.size[2] / 2 for block in fixtures(FIXED)}
    assert set(tops) == {TABLE, *FIXED.targets, *FIXED.obstacles}
    assert tops[TABLE] == pytest.approx(FIXED.table.height)
    assert tops["a"] == pytest.approx(slots_of(FIXED)["a"].frame[2, 3])
