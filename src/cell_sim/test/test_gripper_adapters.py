"""One contract for every gripper adapter, against the simulator playing its driver."""

import math
from functools import partial

import pytest

from cell_core.config import Obstacle
from cell_core.errors import Code
from cell_core.moves import Move

COILS = {"close_output": 16, "open_output": 17}
GRIPPERS = {
    "parallel": ("ur", {}),
    "robotiq_2f85": ("ur", {"driver": "robotiq_2f85"}),
    "robotiq_2f140": ("franka", {"driver": "robotiq_2f140"}),
    "franka_hand": ("franka", None),
    "gripped switch": ("ur", {"driver": "digital", "wiring": COILS | {"gripped_input": 0}}),
    "end switches": (
        "ur",
        {"driver": "digital", "wiring": {"open_output": 0, "opened_input": 0, "closed_input": 1}},
    ),
}
BLIND = {"driver": "digital", "wiring": {"close_output": 0}}
LIFT = {"retreat": 0.04, "contacts": ("table",)}


@pytest.fixture(params=GRIPPERS)
def make(request, make_cell):
    vendor, tool = GRIPPERS[request.param]
    return partial(make_cell, vendor, tool=tool)


def lifted(cell):
    cell.motion.move(cell.to(0.45, -0.1, 0.1, **LIFT))
    return cell.world.truth()[0].world_from_mesh[2, 3] > 0.08


def check_the_gap_decides(cell):
    tool = cell.config.tool
    near = partial(pytest.approx, abs=0.0003 + tool.resolution)
    assert cell.motion.grip(0, 0.03) == near(0)
    assert cell.motion.grip(0.05) == near(tool.stroke if tool.opens_fully else 0.05)
    assert cell.world.gap == near(cell.motion.gap())

    cell.reach_for("block")
    assert cell.motion.grip(0, 0.03) == near(0.03)
    assert abs(cell.world.gap_velocity) < 0.001
    assert lifted(cell)
    # Asked with no width, it keeps hold.
    assert cell.motion.grip(0) > 0.029
    cell.wait(0.3)
    assert cell.world.truth()[0].world_from_mesh[2, 3] > 0.08


@pytest.mark.parametrize("name", ["parallel", "robotiq_2f85", "franka_hand"])
def test_the_force_of_a_grip_reaches_the_fingers(make_cell, name):
    vendor, tool = GRIPPERS[name]
    cell = make_cell(vendor, tool=tool)
    forces, grip = [], cell.world.grip
    cell.world.grip = lambda asked: forces.append(asked.force) or grip(asked)
    cell.motion.grip(0, force=7.0)
    cell.motion.grip(0)
    assert forces == [7.0, cell.config.tool.force]


def test_the_settled_gap_tells_held_from_empty(make, link):
    check_the_gap_decides(make(link))


@pytest.mark.parametrize("name", ["robotiq_2f85", "franka_hand", "gripped switch"])
def test_a_simulated_cell_needs_only_standard_types(make_cell, name):
    vendor, tool = GRIPPERS[name]
    check_the_gap_decides(make_cell(vendor, "simulated", tool=tool))


def test_a_driver_that_goes_silent_is_a_latched_fault(make):
    cell = make()
    cell.after(0.1, cell.tool.unplug)
    assert cell.failure(cell.motion.grip, 0).code == cell.motion.fault.code == Code.GRIPPER_FAULT


def test_a_stop_lets_the_fingers_finish(make):
    cell = make()
    cell.after(0.1, cell.motion.stop)
    assert cell.failure(cell.motion.grip, 0).code == Code.STOPPED
    assert cell.world.gap < 0.001


def test_the_franka_hands_own_error_is_passed_on(make_cell, link):
    cell = make_cell("franka", link)
    cell.tool.error = "libfranka: UDP receive: Timeout"
    failure = cell.failure(cell.motion.grip, 0.04)
    assert (failure.code, cell.tool.error in failure.message) == (Code.GRIPPER_FAULT, True)


def test_a_gripper_with_no_switch_does_not_make_up_a_gap(make_cell, link):
    cell = make_cell("ur", link, tool=BLIND)
    assert cell.motion.gap() == cell.config.tool.stroke
    cell.reach_for("block")
    assert math.isnan(cell.motion.grip(0, 0.03))
    assert cell.world.gap == pytest.approx(0.03, abs=0.0003)
    assert lifted(cell)


def test_fingers_with_no_air_are_no_grip(make_cell, link):
    cell = make_cell("ur", link, tool=GRIPPERS["end switches"][1])
    cell.tool.has_air = False
    assert "air" in cell.failure(cell.motion.grip, 0, 0.03).message


def test_two_coils_are_never_on_together(make_cell):
    cell, both = make_cell("ur", tool=GRIPPERS["gripped switch"][1]), []
    set_output = cell.tool.set_output

    def watched(pin, high):
        set_output(pin, high)
        both.append(len(cell.tool.pins().outputs) == 2)

    cell.tool.set_output = watched
    cell.motion.grip(0)
    cell.motion.grip(0.04)
    assert both == [False] * 4


def test_collision_checks_see_a_digital_gripper_fully_open(make_cell):
    # Beside fingers that are 30 mm apart, and in the way of open ones.
    x, y = 0.45 + 0.045 * math.cos(0.3), -0.2 + 0.045 * math.sin(0.3)
    post = {"post": Obstacle(xyz=(x, y, 0.015), size=(0.01, 0.01, 0.03))}
    narrow, wide = (make_cell("ur", tool=tool, obstacles=post) for tool in ({}, BLIND))
    down = Move(narrow.to(0.45, -0.2, 0.01).goal, approach=0.05, gap=0.03)
    for cell in (narrow, wide):
        cell.motion.grip(0.03)
    narrow.motion.check([down])
    narrow.motion.move(down)
    assert wide.failure(wide.motion.check, [down]).code == Code.BLOCKED
    assert wide.failure(wide.motion.move, down).code == Code.BLOCKED
