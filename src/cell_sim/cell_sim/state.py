"""What a simulator knows of one moment. Only its renderers and the judges read it."""

from dataclasses import dataclass
from typing import NamedTuple

from cell_core.arrays import Floats
from cell_sim.scenes import Scene


class PartTruth(NamedTuple):
    name: str
    resting_pose: int
    """In which it was laid out."""
    world_from_mesh: Floats


@dataclass(frozen=True)
class Collision:
    """The arm or the gripper's body met anything, or a finger met a fixture."""

    time: float
    link: str
    other: str


@dataclass(frozen=True, eq=False)
class State:
    """All that is needed to draw one moment."""

    time: float
    scene: Scene
    joints: Floats
    gap: float
    poses: tuple[Floats | None, ...]
    """Of the meshes of the scene's parts and then its distractors; None once out of the cell."""
