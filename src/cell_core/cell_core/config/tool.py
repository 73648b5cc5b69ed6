"""The gripper: its shape, its strength and its driver."""

from typing import Literal

from pydantic import PositiveFloat

from cell_core.config.space import Pose, Size
from cell_core.documents import Section

Driver = Literal["parallel", "robotiq_2f85", "robotiq_2f140", "franka_hand", "digital"]


class Jaws(Section):
    """What a bundle records of a parallel gripper: a box on the flange and two box fingers."""

    stroke: PositiveFloat = 0.085
    body: Size = (0.11, 0.05, 0.09)
    """Along the closing direction, across it, and out of the flange."""
    finger: Size = (0.008, 0.016, 0.075)
    """Thickness, width and length."""
    speed: PositiveFloat = 0.15
    """Of the gap."""
    force: PositiveFloat = 40.0
    friction: PositiveFloat = 0.8
    clearance: PositiveFloat = 0.004
    """Between each open finger and the part."""


class ToolConfig(Jaws):
    driver: Driver = "parallel"
    mount: Pose = Pose(xyz=(0.0, 0.0, 0.0))
    """Of the gripper's body, in the flange's frame."""
    mass: PositiveFloat = 1.0
    """Of all that the flange carries, kg."""
