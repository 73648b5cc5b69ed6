"""Learned insertions in the whole cell, in one process."""

from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from cell.bench.judge import seating
from cell.in_process import SimulatedCell
from cell.resources import config_path
from cell_core.config import Pose, load_config
from cell_core.errors import Code, Failure, UserError
from cell_core.parts import POINTING_DOWN
from cell_core.poses import planar, transform
from cell_core.sightings import Stranger
from cell_core.slots import slots_of
from cell_core.streams import PolicyRun
from cell_geometry.kinematics import Kinematics
from cell_geometry.pockets import clearance
from cell_geometry.suitability import check_trays
from cell_grasping.learned_ways import check_neighbours, check_reach
from cell_grasping.picker import Picker
from cell_grasping.solids import Solid
from cell_policy.inserter import Inserter
from cell_sim.scenes import make_scene

CELL = load_config(config_path("assembly"))
ONCE = CELL.model_copy(update={"grasping": CELL.grasping.model_copy(update={"tries": 1})})
HOOK = slots_of(CELL)["hook/1"]


def with_hook(config=CELL, **changes):
    return config.model_copy(
        update={"targets": {"hook": CELL.targets["hook"].model_copy(update=changes)}}
    )


@pytest.fixture
def make_cell(bundle):
    cells = []

    def make(config=CELL, actual=None):
        cell = SimulatedCell(config, bundle, "high-precision", actual=actual)
        scene = make_scene(config, [bundle.parts["cleat"]], 1_000_000)
        cell.world.load(replace(scene, distractors=()))
        cells.append(cell)
        return cell

    yield make
    for cell in cells:
        cell.world.close()


def refusal(action, *arguments):
    with pytest.raises(Failure) as caught:
        action(*arguments)
    return caught.value


def part_height(cell):
    return cell.world.truth()[0].world_from_mesh[2, 3]


def stop_under_the_hook(cell):
    """Once the part is within 3 mm of its seat, where no straight pull frees it."""
    seat = (HOOK.frame @ planar(*cell.world.parts["cleat"].centre, 0))[:3, 3]

    def watch():
        if np.linalg.norm(cell.world.truth()[0].world_from_mesh[:3, 3] - seat) < 0.003:
            cell.world.watchers.remove(watch)
            cell.motion.stop()

    cell.world.watchers.append(watch)
    assert refusal(cell.picker.grasp, "cleat").code == Code.STOPPED
    cell.motion.reset()


def test_after_a_stop_the_part_is_backed_out_and_then_inserted(make_cell, bundle):
    cell = make_cell()
    stop_under_the_hook(cell)
    assert refusal(cell.picker.retreat, 0.02, True).code == Code.HOLDING
    cell.picker.home()
    assert part_height(cell) > 0.1
    assert cell.picker.grasp("cleat").slot.name == "hook/1"
    cell.world.advance(0.3)
    assert seating(bundle.parts["cleat"], cell.world.truth()[0], HOOK, 0)[1]
    assert not cell.world.collisions


def test_a_part_whose_few_grasps_are_blocked_is_first_moved_clear(make_cell):
    cell = make_cell()
    # Where a finger would go, beside a long side. A scene's own neighbours block only just.
    beside = np.array([(-14, -24, 0), (14, -24, 0), (14, -32, 0), (-14, -32, 0)]) / 1000
    lying = cell.world.truth()[0].world_from_mesh
    stranger, locate = Stranger(transform(lying, beside)[:, :2]), cell.locate
    cell.locate = lambda after: replace(locate(after), strangers=(stranger,))
    placed = cell.picker.grasp("cleat")
    assert (placed.slot.name, placed.regrasps) == ("hook/1", 1)


def test_a_restarted_node_pulls_no_caught_part_out(make_cell, bundle):
    cell = make_cell()
    stop_under_the_hook(cell)
    restarted = Picker(
        CELL, bundle, cell, cell.motion, cell.motion, cell.clock, policies=cell.policies
    )
    assert refusal(restarted.retreat, 0.03, True).code == Code.HOLDING
    assert refusal(restarted.home).code == Code.HOLDING
    restarted.release()
    restarted.retreat(0.03, True)
    assert part_height(cell) < 0.02


@pytest.mark.parametrize("jogged", [(0, 0.06, 0.02), (0, 0, 0.1)])
def test_a_part_that_was_jogged_free_is_not_led_back_to_its_fixture(bundle, jogged):
    seated = HOOK.frame @ POINTING_DOWN
    posture = Kinematics(CELL).solutions(planar(*jogged, 0) @ seated, np.array(CELL.arm.home))[0]
    streams = []
    arm = SimpleNamespace(joints=lambda: posture, stream=lambda *asked: streams.append(asked))
    Inserter(CELL, arm).run(PolicyRun("hook/1", seated, backwards=True))
    assert refusal(Inserter(CELL, arm).run, PolicyRun("hook/1", seated)).code == Code.BLOCKED
    assert not streams


@pytest.mark.parametrize(("side", "blocked"), [(1, True), (-1, False)])
def test_a_neighbour_in_the_way_is_found_before_the_pick(bundle, side, blocked):
    """The flange comes down 10 mm behind its seat. A neighbour stands 4 mm from that seat."""
    slot, flange = slots_of(CELL)["lip/1"], bundle.parts["flange"]
    x, y, z = slot.frame[:3, 3]
    near, far = x + side * 0.033, x + side * 0.09
    neighbour = Solid("the other", shapely.box(near, y - 0.03, far, y + 0.03), z, z + 0.012)
    with pytest.raises(Failure, match="would hit the other") if blocked else nullcontext():
        check_neighbours(slot, flange, [neighbour], CELL.grasping.margin)


def test_a_way_that_leaves_the_workspace_is_found_before_the_pick():
    narrow = CELL.model_copy(
        update={"workspace": CELL.workspace.model_copy(update={"x": (0.1, 0.452)})}
    )
    place = HOOK.frame @ planar(0, 0, 0.003, 0) @ POINTING_DOWN
    check_reach(CELL, Kinematics(CELL), HOOK, place)
    assert refusal(check_reach, narrow, Kinematics(CELL), HOOK, place).code == Code.UNREACHABLE


def test_a_fixture_out_of_place_stops_the_arm_by_force_and_the_part_is_put_back(make_cell):
    cell = make_cell(ONCE, actual=with_hook(pose=Pose(xyz=(0.45, 0.2, 0.016))))
    forces = []
    cell.world.followers.append(lambda: forces.append(np.linalg.norm(cell.world._contact_force())))
    failure = refusal(cell.picker.grasp, "cleat")
    assert failure.code == Code.NOT_SEATED
    assert "mm from its seat" in failure.message
    assert CELL.grasping.seating_force / 2 < max(forces) < CELL.arm.max_force
    assert part_height(cell) < 0.01
    assert cell.motion.fault is None
    assert not cell.picker.targets.occupants


def test_a_part_is_not_let_go_where_its_fixture_is_missing(make_cell):
    cell = make_cell(ONCE, actual=with_hook(pose=Pose(xyz=(0.45, 0.4, 0.012))))
    assert "met no floor" in refusal(cell.picker.grasp, "cleat").message
    assert CELL.pick_region.contains(*cell.world.truth()[0].world_from_mesh[:2, 3])
    assert not cell.picker.targets.occupants


def test_the_rehearsal_is_told_the_room_on_the_way_in(bundle):
    assert clearance(CELL, HOOK, bundle.parts["cleat"]) == pytest.approx(0.0006, abs=0.0001)


def test_a_policy_does_not_start_from_far_away(make_cell):
    cell = make_cell()
    before = cell.motion.joints()
    assert refusal(cell.policies.run, PolicyRun("hook/1", HOOK.frame)).code == Code.BLOCKED
    assert refusal(cell.policies.run, PolicyRun("a", HOOK.frame)).code == Code.UNKNOWN_TARGET
    assert (cell.motion.joints() == before).all()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"policy": slots_of(CELL)["lip/1"].policy}, "would drive 'cleat' into the fixture"),
        ({"first": Pose(xyz=(0.002, 0, 0))}, "would drive 'cleat' into the fixture"),
        ({"first": Pose(xyz=(0, 0, 0.03))}, "would hang in the air"),
        ({"policy": "/nowhere"}, "holds no insertion"),
        ({"policy": ""}, "would reach into the tray"),
    ],
)
def test_a_policy_that_does_not_fit_the_cell_is_refused_at_the_start(bundle, change, words):
    (pattern,) = CELL.targets["hook"].slots
    with pytest.raises(UserError, match=words):
        check_trays(with_hook(slots=(pattern.model_copy(update=change),)), bundle.parts)
