"""The operator's services and actions, against the whole simulated cell."""

import json
import subprocess
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from sensor_msgs.msg import JointState
from vision_msgs.msg import Detection3DArray

from cell.bench.judge import pose_error
from cell.remote import RemoteCell
from cell_core.bundle import load_bundle
from cell_core.config import load_config
from cell_core.errors import Code
from cell_core.slots import slots_of
from cell_geometry.vantage import vantage_of
from cell_interfaces.action import ClearTable, PickAndPlace
from cell_interfaces.srv import Grasp
from cell_ros import qos, topics
from cell_ros.calls import Action, Service, wait_until
from cell_ros.conversions import from_pose
from cell_ros.motion_client import MotionClient
from cell_sim.truth import read_truth

pytestmark = pytest.mark.cell(seed=1_000_000)
PATIENCE = 90


def grasp(cell, **request):
    return Service(cell.client, Grasp, topics.GRASP).call(Grasp.Request(**request), PATIENCE)


def settled(cell):
    wait_until(lambda: read_truth(cell.bringup.truth).at_rest, PATIENCE, "Never at rest.")
    return read_truth(cell.bringup.truth)


def true_pose(cell, part):
    truth = next(each for each in settled(cell).parts if each.name == part)
    pose = load_bundle(cell.bringup.parts).parts[part].resting_poses[truth.resting_pose]
    return pose, truth.world_from_mesh


def seated(cell, part, target):
    pose, world_from_mesh = true_pose(cell, part)
    seat = slots_of(load_config(cell.bringup.config))[target].frame
    return pose_error(pose, world_from_mesh, seat).is_seated(pose, 0)


def watch_joints(cell):
    """Fills with the arm's and the fingers' fastest speeds."""
    samples = deque()

    def note(state):
        speeds = dict(zip(state.name, np.abs(state.velocity), strict=True))
        arm = max(speeds.pop(name) for name in cell.bringup.cell.arm.joints)
        samples.append((arm, max(speeds.values())))

    cell.client.create_subscription(JointState, topics.JOINT_STATES, note, qos.SAMPLES)
    return samples


def wait_for_speed(samples):
    samples.clear()
    wait_until(lambda: samples and samples[-1][0] > 0.5, PATIENCE, "The arm never moved.")


def command(*arguments):
    done = subprocess.run(["cell", *arguments, "--json"], capture_output=True, timeout=PATIENCE)
    return done.returncode, json.loads(done.stdout.splitlines()[-1])


def test_requests_are_answered_in_a_row_and_each_runs_once(simulated_cell):
    cell, samples = simulated_cell, watch_joints(simulated_cell)
    first = grasp(cell, part="bracket", target="c", request_id="order 1")
    assert (first.success, first.placed.part, first.placed.target) == (True, "bracket", "c")
    assert grasp(cell, part="bracket", target="c", request_id="order 1") == first
    assert grasp(cell, part="cleat", request_id="order 1").code == Code.BAD_REQUEST
    assert grasp(cell, part="bracket").code == Code.NONE_SEEN
    unknown = grasp(cell, part="sprocket")
    assert (unknown.success, unknown.code) == (False, Code.UNKNOWN_PART)
    assert "bracket" in unknown.message

    with ThreadPoolExecutor() as pool:
        running = pool.submit(grasp, cell, part="cleat")
        wait_until(lambda: samples[-1][0] > 0.5, PATIENCE, "The arm never moved.")
        assert grasp(cell, part="clamp").code == Code.BUSY
        assert running.result().success
    assert seated(cell, "bracket", "c")
    assert seated(cell, "cleat", "a")
    # The gripper's driver reports a grip as aborted. The cell goes by the settled gap, and never
    # moves the arm while the fingers move.
    assert any(fingers > 0.02 for _, fingers in list(samples))
    assert not any(arm > 0.02 and fingers > 0.02 for arm, fingers in list(samples))


@pytest.mark.cell(config="wrist_camera", seed=1_000_001)
def test_the_table_is_cleared_with_the_camera_on_the_wrist(simulated_cell):
    phases = []
    action = Action(simulated_cell.client, ClearTable, topics.CLEAR_TABLE)
    result = action.call(ClearTable.Goal(), 2 * PATIENCE, feedback=lambda f: phases.append(f.phase))
    assert result.success, result.message
    assert len(result.placed) == 4
    assert all(seated(simulated_cell, each.part, each.target) for each in result.placed)
    assert (
        " ".join(dict.fromkeys(phases)) == "checking looking reaching gripping carrying withdrawing"
    )
    assert not settled(simulated_cell).collisions


def test_parts_are_published_with_their_true_yaws_only_while_wanted(simulated_cell):
    cell, frames = simulated_cell, []
    image = cell.client.resolve_topic_name(topics.COLOUR_IMAGE)
    assert cell.client.count_subscribers(image) == 0
    listener = cell.client.create_subscription(Detection3DArray, topics.PARTS, frames.append, 1)
    wait_until(lambda: len(frames) >= 3, PATIENCE, "No parts were published.")
    cell.client.destroy_subscription(listener)
    wait_until(lambda: not cell.client.count_subscribers(image), PATIENCE, "Perception runs on.")
    pixel, angles = vantage_of(cell.bringup.cell).metres_per_pixel, []
    for frame in frames:
        assert len(frame.detections) == 4
        for (found,) in (detection.results for detection in frame.detections):
            pose, truth = true_pose(cell, found.hypothesis.class_id)
            error = pose_error(pose, truth, from_pose(found.pose.pose))
            assert error.distance < 0.001
            # Which frames come, and so their noise, differs from run to run.
            assert error.angle < pixel / np.hypot(*pose.footprint.T).max()
            angles.append(error.angle)
    assert np.median(angles) < np.radians(0.5)


def test_a_burst_is_answered_in_full_and_a_repeat_can_cancel(simulated_cell):
    client, samples = simulated_cell.client, watch_joints(simulated_cell)
    action = Action(client, PickAndPlace, topics.PICK_AND_PLACE)
    services = [Service(client, Grasp, topics.GRASP) for _ in range(20)]
    for service in services:
        service.wait_for_server(PATIENCE)
    # A node that is held up finds all the requests waiting.
    grasping = simulated_cell.processes["grasping"]
    with ThreadPoolExecutor(len(services)) as pool:
        grasping.suspend()
        answers = [pool.submit(each.call, Grasp.Request(part="?"), PATIENCE) for each in services]
        time.sleep(1)
        grasping.resume()
    assert {each.result().code for each in answers} <= {Code.BUSY, Code.UNKNOWN_PART}

    request = PickAndPlace.Goal(part="flange", request_id="twice")
    first = action.send(request, PATIENCE)
    wait_for_speed(samples)
    action.send(request, PATIENCE).cancel()
    assert first.wait(PATIENCE).result.code == Code.STOPPED


def test_a_stop_latches_and_a_cancel_does_not(simulated_cell):
    cell, samples, remote = (
        simulated_cell,
        watch_joints(simulated_cell),
        RemoteCell(simulated_cell.client),
    )
    action = Action(cell.client, PickAndPlace, topics.PICK_AND_PLACE)
    goal = action.send(PickAndPlace.Goal(part="flange"), PATIENCE)
    wait_for_speed(samples)
    goal.cancel()
    outcome = goal.wait(PATIENCE)
    assert (outcome.status, outcome.result.code) == (GoalStatus.STATUS_CANCELED, Code.STOPPED)
    assert settled(cell).arm_speed < 0.01

    goal = action.send(PickAndPlace.Goal(part="flange"), PATIENCE)
    wait_until(lambda: remote.state().phase == "carrying", PATIENCE, "Nothing was carried.")
    wait_for_speed(samples)
    remote.trigger(topics.STOP)
    assert goal.wait(PATIENCE).result.code == Code.STOPPED
    status, answer = command("grasp", "flange")
    assert (status, answer["code"]) == (1, Code.STOPPED)
    assert command("status")[1]["fault"]

    assert command("reset")[0] == 0
    assert command("grasp", "flange")[1]["target"] == "a"
    assert seated(cell, "flange", "a")
    assert command("status")[1]["occupied_targets"] == ["a"]
    assert command("empty")[0] == 0
    assert command("status")[1]["occupied_targets"] == []


def test_ctrl_c_during_a_move_stops_the_arm_first(simulated_cell):
    samples = watch_joints(simulated_cell)
    action = Action(simulated_cell.client, PickAndPlace, topics.PICK_AND_PLACE)
    action.send(PickAndPlace.Goal(), PATIENCE)
    wait_for_speed(samples)
    assert set(simulated_cell.stop().values()) == {0}
    assert read_truth(simulated_cell.bringup.truth).arm_speed < 0.01
    assert not any(process.is_running() for process in simulated_cell.processes.values())


def test_a_grasp_times_out_with_a_reason_while_perception_is_down(simulated_cell):
    start = MotionClient(simulated_cell.client).joints()
    detection = simulated_cell.processes["detection"]
    detection.suspend()
    try:
        answer = grasp(simulated_cell)
    finally:
        detection.resume()
    assert answer.code == Code.TIMEOUT
    assert "detection" in answer.message
    assert MotionClient(simulated_cell.client).joints() == pytest.approx(start, abs=1e-4)
    assert grasp(simulated_cell).success
