"""One contract for every arm adapter, against the simulator playing that maker's driver."""

import numpy as np
import pytest

from cell_core.errors import Code
from cell_core.moves import Move
from cell_motion.adapters.franka import FrankaStatus, Mode
from cell_motion.adapters.ur import Safety, UrStatus

ACROSS = (0.45, -0.3, 0.1)

# The maker, what happens, what the operator is told, and what a person must do before a reset.
STOPS = {
    "protective stop": ("ur", "collide", "protective stop", None),
    "emergency stop": ("ur", "press_stop", "release the button", "release_stop"),
    "safeguard stop": ("ur", "open_guard", "close its guards", "close_guard"),
    "program stopped": ("ur", "stop_program", "program is not running", None),
    "program paused": ("ur", "pause", "paused", None),
    "reflex": ("franka", "collide", "reflex", None),
    "user stop": ("franka", "press_stop", "user stop", "release_stop"),
}


@pytest.mark.parametrize("name", STOPS)
def test_a_stop_latches_and_a_reset_neither_moves_nor_lets_go(make_cell, link, name):
    vendor, event, advice, remedy = STOPS[name]
    cell = make_cell(vendor, link)
    grasp = cell.reach_for("block")
    held = cell.motion.grip(0, grasp.width)
    carry = cell.to(0.45, 0.05, 0.1, retreat=0.04, contacts=("table",))
    cell.after(0.5, getattr(cell.cabinet, event))
    failure = cell.failure(cell.motion.move, carry)
    assert failure.code == cell.motion.fault.code == Code.ARM_FAULT
    assert advice in failure.message
    stopped = cell.joints

    if remedy:
        assert advice in cell.failure(cell.motion.reset).message
        getattr(cell.cabinet, remedy)()
    cell.wait(0.5)
    assert cell.failure(cell.motion.move, carry).code == Code.ARM_FAULT
    assert cell.failure(cell.motion.grip, 0.05).code == Code.ARM_FAULT
    cell.motion.reset()
    cell.wait(0.5)
    assert cell.motion.fault is None
    assert cell.joints == pytest.approx(stopped, abs=1e-4)
    assert cell.motion.gap() == pytest.approx(held, abs=1e-4)
    cell.motion.move(Move(carry.goal))
    assert cell.tool_pose == pytest.approx(carry.goal, abs=1e-3)


@pytest.mark.parametrize("vendor", ["ur", "franka"])
def test_a_stop_between_moves_latches_too(make_cell, link, vendor):
    cell = make_cell(vendor, link)
    cell.cabinet.press_stop()
    cell.wait(0.5)
    assert "stop" in cell.motion.fault.message
    cell.cabinet.release_stop()
    cell.wait(0.1)
    cell.motion.reset()
    cell.motion.move(cell.to(*ACROSS))


@pytest.mark.parametrize(("vendor", "remote"), [("ur", True), ("ur", False), ("franka", True)])
def test_an_arm_moved_by_hand_after_a_stop_does_not_jump(make_cell, link, vendor, remote):
    """A UR in local control refuses to end its program, and is resumed on the pendant."""
    cell = make_cell(vendor, link)
    cell.cabinet.remote_control = remote
    cell.after(0.45, cell.cabinet.press_stop)
    cell.failure(cell.motion.move, cell.to(*ACROSS))
    cell.wait(10 if link == "direct" else 1)
    by_hand = cell.joints + 0.2 * np.eye(len(cell.joints))[0]
    cell.cabinet.guide(by_hand)
    cell.wait(0.5)
    cell.cabinet.release_stop()
    if vendor == "ur":
        cell.cabinet.play()
    cell.wait(1)
    assert cell.failure(cell.motion.move, cell.to(*ACROSS)).code == Code.ARM_FAULT
    cell.motion.reset()
    cell.wait(0.5)
    assert cell.joints == pytest.approx(by_hand, abs=1e-3)

    cell.commands.clear()
    cell.motion.move(cell.to(*ACROSS))
    assert cell.commands[0] == pytest.approx(by_hand, abs=1e-3)


@pytest.mark.parametrize("vendor", ["ur", "franka"])
def test_the_stated_payload_is_set_and_a_default_is_not(make_cell, link, vendor):
    for tool, expected in (({"mass": 2.5}, 2.5), ({}, 0.2)):
        cell = make_cell(vendor, link if tool else "direct", tool=tool)
        cell.cabinet.payload = 0.2
        cell.wait(0.1)
        cell.motion.start()
        assert (cell.motion.fault, cell.cabinet.payload) == (None, expected)
        cell.motion.move(cell.to(*ACROSS))


def test_a_ur_is_told_its_payload_again_only_for_a_new_program(make_cell):
    cell = make_cell("ur", tool={"mass": 2.5})
    cell.cabinet.payload = 0.0
    cell.motion.stop()
    cell.motion.reset()
    assert cell.cabinet.payload == 0
    cell.cabinet.stop_program()
    cell.wait(0.1)
    cell.cabinet.play()
    cell.motion.reset()
    assert cell.cabinet.payload == 2.5


def test_a_franka_is_told_only_the_load_beyond_its_hand(make_cell):
    cell = make_cell("franka", tool={"driver": "franka_hand", "mass": 1.0})
    cell.cabinet.payload = cell.cabinet.hand_mass
    cell.motion.reset()
    assert cell.cabinet.payload == pytest.approx(1.0)
    cell.cabinet.payload = cell.cabinet.hand_mass = 1.5
    assert "Desk" in cell.failure(cell.motion.reset).message


@pytest.mark.parametrize(
    ("mode", "advice"),
    [(Mode.REFLEX, "joint_reflex"), (Mode.GUIDING, "by hand"), (Mode.USER_STOPPED, "release")],
)
def test_what_a_franka_does_say_is_passed_on(make_cell, mode, advice):
    cell = make_cell("franka")
    cell.cabinet.status = lambda: FrankaStatus(cell.world.time, mode, ("joint_reflex",), 0.7, 0.7)
    assert advice in cell.failure(cell.motion.joints).message
    assert advice in cell.failure(cell.motion.reset).message


@pytest.mark.parametrize("mode", [Safety.VIOLATION, Safety.FAULT, Safety.RECOVERY, 11])
def test_a_reset_leaves_a_urs_safety_system_to_a_person(make_cell, mode):
    cell = make_cell("ur")
    cell.cabinet.status = lambda: UrStatus(mode, 3, False, 0.0)
    cell.cabinet.set_mode = None
    assert "pendant" in cell.failure(cell.motion.reset).message
    assert cell.motion.fault.code == Code.ARM_FAULT


def test_a_ur_in_local_control_says_so(make_cell, link):
    cell = make_cell("ur", link)
    cell.cabinet.remote_control = False
    cell.cabinet.collide()
    cell.wait(0.2)
    assert "remote control" in cell.failure(cell.motion.reset).message
    cell.cabinet.play()
    cell.wait(0.2)
    cell.motion.reset()
    assert cell.motion.fault is None


def test_a_ur_whose_helper_skips_the_play_is_asked_again(make_cell):
    cell = make_cell("ur")
    set_mode, plays = cell.cabinet.set_mode, iter([False, True])
    cell.cabinet.set_mode = lambda mode, stop_program, play_program: set_mode(
        mode, stop_program=stop_program, play_program=next(plays)
    )
    cell.cabinet.collide()
    cell.motion.reset()
    cell.motion.move(cell.to(*ACROSS))


def test_a_stop_during_a_recovery_stands(make_cell):
    cell = make_cell("ur")
    cell.cabinet.collide()
    cell.wait(0.1)
    cell.after(0.2, cell.motion.stop)
    assert cell.failure(cell.motion.reset).code == Code.STOPPED
    assert cell.motion.fault is not None


@pytest.mark.parametrize(
    ("vendor", "first", "later"),
    [("ur", "set_mode", "set_mode"), ("franka", "clear_errors", "activate_hardware")],
)
def test_no_step_of_a_recovery_follows_a_stop(make_cell, vendor, first, later):
    cell, calls = make_cell(vendor), []
    cell.cabinet.collide()
    cell.wait(0.5)
    setattr(cell.cabinet, later, lambda *_, **__: calls.append(later))
    setattr(cell.cabinet, first, lambda *_, **__: (calls.append(first), cell.motion.stop()))
    assert cell.failure(cell.motion.reset).code == Code.STOPPED
    assert calls == [first]


def test_a_frankas_load_and_hand_together_have_the_stated_centre(make_cell):
    tool = {"driver": "franka_hand", "mass": 1.0, "centre_of_mass": (0.0, 0.02, 0.06)}
    cell, loads = make_cell("franka", tool=tool), []
    status = cell.cabinet.status
    hand = {"hand_mass": 0.75, "total_mass": 0.75, "hand_centre": (-0.01, 0.0, 0.03)}
    cell.cabinet.status = lambda: status()._replace(**hand)
    cell.cabinet.set_load = lambda mass, centre, _: loads.append((mass, *centre))
    cell.motion.reset()
    assert loads == [pytest.approx((0.25, 0.03, 0.08, 0.15))]
