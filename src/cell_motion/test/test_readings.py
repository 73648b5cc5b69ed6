import numpy as np
import pytest

from cell_core.config.arm import UR
from cell_core.errors import Failure
from cell_geometry.robot import FINGER_JOINTS
from cell_motion.readings import Readings

SHUFFLE = [1, 2, 0, 3, 5, 4]


def test_joints_are_read_by_name_and_other_devices_change_nothing():
    readings = Readings(UR.joints)
    names = [FINGER_JOINTS[0], *(UR.joints[index] for index in SHUFFLE)]
    readings.add(1.0, names, [0.02, *SHUFFLE], [0.0, *np.negative(SHUFFLE)])
    readings.add(2.0, FINGER_JOINTS, [0.01, 0.01], [])
    readings.add(3.0, UR.joints[:5], [9.0] * 5, [])
    readings.add(4.0, UR.joints, [], [])
    arm = readings.arm()
    assert (arm.stamp, list(arm.positions)) == (1.0, [0, 1, 2, 3, 4, 5])
    assert list(arm.velocities) == [0, -1, -2, -3, -4, -5]
    assert readings.fingers() == (2.0, 0.02)


def test_missing_velocities_come_from_the_positions():
    readings = Readings(UR.joints)
    for stamp, position in ((1.0, 0.0), (1.1, 0.2), (1.1, 0.2)):
        readings.add(stamp, UR.joints, [position] * 6, [])
    assert readings.arm().velocities == pytest.approx([2.0] * 6)


@pytest.mark.parametrize("read", [Readings.arm, Readings.fingers])
def test_nothing_is_made_up_before_the_first_message(read):
    with pytest.raises(Failure, match="driver"):
        read(Readings(UR.joints))
