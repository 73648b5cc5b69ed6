from pathlib import Path

import numpy as np
import pinocchio
import pytest

from cell_core.config import Pose, load_config
from cell_core.moves import TABLE
from cell_core.poses import planar
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import ARM_JOINTS, FINGER_JOINTS, FINGERS, fixtures, urdf

FIXED = load_config(Path(__file__).parents[3] / "config" / "fixed_camera.yaml")
MOUNT = {"mount": "wrist", "pose": Pose(xyz=(0.0, -0.07, 0.04), rpy=(0.2, -0.1, 1.0))}
WRIST = FIXED.model_copy(update={"camera": FIXED.camera.model_copy(update=MOUNT)})
KINEMATICS = Kinematics(WRIST)
MODEL = pinocchio.buildModelFromXML(urdf(WRIST))
POSTURES = np.random.default_rng(0).uniform(KINEMATICS.lower, KINEMATICS.upper, (100, 6))


def by_pinocchio(link, joints, gap=0.0):
    positions = np.zeros(MODEL.nq)
    for name, value in zip(ARM_JOINTS + FINGER_JOINTS, [*joints, gap / 2, gap / 2], strict=True):
        positions[MODEL.joints[MODEL.getJointId(name)].idx_q] = value
    data = MODEL.createData()
    pinocchio.framesForwardKinematics(MODEL, data, positions)
    return data.oMf[MODEL.getFrameId(link)].homogeneous


@pytest.mark.parametrize(
    ("link", "pose"),
    [
        ("tcp", KINEMATICS.tool_pose),
        ("tool0", KINEMATICS.flange_pose),
        ("camera", KINEMATICS.camera_pose),
    ],
)
def test_poses_agree_with_pinocchio(link, pose):
    for joints in POSTURES[:20]:
        assert pose(joints) == pytest.approx(by_pinocchio(link, joints), abs=1e-9)


def test_a_fixed_camera_ignores_the_joints():
    assert Kinematics(FIXED).camera_pose(POSTURES[0]) == pytest.approx(FIXED.camera.pose.matrix)


def test_the_fingers_open_along_the_tools_x_and_end_at_its_origin():
    tool = np.linalg.inv(by_pinocchio("tcp", POSTURES[0]))
    roots = [(tool @ by_pinocchio(link, POSTURES[0], gap=0.04))[:3, 3] for link in FINGERS]
    length = WRIST.tool.finger[2]
    assert np.array(roots) == pytest.approx(np.array([[0.02, 0, -length], [-0.02, 0, -length]]))


def test_solutions_are_exact_within_limits_and_nearest_first():
    for joints in POSTURES:
        pose = by_pinocchio("tcp", joints)
        found = np.array(KINEMATICS.solutions(pose, joints))
        assert found[0] == pytest.approx(joints, abs=1e-5)
        assert np.abs(KINEMATICS.tool_pose(found) - pose).max() < 1e-6
        assert ((found >= KINEMATICS.lower) & (found <= KINEMATICS.upper)).all()
        assert (np.diff(np.linalg.norm(found - joints, axis=1)) >= 0).all()


@pytest.mark.parametrize("x", [1.3, np.nan])
def test_a_pose_out_of_reach_has_no_solution(x):
    assert KINEMATICS.solutions(planar(x, 0, 0.2, 0), POSTURES[0]) == []


def test_travel_time_follows_the_limits():
    rest = np.zeros(6)
    assert KINEMATICS.travel_time(rest, rest) == 0
    assert KINEMATICS.travel_time(rest, rest + 1.25) == pytest.approx(1.0 + 0.05)
    assert KINEMATICS.travel_time(rest, rest - 6.28) == pytest.approx(2.0 + 0.628 + 0.05)


def test_fixtures_have_their_tops_where_parts_rest():
    tops = {block.name: block.pose[2, 3] + block.size[2] / 2 for block in fixtures(FIXED)}
    assert set(tops) == {TABLE, *FIXED.targets, *FIXED.obstacles}
    assert tops[TABLE] == pytest.approx(FIXED.table.height)
    assert tops["a"] == pytest.approx(FIXED.seat("a")[2, 3])
