"""The motion node as a process, between a real client and the test double of the drivers."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("rclpy")
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from cell_core.config.arm import UR
from cell_core.errors import Code, Failure
from cell_core.moves import Move, Trajectory
from cell_core.protocols import Progress
from cell_geometry.robot import FINGER_JOINTS
from cell_interfaces.action import FollowPath
from cell_interfaces.msg import Fault, Posture
from cell_motion.gate import is_at_rest
from cell_ros import qos, topics
from cell_ros.calls import Action, Service, wait_until
from cell_ros.client import client_node, watch_ready
from cell_ros.conversions import to_header, to_seconds, to_stamp
from cell_ros.motion_client import MotionClient

NAMESPACE = "motion_test"
CANCELLED = threading.Event()
PATIENCE = 60.0
STEP = 0.01


class Drivers:
    def __init__(self, node, rig):
        self.rig, self.running = rig, None
        self.clock = node.create_publisher(Clock, "/clock", 10)
        self.states = node.create_publisher(JointState, f"/{topics.JOINT_STATES}", 10)
        node.create_timer(STEP, self.tick)
        options = {
            "callback_group": ReentrantCallbackGroup(),
            "cancel_callback": lambda _: CancelResponse.ACCEPT,
        }
        ActionServer(
            node,
            FollowJointTrajectory,
            "/" + topics.FOLLOW_TRAJECTORY["ur"],
            self.follow,
            **options,
        )
        ActionServer(
            node, GripperCommand, "/" + topics.GRIPPER_COMMAND["parallel"], self.grip, **options
        )

    def tick(self):
        rig = self.rig
        rig.clock.sleep(STEP)
        self.clock.publish(Clock(clock=to_stamp(rig.clock.now())))
        arm = rig.controller.sample()
        state = JointState(header=to_header(arm.stamp, ""), name=[*UR.joints, FINGER_JOINTS[0]])
        state.position = [*arm.positions.tolist(), float(rig.fingers.gap / 2)]
        state.velocity = [*arm.velocities.tolist(), 0.0]
        self.states.publish(state)
        if self.running and self.running[0].is_cancel_requested:
            rig.controller.cancel()
            self.end("canceled")
        elif self.running and rig.controller.progress() is Progress.SUCCEEDED:
            self.end("succeed")

    def end(self, verdict):
        (handle, ended), self.running = self.running, None
        getattr(handle, verdict)()
        ended.set_result(None)

    async def follow(self, handle):
        if self.running:
            self.end("abort")
        points = handle.request.trajectory.points
        rows = [
            (to_seconds(p.time_from_start), p.positions, p.velocities, p.accelerations)
            for p in points
        ]
        start = to_seconds(handle.request.trajectory.header.stamp)
        self.rig.controller.follow(Trajectory(*map(np.array, zip(*rows, strict=True))), start)
        self.running = handle, Future()
        await self.running[1]
        return FollowJointTrajectory.Result()

    def grip(self, handle):
        """Gives up at once, as some drivers do on a good grasp."""
        command = handle.request.command
        self.rig.fingers.command(2 * command.position, 0.0, command.max_effort)
        handle.abort()
        return GripperCommand.Result()


@pytest.fixture
def cell(rig, config_path):
    command = [sys.executable, "-c", "from cell_motion.node import main; main()", "--ros-args"]
    command += ["-r", f"__ns:=/{NAMESPACE}", "-p", f"config:={config_path}"]
    with (
        client_node(NAMESPACE) as node,
        ThreadPoolExecutor() as pool,
        subprocess.Popen([*command, "-p", "use_sim_time:=true", "-p", "drivers:=mock"]) as process,
    ):
        try:
            Drivers(node, rig)
            faults, ready, client = [], watch_ready(node), MotionClient(node, CANCELLED)
            node.create_subscription(Fault, topics.FAULT, faults.append, qos.LATCHED)
            stop, reset = (Service(node, Trigger, name) for name in (topics.STOP, topics.RESET))
            wait_until(lambda: ready and faults and client.ready(), PATIENCE, "Not ready.")

            def start_moving(move):
                outcome = pool.submit(client.move, move)
                moving = lambda: not is_at_rest(rig.controller.sample())  # noqa: E731
                wait_until(moving, PATIENCE, "The arm did not start.")
                return outcome

            yield SimpleNamespace(
                node=node,
                client=client,
                process=process,
                faults=faults,
                start_moving=start_moving,
                stop=lambda: stop.call(Trigger.Request(), PATIENCE),
                reset=lambda: reset.call(Trigger.Request(), PATIENCE),
            )
        finally:
            process.kill()


@pytest.fixture
def across(down):
    return Move(down(0.4, -0.3, 0.01, 1.2), approach=0.06)


def assert_braked(rig, outcome):
    assert outcome.exception(PATIENCE).code == Code.STOPPED
    assert is_at_rest(rig.controller.sample())
    assert rig.controller.cancels == 0
    assert np.abs(rig.controller.positions - rig.controller.sent[-2].positions[-1]).max() > 0.01


def test_requests_and_refusals_pass_through(cell, rig, config, layout, down, across):
    cell.client.check([across])
    cell.client.move(across)
    assert layout.kinematics.tool_pose(cell.client.joints()) == pytest.approx(across.goal, abs=1e-3)
    rig.fingers.part = 0.03
    assert cell.client.grip(0) == cell.client.gap() == pytest.approx(0.03)
    with pytest.raises(Failure, match="cannot reach") as caught:
        cell.client.move(Move(down(2, 0, 0.1)))
    assert caught.value.code == Code.UNREACHABLE

    path = FollowPath.Goal(waypoints=[Posture(joints=config.arm.home)])
    assert Action(cell.node, FollowPath, topics.FOLLOW).call(path, PATIENCE).code == Code.OK
    assert cell.client.joints() == pytest.approx(config.arm.home, abs=1e-3)


def test_cancel_stop_and_ctrl_c_each_brake_the_arm(cell, rig, across):
    outcome = cell.start_moving(across)
    CANCELLED.set()
    try:
        assert_braked(rig, outcome)
    finally:
        CANCELLED.clear()

    outcome = cell.start_moving(across)
    assert cell.stop().success
    assert_braked(rig, outcome)
    wait_until(lambda: cell.faults[-1].code == Code.STOPPED, PATIENCE, "No fault was published.")
    with pytest.raises(Failure, match="until a reset"):
        cell.client.joints()
    assert cell.reset().success
    wait_until(lambda: cell.faults[-1].code == Code.OK, PATIENCE, "The fault was not withdrawn.")

    outcome = cell.start_moving(across)
    cell.process.send_signal(signal.SIGINT)
    assert cell.process.wait(PATIENCE) == 0
    assert_braked(rig, outcome)
