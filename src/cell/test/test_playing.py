"""The wire loop in the simulated cell, with the shipped policy and no ROS."""

import math
from dataclasses import replace

import numpy as np
import pytest

from cell.bringup import read_arguments
from cell.graph import nodes
from cell.resources import config_path
from cell_core.camera import Shot
from cell_core.config import load_config
from cell_core.errors import Code, Failure, UserError
from cell_core.poses import from_rpy, planar
from cell_core.streams import Segment, Stream
from cell_geometry.games import read_game
from cell_geometry.rig import LOOP_FROM_TOOL, Rig
from cell_motion.arm import Motion
from cell_policy.pilot import Pilot
from cell_policy.player import Player
from cell_sim.drivers import Drivers
from cell_sim.scenes import make_scene
from cell_sim.umpire import Umpire
from cell_sim.world import World

SEED = 1001
SHIPPED = load_config(config_path("wire_loop"))


def changed(config, section, **changes):
    return config.model_copy(update={section: getattr(config, section).model_copy(update=changes)})


class Cell:
    def __init__(self):
        self.world = world = World(SHIPPED, {})
        world.cabinet.guarding = True
        self.scene = make_scene(SHIPPED, (), SEED)
        self.camera, self.umpire = world.make_camera(), Umpire(world)
        self.rig, self.loops = Rig(SHIPPED, world.kinematics), []
        world.watchers.append(
            lambda: self.loops.append(self.rig.loop_pose(world.joint_sample().positions)[:3, 3])
        )

    def restart(self, **changes):
        self.world.load(replace(self.scene, **changes))
        drivers = Drivers(self.world, charge=False)
        self.motion = Motion(
            SHIPPED, drivers.controller, drivers.fingers, drivers.clock, robot=drivers.robot
        )
        self.motion.start()
        self.loops.clear()

    def shot(self):
        frame = self.camera.shoot(self.world.state(), int(self.world.time * 100))
        return Shot(frame.stamp, frame.image, self.camera.view(frame.joints))

    def play(self, eye=None, **settings):
        config = changed(SHIPPED, "wire_loop", **settings)
        return Player(config, self.motion, eye or self.shot).play()

    def failure(self, eye=None, **settings):
        with pytest.raises(Failure) as raised:
            self.play(eye, **settings)
        assert self.motion.fault is None
        assert np.abs(self.world.joint_sample().velocities).max() < 0.02
        return raised.value


@pytest.fixture(scope="module")
def _cell():
    cell = Cell()
    yield cell
    cell.camera.close()
    cell.world.close()


@pytest.fixture
def cell(_cell):
    _cell.restart()
    return _cell


def test_a_whole_wire_is_played_in_one_motion_and_recorded(cell, tmp_path):
    assert "reached the goal" in cell.play(experience=str(tmp_path / "games"))
    tally = cell.umpire.tally()
    assert tally.arrived
    assert not cell.world.collisions
    assert tally.least_speed > 0.005
    assert tally.command_step <= 1
    assert tally.progress / tally.seconds > 0.85 * 0.05
    (game,) = map(read_game, (tmp_path / "games").iterdir())
    assert len(game.actions) > 30
    assert not game.touched


def test_a_contact_ends_the_game_and_the_next_goes_by_the_reset_plane(cell, tmp_path):
    def mirrored():
        shot = cell.shot()
        return replace(shot, image=np.ascontiguousarray(shot.image[:, ::-1]))

    assert cell.failure(mirrored, experience=str(tmp_path)).code is Code.CONTACT
    assert {each.other for each in cell.world.collisions} == {"wire"}
    (game,) = map(read_game, tmp_path.iterdir())
    assert game.touched

    touches, where = len(cell.world.collisions), cell.loops[-1]
    cell.loops.clear()
    assert cell.failure(lambda: None).code is Code.STALE_CAMERA
    low = [loop for loop in cell.loops if loop[2] < 0.085]
    ends = where[:2], SHIPPED.wire_loop.start[:2]
    assert max(min(math.dist(loop[:2], end) for end in ends) for loop in low) < 0.001
    assert cell.loops[-1] == pytest.approx([*ends[1], 0.05], abs=5e-4)
    assert len(cell.world.collisions) == touches


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        ("silent", Code.STALE_CAMERA, "No frame came"),
        ("broken", Code.INTERNAL, "The policy failed"),
        ("covered", Code.BAD_CAMERA, "blank"),
    ],
)
def test_a_camera_that_fails_means_a_smooth_stop(cell, fault, code, message):
    shots = []

    def eye():
        if len(shots) < 3:
            shots.append(cell.shot())
            return shots[-1]
        if fault == "silent":
            return shots[-1]
        image = shots[-1].image[:0] if fault == "broken" else np.full_like(shots[-1].image, 60)
        return replace(cell.shot(), image=image)

    failure = cell.failure(eye)
    assert (failure.code, message in failure.message) == (code, True)
    assert 0.03 < cell.umpire.tally().progress < 0.2
    assert cell.umpire.tally().command_step <= 1
    assert not cell.world.collisions


def test_the_loop_keeps_to_its_region_and_its_length(cell, tmp_path):
    x, y, _ = SHIPPED.wire_loop.start
    region = SHIPPED.wire_loop.region.model_copy(
        update={"x": (x - 0.1, x + 0.1), "y": (y - 0.1, y + 0.1)}
    )
    assert "out of wire_loop.region" in cell.failure(region=region).message
    assert region.contains(*cell.loops[-1][:2])
    assert "max_length" in cell.failure(max_length=0.05, experience=str(tmp_path)).message
    assert not list(tmp_path.iterdir())


def test_a_finger_that_lands_on_the_wire_goes_no_further(cell):
    laid = cell.scene.wire
    cell.restart(wire=replace(laid, world_from_wire=planar(0.022, 0, 0, 0) @ laid.world_from_wire))
    failure = cell.failure()
    assert (failure.code, "came down" in failure.message) == (Code.CONTACT, True)
    assert cell.loops[-1][2] > 0.062


def test_closed_fingers_open_before_they_come_down(cell):
    cell.motion.grip(0.0)
    assert cell.failure(lambda: None).code is Code.STALE_CAMERA
    assert cell.motion.gap() == pytest.approx(0.04, abs=0.001)
    assert not cell.world.collisions


def test_a_tilted_loop_is_not_dragged_off_the_wire(cell):
    cell.failure(lambda: None)
    loop = cell.rig.loop_pose(cell.motion.joints())
    tilted = loop @ from_rpy((0, 0, 0), (0, 0.1, 0)) @ LOOP_FROM_TOOL
    cell.motion.stream(Stream(0.05, 1), lambda _: [Segment(0, tilted[None], last=True)])
    before = cell.motion.joints()
    assert cell.failure().code is Code.BLOCKED
    assert cell.motion.joints() == pytest.approx(before, abs=1e-3)


def test_a_hard_contact_is_recorded_as_one(cell, tmp_path):
    def eye():
        if cell.umpire.tally().progress > 0.05:
            cell.world.force_sensor.push = np.array([90.0, 0, 0])
            cell.world.disturb()
        return cell.shot()

    with pytest.raises(Failure, match="recorded in") as raised:
        cell.play(eye, experience=str(tmp_path))
    cell.world.force_sensor.push = np.zeros(3)
    assert raised.value.code is Code.CONTACT
    assert read_game(next(tmp_path.iterdir())).touched


def test_a_full_disk_loses_no_game(cell, tmp_path):
    (tmp_path / "file").touch()
    near = tuple((cell.scene.wire.rings[40].mean(axis=0))[:2])
    assert "not recorded" in cell.play(goal=near, experience=str(tmp_path / "file" / "games"))


def test_a_camera_or_a_policy_that_does_not_suit_is_refused(cell):
    moved = SHIPPED.camera.pose.model_copy(update={"xyz": (0.0, 0.03, 0.02)})
    with pytest.raises(UserError, match=r"15.0\] mm"):
        Pilot(changed(SHIPPED, "camera", pose=moved))
    with pytest.raises(UserError, match="was not trained on the wire loop"):
        Pilot(
            changed(
                SHIPPED, "wire_loop", policy=str(config_path("assembly").with_suffix("") / "lip")
            )
        )
    with pytest.raises(UserError, match="40 mm apart"):
        Pilot(changed(SHIPPED, "tool", stroke=0.02))
    shot = cell.shot()
    narrow = replace(shot.view, intrinsics=replace(shot.view.intrinsics, fx=90, fy=90))
    with pytest.raises(Failure, match="sees less than the policy needs"):
        Pilot(SHIPPED).observe(replace(shot, view=narrow), np.zeros(4))


def test_the_task_chooses_the_cell_file_and_the_nodes():
    bringup = read_arguments(task="wire-loop")
    assert [spec.name for spec in nodes(bringup)] == ["simulator", "motion", "policy"]
    for arguments, message in (
        ({"task": "wire_loop", "config": "fixed_camera"}, "has no wire_loop"),
        ({"task": "pick", "config": "wire_loop"}, "has a wire_loop"),
        ({"task": "wire_loop", "step": True}, "are for picking"),
        ({"task": "weld"}, "task must be"),
        ({"task": "wire_loop", "sim": "gazebo"}, "Gazebo has no wire"),
    ):
        with pytest.raises(UserError, match=message):
            read_arguments(**arguments)
