"""What `cell retarget` writes, as the motion node would play it."""

import itertools

import numpy as np
from scipy.spatial import KDTree

from cell.resources import cell_or_model
from cell.retargeting.mapper import Mapper
from cell.retargeting.reaches import bare_table, reaches
from cell.retargeting.table import read_table, write_table
from cell.retargeting.task import Task
from cell_core.moves import Move
from cell_learn.imitation.rules import GOALS
from cell_motion import gate
from cell_motion.replaying import replayed
from cell_motion.scene import Scene


def test_results_pass_the_gate_and_keep_the_recorded_path(tmp_path):
    source, target = (bare_table(cell_or_model(model)) for model in ("fr3", "ur5e"))
    mapper, arm, file = Mapper(source.kinematics, target), target.config.arm, tmp_path / "a.csv"
    for times, joints in itertools.islice(reaches(source, 1, GOALS), 10):
        task = Task(source.kinematics, times, joints)
        mapped = mapper.map(task).filled(target.kinematics.limits)
        write_table(file, arm, mapped)
        rows = read_table(file, arm, degrees=False, rate=None)
        trajectory, move = replayed(arm, rows.times, rows.joints), Move(rows.joints[-1])
        gate.check_course(Scene(target, move), move, trajectory)
        recorded = task.poses(np.linspace(0, times[-1], 30_000))[:, :3, 3]
        played = target.kinematics.tool_pose(trajectory.positions)[:, :3, 3]
        assert KDTree(recorded).query(played)[0].max() < 2e-4
        assert 1 <= trajectory.times[-1] / mapped.times[-1] < 3
