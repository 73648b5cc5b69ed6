"""Trays, regrasps and jobs against the physics. A double reports where the parts are."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cell.bench.judge import seating
from cell.resources import config_path
from cell_core.bundle import load_bundle
from cell_core.config import PartConfig, Pose, Target, load_config
from cell_core.errors import Code, Failure, UserError
from cell_core.moves import Move
from cell_core.parts import POINTING_DOWN
from cell_core.poses import invert, planar, yaw_of
from cell_core.sightings import Placement, Sighting, Stranger
from cell_core.slots import slots_of
from cell_geometry.cad.for_targets import high_grasps, turns_for
from cell_geometry.cad.refit import fit_to_tool
from cell_geometry.pockets import clearance
from cell_geometry.suitability import check_cell, check_trays
from cell_grasping.picker import Picker
from cell_grasping.selection import NothingToTake
from cell_grasping.watcher import Watcher
from cell_motion.arm import Motion
from cell_sim.drivers import Drivers
from cell_sim.scenes import ScenePart, Spot, make_scene
from cell_sim.world import World

JOB = load_config(config_path("tray_job"))
SEARCHED = {}
UP, DOWN, SIDE = (0, 0, 1), (0, 0, -1), (0, 1, 0)


@pytest.fixture(scope="module")
def machined():
    return fit_to_tool(load_bundle(Path(JOB.bundle)), JOB)


@pytest.fixture(autouse=True)
def searched_once(monkeypatch):
    """Each picker would search the same meshes again, for seconds."""

    def remembering(search):
        def remembered(config, parts):
            key = search, *parts, config.grasping.margin
            if key not in SEARCHED:
                SEARCHED[key] = search(config, parts)
            return SEARCHED[key]

        return remembered

    for search in (turns_for, high_grasps):
        monkeypatch.setattr(f"cell_grasping.selection.{search.__name__}", remembering(search))


def pose_with(part, up):
    return int(np.argmax([pose.rest_from_mesh[2, :3] @ up for pose in part.resting_poses]))


def with_tray(**changes):
    return JOB.model_copy(
        update={"targets": {"tray": JOB.targets["tray"].model_copy(update=changes)}}
    )


def moved_tray(x=0.0, z=0.0):
    return with_tray(touched=tuple((a + x, b, c + z) for a, b, c in JOB.targets["tray"].touched))


class Cell(Watcher):
    def __init__(self, bundle, parts, config, actual, occupancy):
        self.bundle, self.config, self.strangers, self.phases = bundle, config, (), []
        world = self.world = World(actual or config, bundle.parts)
        laid = tuple(
            ScenePart(name, pose_with(bundle.parts[name], up), Spot(*spot), (0.5, 0.5, 0.5))
            for name, up, *spot in parts
        )
        world.load(replace(make_scene(config, [], 1_000_001), parts=laid, distractors=()))
        world.cabinet.guarding = True
        drivers = self.drivers = Drivers(world, charge=False)
        self.motion = Motion(
            config, drivers.controller, drivers.fingers, drivers.clock, robot=drivers.robot
        )
        self.motion.start()
        self.occupancy, self.on_phase = occupancy, lambda phase: None
        self.restart()

    def restart(self):
        self.picker = Picker(
            *(self.config, self.bundle, self, self.motion, self.motion, self.drivers.clock),
            self,
            occupancy=self.occupancy,
        )

    def announce(self, phase):
        self.phases.append(phase)
        self.on_phase(phase)

    def locate(self, after):
        self.world.advance(0.2)
        found = []
        for name, _, world_from_mesh in self.world.truth():
            if self.config.pick_region.contains(*world_from_mesh[:2, 3]):
                part = self.bundle.parts[name]
                number = pose_with(part, world_from_mesh[2, :3])
                rest = world_from_mesh @ invert(part.resting_poses[number].rest_from_mesh)
                found.append(Placement(name, number, planar(*rest[:2, 3], 0, yaw_of(rest)), 1))
        return Sighting(after, tuple(found), self.strangers)

    def is_in(self, index, slot):
        self.world.advance(0.3)
        truth = self.world.truth()[index]
        return seating(self.bundle.parts[truth.name], truth, slots_of(self.config)[slot], 0)[1]

    def refusal(self, *request):
        with pytest.raises(Failure) as caught:
            self.picker.grasp(*request)
        return caught.value


@pytest.fixture
def make_cell(machined):
    cells = []

    def make(*parts, config=JOB, actual=None, bundle=machined, occupancy=None):
        cells.append(Cell(bundle, parts, config, actual, occupancy))
        return cells[-1]

    yield make
    for cell in cells:
        cell.world.close()


def test_a_job_fills_the_tray_and_says_what_remains(make_cell, tmp_path):
    config = JOB.model_copy(update={"jobs": {7: {"link": "tray"}}})
    links = [("link", UP, 0.38, y, y * 9) for y in (-0.3, -0.2, -0.1)]
    cell = make_cell(
        *links, ("fork", UP, 0.5, -0.1, 0), config=config, occupancy=tmp_path / "new" / "tray.json"
    )
    cell.strangers = (Stranger(np.array([[0.55, -0.3], [0.58, -0.3], [0.55, -0.27]])),)
    placed = []
    with pytest.raises(NothingToTake) as caught:
        cell.picker.clear_table(placed.append, 7)
    assert [each.slot.name for each in placed] == ["tray/5", "tray/6"]
    assert cell.is_in(0, "tray/5")
    assert cell.is_in(1, "tray/6")
    assert not cell.world.collisions
    assert caught.value.code == Code.TARGET_OCCUPIED
    assert {each.part: each.reason.code for each in caught.value.leftovers} == {
        "link": Code.TARGET_OCCUPIED,
        "fork": Code.NOT_IN_JOB,
        "": Code.UNKNOWN_PART,
    }
    with pytest.raises(Failure, match="Choose from 0, 7"):
        cell.picker.clear_table(placed.append, 8)

    cell.restart()
    assert cell.refusal("link").code == Code.TARGET_OCCUPIED
    for index in (0, 1):
        cell.world.remove_part(index)
    cell.picker.targets.empty("tray")
    assert [each.part for each in cell.picker.clear_table(placed.append, 7)] == ["fork", ""]
    assert cell.is_in(2, "tray/5")


def test_an_upside_down_part_is_turned_in_two_regrasps_even_across_a_stop(make_cell):
    cell = make_cell(("housing", DOWN, 0.45, -0.15, 0.5))

    def stop_in_the_air():
        if cell.phases.count("turning") == 1 and cell.world.truth()[0][2][2, 3] > 0.04:
            cell.world.watchers.clear()
            cell.motion.stop()

    cell.world.watchers.append(stop_in_the_air)
    assert cell.refusal("housing").code == Code.STOPPED
    cell.motion.reset()
    placed = cell.picker.grasp("housing")
    assert placed.regrasps >= 2
    assert placed.found.resting_pose == cell.world.truth()[0].resting_pose
    assert cell.is_in(0, "tray/1")
    assert not cell.world.collisions


def test_a_part_with_no_room_to_be_turned_is_first_moved(make_cell):
    cell = make_cell(("housing", SIDE, 0.36, -0.28, 0))
    ring = [(0.36 + 0.05 * math.cos(a), -0.28 + 0.05 * math.sin(a)) for a in np.arange(8) * 0.785]
    corners = np.array([[-1, -1], [1, -1], [0, 1]]) * 0.004
    cell.strangers = tuple(Stranger(corners + at) for at in ring)
    cell.on_phase = lambda phase: phase == "turning" and cell.motion.stop()
    assert cell.refusal("housing").code == Code.STOPPED
    assert cell.phases.count("carrying") == 1
    assert math.dist(cell.world.truth()[0].world_from_mesh[:2, 3], (0.36, -0.28)) > 0.1


def test_a_part_that_cannot_be_turned_is_refused_before_any_motion(make_cell, config, bundle):
    nest = config.model_copy(update={"targets": {"nest": Target(x=0.4, y=0.2, face_up=UP)}})
    cell = make_cell(("bracket", DOWN, 0.45, -0.15, 0), config=nest, bundle=bundle)
    assert cell.refusal("bracket").code == Code.WRONG_FACE
    assert "reaching" not in cell.phases


def test_fingers_that_cannot_clear_the_pocket_are_refused_before_any_turn(make_cell):
    wary = JOB.model_copy(update={"grasping": JOB.grasping.model_copy(update={"margin": 0.0105})})
    cell = make_cell(("link", SIDE, 0.45, -0.15, 0), config=wary)
    assert "keeps the fingers clear" in cell.refusal("link").message
    assert "reaching" not in cell.phases


@pytest.mark.parametrize(
    ("actual", "words"),
    [(moved_tray(x=0.004), "above the floor"), (moved_tray(z=-0.004), "no floor")],
)
def test_a_part_that_does_not_seat_is_put_back(make_cell, tmp_path, actual, words):
    once = JOB.model_copy(update={"grasping": JOB.grasping.model_copy(update={"tries": 1})})
    cell = make_cell(
        ("fork", UP, 0.45, -0.15, 1), config=once, actual=actual, occupancy=tmp_path / "tray.json"
    )
    before = cell.world.truth()[0].world_from_mesh
    failure = cell.refusal("fork")
    assert (failure.code, words in failure.message) == (Code.NOT_SEATED, True)
    assert cell.world.truth()[0].world_from_mesh == pytest.approx(before, abs=0.03)
    assert math.dist(cell.world.truth()[0].world_from_mesh[:3, 3], before[:3, 3]) < 0.002
    assert not cell.world.collisions
    assert not cell.motion.fault
    cell.restart()
    assert not cell.picker.targets.occupants


def test_a_restart_takes_a_part_on_its_way_to_have_arrived(make_cell, tmp_path):
    file = tmp_path / "tray.json"
    cell = make_cell(("fork", UP, 0.45, -0.15, 1), occupancy=file)
    cell.on_phase = lambda phase: phase == "carrying" and cell.motion.stop()
    assert cell.refusal("fork").code == Code.STOPPED
    assert not cell.picker.targets.occupants
    cell.restart()
    assert list(cell.picker.targets.occupants) == ["tray/3"]

    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(UserError, match="Empty them all"):
        cell.restart()


def test_fingers_that_stay_shut_on_a_wide_part_have_not_let_go(make_cell):
    cell = make_cell(("fork", UP, 0.45, -0.15, 1))

    def jam(phase):
        if phase == "withdrawing":
            wide = cell.motion.gap() + 0.0015
            cell.motion.gap = lambda: wide
            cell.motion.grip = lambda *_: wide

    cell.on_phase = jam
    assert cell.refusal("fork").code == Code.GRIPPER_FAULT
    assert not cell.picker.targets.occupants


def test_after_a_restart_a_held_part_is_felt_with_its_own_force(make_cell):
    config = JOB.model_copy(update={"parts": {"link": PartConfig(force=3)}})
    cell = make_cell(config=config)
    grip, forces = cell.motion.grip, []
    cell.motion.grip = lambda gap, width, force: forces.append(force) or 0.032
    grip(0.032)
    assert cell.refusal().code == Code.HOLDING
    assert forces == [JOB.tool.force]


def test_empty_fingers_leave_a_pocket_after_a_restart(make_cell):
    cell = make_cell()
    inside = slots_of(JOB)["tray/1"].frame @ planar(0, 0, 0.002, 0) @ POINTING_DOWN
    cell.motion.grip(0)
    cell.motion.move(Move(inside, approach=0.03, contacts=("tray",)))
    assert cell.refusal().code == Code.NONE_SEEN
    assert JOB.arm.is_at_view(cell.motion.joints())


def test_a_release_in_a_pocket_stays_clear_of_it_even_after_a_restart(make_cell):
    cell = make_cell()
    inside = slots_of(JOB)["tray/1"].frame @ planar(0, 0, 0.002, 0) @ POINTING_DOWN
    cell.motion.grip(0.01)
    cell.motion.move(Move(inside, approach=0.03, contacts=("tray",)))
    for _ in range(2):
        cell.picker.release()
        assert cell.motion.gap() == pytest.approx(0.013, abs=0.0003)


def test_a_part_that_is_lost_in_a_regrasp_is_no_cleared_table(make_cell):
    cell = make_cell(("fork", SIDE, 0.45, -0.15, 1))
    cell.on_phase = lambda phase: (
        cell.phases[-2:] == ["withdrawing", "looking"]
        and (cell.world.move_part(0, planar(0.8, -0.5, 0.02, 0)))
    )
    with pytest.raises(Failure, match="is not seen there") as caught:
        cell.picker.clear_table(print, 1)
    assert caught.value.code == Code.DROPPED


def test_a_part_with_no_pocket_is_not_told_that_the_tray_is_full(make_cell):
    cell = make_cell(config=with_tray(slots=JOB.targets["tray"].slots[:1]))
    assert cell.refusal("fork").code == Code.UNKNOWN_TARGET
    with pytest.raises(UserError, match="the part is called 'Housing'"):
        check_cell(JOB, ["Housing", "fork", "link"])


def test_the_pockets_have_the_clearance_that_they_were_drawn_with(machined):
    for slot in slots_of(JOB).values():
        assert clearance(JOB, slot, machined.parts[slot.part]) == pytest.approx(0.0005, abs=2e-5)


@pytest.mark.parametrize(
    ("first", "words"),
    [
        (Pose(xyz=(0.046, 0.04, 0.005)), "reach into the tray"),
        (Pose(xyz=(0.045, 0.04, 0.004)), "reach into the tray"),
        (Pose(xyz=(0.045, 0.04, 0.006)), "hang in the air"),
        (Pose(xyz=(0.045, -0.2, 0.005)), "lie in pick_region"),
        (Pose(xyz=(45, 40, 5)), "hang in the air"),
        (Pose(xyz=(0.045, 0.04, 0.005), rpy=(0.3, 0, 0)), r"rests with .*\[0, 0, 1\]"),
    ],
)
def test_a_slot_that_misses_its_pocket_is_refused(machined, first, words):
    pattern = JOB.targets["tray"].slots[0].model_copy(update={"first": first})
    with pytest.raises(UserError, match=words):
        check_trays(with_tray(slots=(pattern,)), machined.parts)
