"""A block picked by its policy, in the whole cell in one process."""

import json
from dataclasses import replace

import numpy as np
import pytest

from cell.bench.judge import seating
from cell.bringup import read_arguments
from cell.environment import CONFIG_FOLDER
from cell.in_process import SimulatedCell
from cell_core.errors import Code, Failure, UserError
from cell_core.moves import Block
from cell_core.parts import POINTING_DOWN
from cell_core.poses import planar
from cell_core.streams import PickRun
from cell_geometry.tool_shape import tool_blocks
from cell_motion.boxes import separation
from cell_policy.block_play import BlockPlay
from cell_sim.scenes import make_scene

BRINGUP = read_arguments(config="blocks")
CELL, HOUSING = BRINGUP.cell, BRINGUP.bundle.parts["housing"]
CUBE = np.full(3, 0.04)


@pytest.fixture
def cell():
    cell = SimulatedCell(CELL, BRINGUP.bundle, "high-precision")
    cell.world.load(replace(make_scene(CELL, [HOUSING], 1_000_000), distractors=()))
    yield cell
    cell.world.close()


def refusal(action, *arguments):
    with pytest.raises(Failure) as caught:
        action(*arguments)
    return caught.value


def assert_seated(cell, placed):
    cell.world.advance(0.3)
    assert seating(HOUSING, cell.world.truth()[0], placed.slot, 0)[1]
    assert not cell.world.collisions


def test_the_policy_reaches_and_carries_and_the_part_is_set_down_exactly(cell):
    run, heights = cell.policies.run, []

    def watched(asked):
        run(asked)
        x, y, z = cell.world.truth()[0].world_from_mesh[:3, 3]
        heights.append((asked.carry, z > 0.04, np.hypot(x - 0.39, y - 0.15) < 0.05))

    cell.policies.run = watched
    assert_seated(cell, cell.picker.grasp("housing"))
    assert heights == [(False, False, False), (True, True, True)]


@pytest.mark.parametrize("height", [0.0, 0.04])
def test_a_pick_that_is_stopped_is_finished_by_the_next_request(cell, height):
    """With the open fingers beside the part, and with the part in the air."""
    lying = cell.world.truth()[0].world_from_mesh[:3, 3]
    tool_pose = cell.world.kinematics.tool_pose

    def watch():
        near = np.linalg.norm(tool_pose(cell.world.joint_sample().positions)[:3, 3] - lying) < 0.03
        lifted = cell.world.truth()[0].world_from_mesh[2, 3] - lying[2] > height
        if lifted if height else near:
            cell.world.watchers.remove(watch)
            cell.motion.stop()

    cell.world.watchers.append(watch)
    assert refusal(cell.picker.grasp, "housing").code == Code.STOPPED
    cell.motion.reset()
    assert_seated(cell, cell.picker.grasp("housing"))


def test_what_cannot_be_done_is_refused_before_the_arm_moves(cell):
    grasp = planar(0.45, -0.1, 0.02, 0) @ POINTING_DOWN
    run = PickRun("housing", grasp, planar(0, 0.25, 0, 0) @ grasp, Block("it", np.eye(4), CUBE))
    close = tuple(Block("post", planar(0.45 + x, -0.1, 0.02, 0), CUBE) for x in (-0.06, 0.06))
    before = cell.motion.joints()
    for change, code in (
        ({"seen": close}, Code.BLOCKED),
        ({"seated": planar(0, 0.9, 0, 0) @ grasp}, Code.BLOCKED),
        ({"held": Block("it", planar(0, 0, -0.13, 0), CUBE * (1, 1, 7.5))}, Code.BLOCKED),
        ({"part": "fork"}, Code.UNKNOWN_PART),
        ({"grasp": np.eye(4)}, Code.BAD_REQUEST),
        ({"seated": grasp * np.nan}, Code.BAD_REQUEST),
    ):
        assert refusal(cell.policies.run, replace(run, **change)).code == code
    assert (cell.motion.joints() == before).all()


def test_a_block_that_the_policy_cannot_reach_is_passed_over(cell):
    cell.world.load(replace(make_scene(CELL, [HOUSING] * 2, 1_000_002), distractors=()))
    run, runs, placed = cell.policies.run, [], []

    def refusing_the_first(asked):
        runs.append(asked)
        if len(runs) == 1:
            raise Failure(Code.BLOCKED, "No free way.")
        run(asked)

    cell.policies.run = refusing_the_first
    failure = refusal(cell.picker.clear_table, placed.append)
    assert [each.reason.message for each in failure.leftovers if each.part] == ["No free way."]
    assert len(placed) == 1


class Flailing:
    """Dives at random, and never closes."""

    def __init__(self):
        self.rng, self.tools = np.random.default_rng(0), []

    def reset(self):
        self.tools.clear()

    def __call__(self, seen):
        self.tools.append(seen["observation"][6:9])
        return np.append(np.clip(seen["observation"][6:9] * 20 + self.rng.normal(size=3), -1, 1), 1)


def test_no_policy_can_drive_a_finger_into_the_block_or_the_table():
    play, closest = BlockPlay(policy := Flailing(), CELL.tool, CUBE, CELL.tool.stroke), np.inf
    fingers = tool_blocks(CELL.tool, CELL.tool.stroke)[:2]
    for start in play.starts():
        assert play.reach(start, 0.1) is None
        tips = (0, 0, 0.02) - 0.8 * (np.array(policy.tools) + np.array([0, 0, 0.0185]))
        tips = np.linspace(tips[:-1], tips[1:], 50).reshape(-1, 3)
        assert tips[:, 2].min() > 0.005
        tools = np.tile(planar(0, 0, 0, np.pi / 2) @ POINTING_DOWN, (len(tips), 1, 1))
        tools[:, :3, 3] = tips
        block, halves = np.tile(planar(0, 0, 0.02, 0), (len(tips), 1, 1)), np.ones_like(tips) / 2
        for finger in fingers:
            gaps = separation(tools @ finger.pose, halves * finger.size, block, halves * CUBE)
            closest = min(closest, gaps.min())
    assert 0.004 < closest < 0.007


def test_a_policy_for_another_task_is_refused_at_the_start(tmp_path):
    values = CELL.model_dump(mode="json", exclude_unset=True)
    values["parts"]["housing"]["policy"] = str(CONFIG_FOLDER / "wire_loop")
    (tmp_path / "cell.yaml").write_text(json.dumps(values))
    with pytest.raises(UserError, match=r"reads \(image"):
        read_arguments(config=tmp_path / "cell.yaml")
