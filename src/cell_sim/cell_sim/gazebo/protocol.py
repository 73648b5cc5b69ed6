"""What the cell and its Gazebo server say to each other. Both Pythons import this."""

from collections.abc import Sequence
from typing import NamedTuple

ROBOT = "robot"
COLOUR, DEPTH, CONTACTS = "/colour", "/depth", "/contacts"


def trigger_of(camera: str) -> str:
    return f"{camera}/trigger"


class Start(NamedTuple):
    """Answered by a `Reading`, once the cameras work."""

    world_file: str
    joints: dict[str, float]
    """The robot's, with their first positions. All lists of joints are in this order."""
    objects: list[str]


class Step(NamedTuple):
    """Answered by a `Reading`."""

    velocities: list[float]
    efforts: dict[str, float]
    """New limits for the motors of these joints."""
    positions: dict[str, float]
    """Joints to put elsewhere before the step."""


class Locate(NamedTuple):
    """Answered by x, y, z and a quaternion xyzw for each object."""


class Shoot(NamedTuple):
    """Answered by the pixels of each camera, row by row."""

    cameras: tuple[str, ...]


class Contact(NamedTuple):
    """Shapes are named model::link::collision."""

    shape: str
    other: str
    points: Sequence[tuple[float, ...]]
    """Each a position, a normal and a force in the world. Gazebo gives normal and force for either
    of the two shapes, and does not say which."""


class Reading(NamedTuple):
    positions: list[float]
    velocities: list[float]
    contacts: list[Contact]
    """The robot's, in the step before."""


Request = Start | Step | Locate | Shoot
