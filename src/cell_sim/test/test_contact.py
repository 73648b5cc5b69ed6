"""The contact limit, on a force sensor with offset and noise."""

from dataclasses import replace

import numpy as np
import pytest

from cell_core.config import Obstacle
from cell_core.errors import Code
from cell_core.moves import Block, Move
from cell_core.poses import planar

pytestmark = pytest.mark.parametrize("vendor", ["ur", "franka"])
ACROSS = (0.45, -0.3, 0.1)


def push(cell, *force):
    return lambda: setattr(cell.world.force_sensor, "push", np.array(force, float))


def test_a_push_over_the_limit_stops_the_move(make_cell, link, vendor):
    cell = make_cell(vendor, link, speed=0.25)
    cell.after(0.5, push(cell, 0, 30, 0))
    cell.after(1.5, push(cell, 0, 48, 0))
    at_contact = []
    cell.after(1.5, lambda: at_contact.append(cell.tool_pose[:3, 3]))
    assert cell.failure(cell.motion.move, cell.to(*ACROSS)).code == Code.CONTACT
    assert cell.motion.fault.code == Code.CONTACT
    assert np.linalg.norm(cell.tool_pose[:3, 3] - at_contact[0]) < 0.02


def test_a_spike_is_no_contact(make_cell, vendor):
    cell = make_cell(vendor)
    cell.after(0.4, push(cell, 200, 0, 0))
    cell.after(0.404, push(cell, 0, 0, 0))
    cell.motion.move(cell.to(*ACROSS))


def test_the_arm_backs_out_of_a_contact_but_does_not_push_on(make_cell, vendor):
    cell = make_cell(vendor, speed=0.1)
    cell.motion.move(cell.to(0.5, 0.05, 0.1))

    def spring():
        """3 N/mm, from 80 mm above the table."""
        push(cell, 0, 0, max(0, 3000 * (0.08 - cell.tool_pose[2, 3])))()

    cell.world.followers.append(spring)
    down = cell.to(0.5, 0.05, 0.02, approach=0.03)
    assert cell.failure(cell.motion.move, down).code == Code.CONTACT
    first = cell.world.force_sensor.push[2]
    cell.motion.reset()
    assert cell.failure(cell.motion.move, down).code == Code.CONTACT
    assert 40 < first < 55
    assert cell.world.force_sensor.push[2] < first + 18
    cell.motion.reset()
    cell.motion.move(replace(cell.to(0.5, 0.05, 0.12), retreat=0.03))


def test_a_fixture_that_the_cell_file_lacks_is_a_contact(make_cell, vendor):
    crate = Obstacle(xyz=(0.45, -0.2, 0.025), size=(0.2, 0.2, 0.05))
    cell = make_cell(vendor)
    world = cell.world
    world.config = world.config.model_copy(update={"obstacles": {"crate": crate}})
    cell.lay_out()
    down = cell.to(0.45, -0.2, 0.01, approach=0.08)
    assert cell.failure(cell.motion.move, down).code in (Code.CONTACT, Code.ARM_FAULT)
    assert cell.tool_pose[2, 3] > 0.045
    cell.wait(3)
    cell.motion.reset()
    cell.motion.move(cell.to(0.45, -0.2, 0.15, retreat=0.05))


def test_a_heavy_tool_at_full_speed_is_no_contact(make_cell, vendor):
    cell, forces = make_cell(vendor, tool={"mass": 20.0}), []
    zero = cell.cabinet.force().forces.mean(axis=0)
    cell.world.followers.append(lambda: forces.append(cell.cabinet.force().forces.mean(axis=0)))
    cell.motion.move(Move(cell.joints - 0.8 * np.eye(len(cell.joints))[0]))
    assert np.linalg.norm(forces - zero, axis=1).max() > cell.config.arm.max_force


@pytest.mark.parametrize(("force", "code"), [(-55, None), (55, Code.CONTACT)])
def test_a_parts_weight_is_allowed_for_but_only_downwards(make_cell, vendor, force, code):
    cell = make_cell(vendor, speed=0.3)
    brick = Block("brick", planar(0, 0, 0.02, 0), np.array([0.08, 0.2, 0.04]))
    move = cell.to(0.5, 0.05, 0.2, held=brick)
    cell.after(0.2, push(cell, 0, 0, force))
    if code:
        assert cell.failure(cell.motion.move, move).code == code
    else:
        cell.motion.move(move)


def test_the_sensor_feels_a_held_part(make_cell, vendor):
    cell = make_cell(vendor)
    cell.reach_for("block")

    def reading():
        cell.clock.sleep(0.3)
        samples = [cell.clock.sleep(0.02) or cell.adapters.robot.force().forces for _ in range(80)]
        return np.concatenate(samples).mean(axis=0)[2]

    empty = reading()
    cell.motion.grip(0, 0.03)
    cell.motion.move(cell.to(0.45, -0.2, 0.1, retreat=0.04, contacts=("table",)))
    assert reading() - empty == pytest.approx(0.06 * 0.03 * 0.02 * 2700 * 9.81, abs=0.4)


@pytest.mark.parametrize("moment", [0.0, 0.3])
def test_a_silent_sensor_is_a_fault(make_cell, link, vendor, moment):
    cell = make_cell(vendor, link)
    start = cell.joints
    cell.after(moment, lambda: setattr(cell.world.force_sensor, "silent", True))
    cell.clock.sleep(0.3 - moment)
    failure = cell.failure(cell.motion.move, cell.to(*ACROSS))
    assert (cell.motion.fault.code, "force sensor" in failure.message) == (Code.ARM_FAULT, True)
    assert (cell.joints == start).all() == (moment == 0)
