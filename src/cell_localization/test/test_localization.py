import numpy as np
import pytest

from cell_core.camera import Intrinsics, View
from cell_core.config.arm import UR
from cell_core.errors import Code, Failure
from cell_core.poses import from_rpy, planar
from cell_localization.depth import point_from_depth
from cell_ros.joint_history import JointHistory
from cell_ros.static_frames import StaticFrames

VIEW = View(Intrinsics(640, 480, 500, 500, 320, 240), from_rpy((0, 0, 1), (np.pi, 0, 0)))


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_a_washer_is_located_from_its_valid_pixels(hole):
    depth = np.full((480, 640), 0.75)
    depth[238:243, 418:423] = hole
    pixel = np.array([420.0, 240.0])
    assert point_from_depth(VIEW, depth, pixel, 3) == pytest.approx([0.15, 0, 0.25])
    with pytest.raises(Failure) as caught:
        point_from_depth(VIEW, depth, pixel, 2)
    assert caught.value.code == Code.NO_DEPTH


def test_joints_are_read_by_name_at_the_stamp():
    history = JointHistory(UR.joints)
    history.add(1.00, UR.joints, [0, 1, 2, 3, 4, 5])
    history.add(1.01, ["finger"], [9])
    history.add(1.04, ["finger", *reversed(UR.joints)], [9, 9, 8, 7, 6, 5, 4])
    assert history.at(1.01) == pytest.approx([1, 2, 3, 4, 5, 6])


@pytest.mark.parametrize("stamp", [0.5, 1.5, 2.5])
def test_a_stamp_outside_the_joint_states_is_refused(stamp):
    history = JointHistory(UR.joints)
    for time in (1.0, 2.0):
        history.add(time, UR.joints, [0] * 6)
    with pytest.raises(Failure, match="No joint state"):
        history.at(stamp)


def test_the_root_of_the_drivers_frames_is_found():
    frames = StaticFrames()
    frames.add("colour", "optical", planar(1, 0, 0, 0))
    frames.add("link", "colour", planar(0, 0, 0, np.pi / 2))
    root, pose = frames.root_of("optical")
    assert root == "link"
    assert pose[:3, 3] == pytest.approx([0, 1, 0])
