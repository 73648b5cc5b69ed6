"""Whole picks with each kind of gripper, and what the cell says of one that cannot feel."""

from dataclasses import replace

import pytest

from cell.bench.judge import pose_error
from cell_core.config import ToolConfig
from cell_core.errors import Code, Failure
from cell_core.slots import slots_of
from cell_geometry.cad.refit import fit_to_tool
from cell_grasping.picker import Picker

BRACKET = ("bracket", 0.45, -0.15, 0.4)
BLIND = {"driver": "digital", "wiring": {"close_output": 0}}
SWITCHED = {"driver": "digital", "wiring": {"close_output": 0, "gripped_input": 0}}


@pytest.fixture
def make(config, bundle, lay_out):
    def make(tool):
        """Teaching the other parts' grasps anew for each gripper would take most of the time."""
        only = replace(bundle, parts={"bracket": bundle.parts["bracket"]})
        changed = config.model_copy(update={"tool": ToolConfig(**tool)})
        fitted = fit_to_tool(only, changed)
        whole = replace(fitted, parts=bundle.parts | fitted.parts)
        return lay_out(BRACKET, config=changed, bundle=whole), whole

    return make


def code_of(call):
    with pytest.raises(Failure) as caught:
        call()
    return caught.value.code


def height(cell):
    return cell.world.truth()[0].world_from_mesh[2, 3]


def once_lifted(cell, act):
    resting = height(cell)

    def watch():
        if height(cell) > resting + 0.02:
            cell.world.watchers.remove(watch)
            act()

    cell.world.watchers.append(watch)


@pytest.mark.parametrize(
    ("tool", "verified"), [({"driver": "robotiq_2f85"}, True), (SWITCHED, True), (BLIND, False)]
)
def test_a_pick_is_verified_only_by_a_gripper_that_can_tell(make, tool, verified):
    cell, _ = make(tool)
    placed = cell.picker.grasp()
    cell.world.advance(0.3)
    _, index, world_from_mesh = cell.world.truth()[0]
    pose = cell.world.parts["bracket"].resting_poses[index]
    assert pose_error(pose, world_from_mesh, slots_of(cell.world.config)["a"].frame).is_seated(
        pose, 0
    )
    assert (placed.verified, placed.tries, cell.world.collisions) == (verified, 1, [])


def test_a_switch_notices_a_dropped_part(make):
    cell, _ = make(SWITCHED)
    once_lifted(cell, lambda: cell.world.remove_part(0))
    assert code_of(cell.picker.grasp) == Code.DROPPED


def test_closed_fingers_that_cannot_feel_are_not_opened_unasked(make):
    cell, bundle = make(BLIND)
    once_lifted(cell, cell.motion.stop)
    assert code_of(cell.picker.grasp) == Code.STOPPED
    cell.motion.reset()
    lifted = height(cell)
    restarted = Picker(cell.world.config, bundle, cell, cell.motion, cell.motion, cell.clock)
    assert code_of(restarted.grasp) == Code.HOLDING
    assert height(cell) == pytest.approx(lifted, abs=0.001)
    assert not cell.picker.grasp().verified
