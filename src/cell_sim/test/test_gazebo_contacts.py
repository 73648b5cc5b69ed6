import numpy as np
import pytest

from cell_core.config import ToolConfig
from cell_geometry.robot import GRIPPER_BODY
from cell_sim.gazebo.contacts import Touch, force_on_hand


@pytest.mark.parametrize("sign", [1, -1])
def test_a_contact_pushes_into_the_box_that_it_is_on(sign):
    """On the bracket's inner side, so away from the body's middle, whichever shape came first."""
    tool = ToolConfig(bracket={"xyz": (0, 0.06, 0.03), "size": (0.02, 0.02, 0.02)})
    point = (0, 0.05, -0.135, 0, sign, 0, 0, 5 * sign, 0)
    touch = Touch(GRIPPER_BODY, "post", True, [point])
    assert force_on_hand([touch], tool, np.eye(4), 0.02) == pytest.approx([0, 5, 0])
