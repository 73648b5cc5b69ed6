"""Source trajectories: an arm reaching for random points.

The thesis records a trained PPO agent, which commands joint steps and cares only for the tool's
position. A noisy Jacobian controller stands in for it here, so the orientation drifts freely too.
"""

from collections.abc import Iterator

import numpy as np

from cell.retargeting.contacts import Contacts
from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.config.space import Table, Workspace
from cell_core.poses import planar
from cell_geometry.kinematics import LIMIT_MARGIN
from cell_learn.imitation.rules import ARRIVED, MAX_ACTION, MAX_STEPS, START_SPREAD
from cell_motion.scene import Layout

PERIOD = 0.05
MAX_CHANGE = 0.0125
"""From one action to the next, rad. That is 5 rad/s^2."""
NOISE = 0.01
"""The standard deviation of each joint's action, rad."""
GAIN = 0.2
"""The share of the way to the goal that one action aims for."""
DAMPING = 0.01
"""Square metres."""
FAR_AND_WIDE = ((-0.2, -0.8, 0.05), (0.8, 0.8, 0.9))
"""Goals that try a mapping hard: some are beyond either arm."""

Box = tuple[tuple[float, ...], tuple[float, ...]]
"""Its lower and upper corner, m."""


def bare_table(config: CellConfig) -> Layout:
    """The cell's arm and tool on a wide table, with nothing else in the way."""
    wide = (-2.0, 2.0)
    changes = {
        "table": Table(x=wide, y=wide, height=0.0),
        "workspace": Workspace(x=wide, y=wide, z=wide),
        "targets": {},
        "obstacles": {},
    }
    return Layout(config.model_copy(update=changes))


def reaches(
    layout: Layout, seed: int, goals: Box = FAR_AND_WIDE
) -> Iterator[tuple[Floats, Floats]]:
    """Times and joints, without end, of the episodes that arrive and touch nothing."""
    random, contacts = np.random.default_rng(seed), Contacts(layout)
    while True:
        joints = _episode(layout, random, goals)
        if joints is not None and not contacts.blocked(joints).any():
            yield np.arange(len(joints)) * PERIOD, joints


def _episode(layout: Layout, random: np.random.Generator, goals: Box) -> Floats | None:
    arm, home = layout.kinematics, np.array(layout.config.arm.home)
    x, y, z = random.uniform(*goals)
    goal = planar(x, y, z, 0)
    joints = [home + random.uniform(-START_SPREAD, START_SPREAD, len(home))]
    action = np.zeros(len(home))
    for _ in range(MAX_STEPS):
        jacobians, errors = arm.linearised(joints[-1][None], goal, "position")
        jacobian, error = jacobians[0, :3], errors[0, :3]
        if np.linalg.norm(error) < ARRIVED:
            return np.array(joints) if len(joints) > 1 else None
        wanted = (
            GAIN * jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + DAMPING * np.eye(3), error)
        )
        wanted *= MAX_ACTION / max(np.abs(wanted).max(), MAX_ACTION)
        wanted = np.clip(wanted + random.normal(0, NOISE, len(home)), -MAX_ACTION, MAX_ACTION)
        action += np.clip(wanted - action, -MAX_CHANGE, MAX_CHANGE)
        joints.append(joints[-1] + action)
        if np.minimum(joints[-1] - arm.lower, arm.upper - joints[-1]).min() < LIMIT_MARGIN:
            return None
    return None
