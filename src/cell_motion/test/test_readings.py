import numpy as np
import pytest

from cell_core.config.arm import UR
from cell_geometry.robot import FINGER_JOINTS
from cell_motion.readings import Readings

SHUFFLE = [1, 2, 0, 3, 5, 4]


def test_joints_are_read_by_name_and_other_devices_change_nothing():
    arm, finger = Readings(UR.joints), Readings(FINGER_JOINTS[:1])
    names = [FINGER_JOINTS[0], *(UR.joints[index] for index in SHUFFLE)]
    for readings in (arm, finger):
        readings.add(1.0, names, [0.02, *SHUFFLE], [0.0, *np.negative(SHUFFLE)])
        readings.add(2.0, FINGER_JOINTS, [0.01, 0.01], [])
        readings.add(3.0, UR.joints[:5], [9.0] * 5, [])
        readings.add(4.0, UR.joints, [], [])
    assert (arm.latest.stamp, list(arm.latest.positions)) == (1.0, [0, 1, 2, 3, 4, 5])
    assert list(arm.latest.velocities) == [0, -1, -2, -3, -4, -5]
    assert (finger.latest.stamp, list(finger.latest.positions)) == (2.0, [0.01])


def test_missing_velocities_come_from_the_positions():
    readings = Readings(UR.joints)
    for stamp, position in ((1.0, 0.0), (1.1, 0.2), (1.1, 0.2)):
        readings.add(stamp, UR.joints, [position] * 6, [])
    assert readings.latest.velocities == pytest.approx([2.0] * 6)
