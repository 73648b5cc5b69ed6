"""One arm's reaches, as demonstrations for another."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from cell.retargeting.curve import subdivided
from cell.retargeting.mapper import Mapped, Mapper
from cell.retargeting.reaches import reaches
from cell.retargeting.task import Task, Unmappable
from cell_core.arrays import Floats
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.imitation.marwil import Demonstration
from cell_learn.imitation.reach import ArmReach
from cell_learn.imitation.rules import GOALS, MAX_ACTION
from cell_motion.scene import Layout


def demonstrations(source: Layout, target: Layout, seed: int) -> Iterator[Demonstration | None]:
    """Without end. None stands for a reach that cannot be mapped."""
    mapper = Mapper(source.kinematics, target)
    for times, joints in reaches(source, seed, GOALS):
        shown = None
        with suppress(Unmappable):
            shown = as_steps(mapper.map(Task(source.kinematics, times, joints)), times, target)
        yield shown


def as_steps(mapped: Mapped, times: Floats, target: Layout) -> Demonstration:
    """A step for each of the source's, or several where one would be too long.

    The goal is where it ends.
    """
    while (strides := np.abs(np.diff(mapped.path(times), axis=0)).max(axis=1)).max() > MAX_ACTION:
        times = subdivided(times, np.maximum(np.ceil(strides / MAX_ACTION), 1))
    joints = mapped.path(times)
    tools = target.kinematics.tool_pose(joints)[:, :3, 3]
    goals = np.broadcast_to(tools[-1], tools[1:].shape)
    return Demonstration(
        {"observation": joints[:-1], ACHIEVED: tools[:-1], DESIRED: goals},
        np.diff(joints, axis=0) / MAX_ACTION,
        ArmReach().rewards(tools[1:], goals, {"failed": False}),
    )
