"""The real moveit_py clears the simulated table."""

import itertools
from contextlib import closing
from importlib.util import find_spec

import pytest
from sensor_msgs.msg import JointState

from cell.bench.judge import pose_error
from cell.bench.pick import InProcessRig, attempts
from cell.bringup import read_arguments
from cell.in_process import SimulatedCell
from cell_core.config import Obstacle
from cell_core.slots import slots_of
from cell_interfaces.action import ClearTable, PickAndPlace
from cell_motion.moveit.planner import MoveItPlanner
from cell_motion.moveit.settings import SETTINGS_FILE
from cell_ros import qos, topics
from cell_ros.calls import Action, wait_until
from cell_sim.truth import read_truth

pytestmark = pytest.mark.skipif(not find_spec("moveit"), reason="moveit_py is not installed")
PATIENCE = 180
# Between the pick region and the targets.
POST = Obstacle(xyz=(0.47, 0.075, 0.08), size=(0.06, 0.01, 0.16))


@pytest.mark.parametrize(("robot", "obstacles"), [("ur5e", {"post": POST}), ("fr3", {})])
def test_the_table_is_cleared_with_every_path_from_ompl(robot, obstacles, tmp_path):
    bringup, settings = read_arguments(robot=robot), tmp_path / "planning.yaml"
    settings.write_text(SETTINGS_FILE.read_text().replace("first: true", "first: false"))
    config = bringup.cell.model_copy(update={"obstacles": bringup.cell.obstacles | obstacles})
    with closing(MoveItPlanner(config, settings)) as planner:
        cell = SimulatedCell(config, bringup.bundle, bringup.mode, planner=planner)
        with closing(cell.world):
            picks = attempts(InProcessRig(cell), config, bringup.bundle, 1000)
            assert [pick.message for pick in itertools.islice(picks, 4)] == [""] * 4


@pytest.mark.cell(planner="moveit", config="wrist_camera", seed=1_000_001)
def test_the_table_is_cleared_over_ros_and_ctrl_c_ends_all_cleanly(simulated_cell):
    cell = simulated_cell
    (moveit,) = cell.processes["motion"].children()
    result = Action(cell.client, ClearTable, topics.CLEAR_TABLE).call(ClearTable.Goal(), PATIENCE)
    assert (result.success, len(result.placed)) == (True, 4), result.message
    wait_until(lambda: read_truth(cell.bringup.truth).at_rest, PATIENCE, "Never at rest.")
    truth = read_truth(cell.bringup.truth)
    assert not truth.collisions
    targets = {each.part: each.target for each in result.placed}
    for name, resting_pose, world_from_mesh in truth.parts:
        pose = cell.bringup.bundle.parts[name].resting_poses[resting_pose]
        seat = slots_of(cell.bringup.cell)[targets[name]].frame
        assert pose_error(pose, world_from_mesh, seat).is_seated(pose, 0)

    names = [f"{space}/{name}" for name, space in cell.client.get_node_names_and_namespaces()]
    names += [name for name, _ in cell.client.get_topic_names_and_types()]
    assert not [name for name in names if "moveit" in name or "planning_scene" in name]
    assert set(cell.stop().values()) == {0}
    assert not moveit.is_running()


@pytest.mark.cell(planner="moveit", seed=1_000_000)
def test_a_killed_moveit_is_replaced_and_ctrl_c_stops_the_arm_first(simulated_cell):
    cell, motion = simulated_cell, simulated_cell.processes["motion"]
    (killed,) = motion.children()
    killed.kill()
    speeds = []

    def note(state):
        joints = cell.bringup.cell.arm.joints
        speeds.extend(
            abs(v) for name, v in zip(state.name, state.velocity, strict=True) if name in joints
        )

    cell.client.create_subscription(JointState, topics.JOINT_STATES, note, qos.SAMPLES)
    Action(cell.client, PickAndPlace, topics.PICK_AND_PLACE).send(PickAndPlace.Goal(), PATIENCE)
    wait_until(lambda: max(speeds, default=0) > 0.5, PATIENCE, "The arm never moved.")
    (moveit,) = motion.children()
    assert moveit != killed
    assert set(cell.stop().values()) == {0}
    assert read_truth(cell.bringup.truth).arm_speed < 0.01
    assert not moveit.is_running()
