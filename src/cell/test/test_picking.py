"""The pick sequence against the physics, with the real perception."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from cell.bench.judge import pose_error
from cell.bench.pick import InProcessRig, attempts
from cell.in_process import SimulatedCell
from cell.resources import config_path
from cell_core.config import PartConfig, Target, load_config
from cell_core.errors import Code, Failure
from cell_core.moves import Move
from cell_core.poses import planar
from cell_core.sightings import Stranger
from cell_core.slots import slots_of
from cell_grasping.picker import Picker
from cell_grasping.watcher import Watcher

BRACKET = ("bracket", 0.45, -0.15, 0.4)


def code_of(call, *arguments):
    with pytest.raises(Failure) as caught:
        call(*arguments)
    return caught.value.code


def seated(cell, index, target):
    cell.world.advance(0.3)
    name, resting_pose, world_from_mesh = cell.world.truth()[index]
    pose = cell.world.parts[name].resting_poses[resting_pose]
    return pose_error(pose, world_from_mesh, slots_of(cell.world.config)[target].frame).is_seated(
        pose, 0
    )


def when(cell, condition, act, times=1):
    """Interfere each time the simulation starts to meet a condition."""
    state = {"met": False, "left": times}

    def watch():
        met = condition()
        if met and not state["met"] and state["left"]:
            state["left"] -= 1
            act()
        state["met"] = met

    cell.world.watchers.append(watch)


def tool(cell):
    return cell.world.kinematics.tool_pose(cell.world.joint_sample().positions)[:3, 3]


def in_the_air(cell):
    return lambda: cell.world.truth()[0].world_from_mesh[2, 3] > 0.03


@pytest.mark.parametrize("name", ["fixed_camera", "wrist_camera"])
def test_a_scene_with_distractors_is_cleared(bundle, name):
    config = load_config(config_path(name))
    cell = SimulatedCell(config, bundle, "high-precision")
    results = itertools.islice(attempts(InProcessRig(cell), config, bundle, 1000), 4)
    assert [each.failure for each in results] == [""] * 4
    assert code_of(cell.picker.grasp) == Code.NONE_SEEN


def test_targets_are_named_reserved_and_filled(config, lay_out):
    targets = {"nest": Target(x=0.4, y=0.2, yaw=2.0), "spare": Target(x=0.55, y=0.2)}
    parts = {"bracket": PartConfig(target="nest")}
    changed = config.model_copy(update={"targets": targets, "parts": parts})
    cell = lay_out(BRACKET, ("cleat", 0.4, -0.28, 1), ("clamp", 0.5, -0.02, 2), config=changed)
    grasp = cell.picker.grasp
    assert code_of(grasp, "sprocket") == Code.UNKNOWN_PART
    assert code_of(grasp, "bracket", "bin") == Code.UNKNOWN_TARGET
    assert code_of(grasp, "flange") == Code.NONE_SEEN
    assert grasp("cleat").target == "spare"
    assert code_of(grasp, "clamp") == Code.TARGET_OCCUPIED
    assert grasp("bracket").target == "nest"
    assert code_of(grasp, "clamp", "nest") == Code.TARGET_OCCUPIED
    assert seated(cell, 0, "nest")
    assert seated(cell, 1, "spare")


def test_a_part_in_view_but_outside_the_pick_region_is_left(config, lay_out):
    region = config.pick_region.model_copy(update={"y": (-0.35, -0.2)})
    cell = lay_out(BRACKET, config=config.model_copy(update={"pick_region": region}))
    assert len(cell.locate(cell.clock.now()).parts) == 1
    assert code_of(cell.picker.grasp) == Code.NONE_SEEN


def test_an_unreachable_target_is_refused_before_the_arm_moves(config, lay_out):
    far = config.model_copy(update={"targets": {"far": Target(x=0.84, y=0.54)}})
    cell = lay_out(BRACKET, config=far)
    start = tool(cell)
    assert code_of(cell.picker.grasp) == Code.UNREACHABLE
    assert tool(cell) == pytest.approx(start)


def with_strangers(cell, *rectangles):
    """Have perception also report objects at these (x, y) bounds."""
    locate = cell.locate
    strangers = tuple(
        Stranger(np.array([[x[0], y[0]], [x[1], y[0]], [x[1], y[1]], [x[0], y[1]]]))
        for x, y in rectangles
    )
    cell.locate = lambda after: replace(locate(after), strangers=strangers)


# The cleat is 62 x 38 mm, and is best held across its width, along y.
CLEAT = ("cleat", 0.45, -0.15, 0)
BESIDE = ((0.4, 0.5), (-0.127, -0.11))
AT_THE_END = ((0.488, 0.5), (-0.2, -0.1))
ON_TOP = ((0.465, 0.475), (-0.155, -0.145))


@pytest.mark.parametrize(("walls", "closing_axis"), [((), 1), ((BESIDE,), 0)])
def test_the_fingers_close_from_where_they_have_room(lay_out, walls, closing_axis):
    cell, directions = lay_out(CLEAT), []
    with_strangers(cell, *walls)
    pose = cell.world.kinematics.tool_pose

    def note():
        directions.append(pose(cell.world.joint_sample().positions)[:3, 0])

    when(cell, lambda: tool(cell)[2] < 0.01, note)
    assert seated(cell, 0, cell.picker.grasp().target)
    assert abs(directions[0][closing_axis]) > 0.99


@pytest.mark.parametrize("walls", [(BESIDE, AT_THE_END), (ON_TOP,)])
def test_a_part_that_is_hemmed_in_or_covered_is_blocked(lay_out, walls):
    cell = lay_out(CLEAT)
    with_strangers(cell, *walls)
    start = tool(cell)
    assert code_of(cell.picker.grasp) == Code.BLOCKED
    assert tool(cell) == pytest.approx(start)


@pytest.mark.parametrize("nudges", [1, 3])
def test_a_miss_is_tried_again_but_not_for_ever(lay_out, nudges):
    cell = lay_out(("bracket", 0.45, -0.05, 0.4))

    def nudge():
        cell.world.move_part(0, planar(0, -0.09, 0, 0) @ cell.world.truth()[0].world_from_mesh)

    when(cell, lambda: tool(cell)[2] < 0.1, nudge, nudges)
    if nudges == 1:
        assert cell.picker.grasp().tries == 2
        assert seated(cell, 0, "a")
    else:
        assert code_of(cell.picker.grasp) == Code.MISSED
        assert not cell.picker.targets.occupants


def test_nothing_is_set_down_where_a_dropped_part_may_lie(lay_out):
    cell = lay_out(BRACKET, ("cleat", 0.4, -0.28, 1))
    when(cell, in_the_air(cell), lambda: cell.world.remove_part(0))
    assert code_of(cell.picker.grasp, "bracket") == Code.DROPPED
    assert cell.picker.grasp("cleat").target == "b"


def test_a_part_stopped_on_its_target_is_not_let_go_after_the_arm_is_jogged(
    config, bundle, lay_out
):
    cell = lay_out(BRACKET)
    stops = ["withdrawing"]

    class Stopper(Watcher):
        def announce(self, phase):
            if phase in stops:
                stops.clear()
                cell.motion.stop()

    picker = Picker(config, bundle, cell, cell.motion, cell.motion, cell.clock, Stopper())
    assert code_of(picker.grasp) == Code.STOPPED
    cell.motion.reset()
    cell.motion.move(Move(np.array(config.arm.home), retreat=0.05, contacts=("a",)))
    assert picker.grasp().target == "a"
    assert seated(cell, 0, "a")


def test_a_blind_camera_is_not_an_empty_table(lay_out):
    cell = lay_out(BRACKET)
    stamp, image, view = cell.capture(cell.clock.now())
    for blind in (image // 40, np.full_like(image, 255)):
        assert code_of(cell.pipeline.see, stamp, blind, view) == Code.BAD_CAMERA


def test_after_a_stop_in_the_air_the_part_is_kept_and_then_delivered(lay_out):
    cell = lay_out(BRACKET, ("cleat", 0.4, -0.28, 1))
    when(cell, in_the_air(cell), cell.motion.stop)
    assert code_of(cell.picker.grasp, "bracket") == Code.STOPPED
    assert code_of(cell.picker.grasp, "bracket") == Code.STOPPED
    cell.motion.reset()
    assert code_of(cell.picker.grasp, "cleat") == Code.HOLDING
    assert in_the_air(cell)()
    assert seated(cell, 0, cell.picker.grasp().target)


@pytest.mark.parametrize("delay", [0.4, 1.0, 1.6, 2.0, 2.3, 2.6, 3.0, 3.5, 3.9, 4.2, 4.5, 4.9])
def test_work_resumes_after_a_stop_at_any_moment(lay_out, delay):
    cell = lay_out(BRACKET, ("cleat", 0.4, -0.28, 1))
    cell.picker.grasp("cleat")
    start = cell.world.time
    when(cell, lambda: cell.world.time > start + delay * 0.9, cell.motion.stop)
    reported = []
    assert code_of(cell.picker.clear_table, reported.append) == Code.STOPPED
    cell.motion.reset()
    cell.picker.clear_table(reported.append)
    assert [(each.found.part, each.target) for each in reported] == [("bracket", "b")]
    assert seated(cell, 0, "b")
    assert list(cell.picker.targets.occupants) == ["a", "b"]
    assert not cell.world.collisions


def test_a_restarted_cell_does_not_drop_what_it_holds(config, bundle, lay_out):
    cell = lay_out(BRACKET)
    when(cell, in_the_air(cell), cell.motion.stop)
    code_of(cell.picker.grasp)
    cell.motion.reset()
    restarted = Picker(config, bundle, cell, cell.motion, cell.motion, cell.clock)
    assert code_of(restarted.grasp) == Code.HOLDING
    assert in_the_air(cell)()
    restarted.release()
    cell.world.advance(1)
    assert not in_the_air(cell)()
