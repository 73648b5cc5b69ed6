"""The simulator as a process, seen by a client of the drivers."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("rclpy")
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectoryPoint

from cell_core.bundle import write_parts
from cell_core.config.arm import UR
from cell_core.errors import Code, Failure
from cell_core.moves import Move
from cell_geometry.robot import FINGER_JOINTS
from cell_interfaces.msg import Fault
from cell_interfaces.srv import LoadScene
from cell_ros import images, qos, topics
from cell_ros.calls import Action, Service, wait_until
from cell_ros.client import client_node, watch_ready
from cell_ros.conversions import to_duration, to_seconds
from cell_ros.latest import Latest
from cell_ros.motion_client import MotionClient
from cell_sim.truth import read_truth

PATIENCE = 60.0
SEED = 1_000_000


@contextmanager
def simulator(folder, namespace, parts, config, config_path, **parameters):
    write_parts(folder, list(parts.values()), config.tool, {})
    truth = folder / "truth.json"
    command = [sys.executable, "-c", "from cell_sim.node import main; main()", "--ros-args"]
    command += ["-r", f"__ns:=/{namespace}", "-r", f"/clock:=/{namespace}/clock"]
    parameters |= {"parts": folder, "config": config_path, "seed": SEED, "truth": truth}
    for name, value in parameters.items():
        command += ["-p", f"{name}:={value}"]
    with (
        client_node(namespace) as node,
        subprocess.Popen(command, stdout=subprocess.PIPE) as process,
    ):
        try:
            ready = watch_ready(node)
            wait_until(lambda: ready, PATIENCE, "The simulator did not start.")
            arm = Action(node, FollowJointTrajectory, topics.FOLLOW_TRAJECTORY["ur"])
            yield SimpleNamespace(node=node, process=process, truth=truth, arm=arm)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cell(tmp_path_factory, parts, config, config_path):
    with simulator(tmp_path_factory.mktemp("cell"), "drivers", parts, config, config_path) as made:
        yield made


def listen(cell, kind, topic, profile=qos.RELIABLE):
    heard = []
    cell.node.create_subscription(kind, topic, heard.append, profile)
    return heard


def swing(cell, config, angle, seconds, final_speed=0.0):
    goal = FollowJointTrajectory.Goal()
    goal.trajectory.joint_names = UR.joints
    goal.trajectory.points = [
        JointTrajectoryPoint(
            positions=(np.array(config.arm.home) + angle * np.eye(6)[5]).tolist(),
            velocities=[final_speed] * 6,
            time_from_start=to_duration(seconds),
        )
    ]
    return cell.arm.send(goal, PATIENCE)


def verdict(goal):
    outcome = goal.wait(PATIENCE)
    return outcome.status, outcome.result.error_code


def test_trajectories_end_with_the_real_statuses(cell, config):
    with pytest.raises(Failure, match="rejected"):
        swing(cell, config, 1, 1, final_speed=0.1)
    replaced, cancelled = swing(cell, config, 1, 50), swing(cell, config, -1, 50)
    assert verdict(replaced) == (GoalStatus.STATUS_ABORTED, -1)
    cancelled.cancel()
    assert verdict(cancelled) == (GoalStatus.STATUS_CANCELED, 0)
    assert verdict(swing(cell, config, 0, 1)) == (GoalStatus.STATUS_SUCCEEDED, 0)
    assert verdict(swing(cell, config, 2, 0.05)) == (GoalStatus.STATUS_ABORTED, -4)


def test_joint_states_follow_the_fingers(cell):
    states = listen(cell, JointState, topics.JOINT_STATES)
    goal = GripperCommand.Goal()
    goal.command.position = 0.01
    result = Action(cell.node, GripperCommand, topics.GRIPPER_COMMAND["parallel"]).call(
        goal, PATIENCE
    )
    assert result.reached_goal

    def finger():
        return states[-1].position[states[-1].name.index(FINGER_JOINTS[0])]

    wait_until(lambda: states and abs(finger() - 0.01) < 1e-5, PATIENCE, "Not closed.")
    assert states[-1].name == sorted([*UR.joints, *FINGER_JOINTS])


def test_the_camera_streams_while_time_goes_on(cell, config):
    ticks, frames = listen(cell, Clock, "clock"), listen(cell, TFMessage, "/tf_static", qos.LATCHED)
    infos = listen(cell, CameraInfo, topics.CAMERA_INFO)
    wait_until(lambda: ticks and infos and frames, PATIENCE, "Nothing is published.")
    colours, depths = (listen(cell, Image, t) for t in (topics.COLOUR_IMAGE, topics.DEPTH_IMAGE))
    wait_until(lambda: len(colours) > 2 and depths, PATIENCE, "No images.")
    assert images.decode_colour(colours[0]).shape == (480, 640, 3)
    assert depths[0].encoding == "16UC1"
    assert np.nanmedian(images.decode_depth(depths[0])) == pytest.approx(0.85, abs=0.006)
    assert colours[0].header in [info.header for info in infos]
    assert images.decode_camera_info(infos[0]).distortion == config.simulation.distortion
    assert frames[0].transforms[0].child_frame_id == colours[0].header.frame_id
    assert (np.diff([to_seconds(tick.clock) for tick in ticks]) > 0).all()


def test_another_scene_is_loaded_on_request(cell):
    service = Service(cell.node, LoadScene, topics.LOAD_SCENE)

    def load(seed, *names):
        return service.call(LoadScene.Request(seed=seed, parts=names), PATIENCE).code

    assert load(SEED + 1, "bar", "bar") == Code.OK
    assert load(SEED + 2, "gear") == Code.UNKNOWN_PART
    assert load(-1) == Code.BAD_REQUEST
    truth = read_truth(cell.truth)
    assert (truth.seed, [part.name for part in truth.parts]) == (SEED + 1, ["bar", "bar"])


def test_ctrl_c_lets_the_arm_stop_and_writes_the_picture(tmp_path, parts, config, config_path):
    picture = tmp_path / "cell.png"
    with simulator(tmp_path, "exit", parts, config, config_path, film=picture) as cell:
        goal = swing(cell, config, 1, 1)
        cell.process.send_signal(signal.SIGINT)
        assert cell.process.wait(PATIENCE) == 0
        assert cell.process.stdout.read() == b""
        assert verdict(goal) == (GoalStatus.STATUS_SUCCEEDED, 0)
    assert read_truth(cell.truth).arm_speed < 0.001
    assert picture.stat().st_size > 10_000


def test_the_motion_node_latches_a_urs_stop_at_rest_and_recovers_it(
    tmp_path, parts, config, config_path
):
    """Both nodes as processes, with the simulator in the place of the UR's own driver."""
    pytest.importorskip("ur_dashboard_msgs")
    pytest.importorskip("ur_msgs")
    command = [sys.executable, "-c", "from cell_motion.node import main; main()", "--ros-args"]
    command += ["-r", "__ns:=/ur", "-r", "/clock:=/ur/clock", "-p", f"config:={config_path}"]
    command += ["-p", "drivers:=real", "-p", "use_sim_time:=true", "-p", "speed:=0.5"]
    with (
        simulator(tmp_path, "ur", parts, config, config_path, drivers="real", camera=False) as cell,
        subprocess.Popen(command) as motion,
    ):
        try:
            ready, client, fault = watch_ready(cell.node), MotionClient(cell.node), Latest()
            cell.node.create_subscription(Fault, topics.FAULT, fault.keep, qos.LATCHED)
            wait_until(lambda: "motion" in ready and fault.message, PATIENCE, "Not ready.")
            assert not cell.node.count_publishers(f"/ur/{topics.COLOUR_IMAGE}")
            assert fault.message.code == Code.OK

            stop, reset = (
                Service(cell.node, Trigger, name)
                for name in (f"/{topics.UR_STOP_PROGRAM}", topics.RESET)
            )
            assert stop.call(Trigger.Request(), PATIENCE).success
            wait_until(lambda: "not running" in fault.message.message, PATIENCE, "No fault.")
            assert reset.call(Trigger.Request(), PATIENCE).success
            goal = client.joints() + 0.1
            client.move(Move(goal))
            assert client.joints() == pytest.approx(goal, abs=1e-3)
            motion.send_signal(signal.SIGINT)
            assert motion.wait(PATIENCE) == 0
        finally:
            motion.kill()
