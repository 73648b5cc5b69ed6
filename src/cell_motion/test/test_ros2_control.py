"""The executor and the gripper adapter on ros2_control's own controllers, with mock hardware."""

import json
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")
pytest.importorskip("controller_manager_msgs")
from ament_index_python import get_packages_with_prefixes
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from cell.claims import private_domain
from cell_core.config import ToolConfig
from cell_core.errors import Code, Failure
from cell_core.moves import Move, Trajectory
from cell_core.protocols import Progress
from cell_motion.adapters.plain import PlainArm
from cell_motion.arm import Motion
from cell_motion.drivers import Drivers
from cell_motion.executor import Executor
from cell_motion.latch import Latch
from cell_motion.spline import PERIOD, Spline, smooth
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.client import client_node
from cell_ros.clock import NodeClock
from cell_ros.conversions import to_seconds
from cell_ros.polled import Polled

PATIENCE = 120.0
RATE = 500
SCALING = "speed_scaling/speed_scaling_factor"
ARM = topics.ARM_CONTROLLERS["ur"]
ARM_TYPES = [
    "joint_trajectory_controller/JointTrajectoryController",
    "ur_controllers/ScaledJointTrajectoryController",
]
GRIPPER_TYPES = {
    "gripper_controllers": "position_controllers/GripperActionController",
    "parallel_gripper_controller": "parallel_gripper_action_controller/GripperActionController",
}


def executable(package, name=""):
    prefixes = get_packages_with_prefixes()
    if package not in prefixes:
        pytest.skip(f"{package} is not installed")
    return f"{prefixes[package]}/lib/{package}/{name}"


def description(positions):
    links = "".join(
        f'<link name="{name}_link"/><joint name="{name}" type="revolute"><parent link="base"/>'
        f'<child link="{name}_link"/><limit lower="-7" upper="7" effort="99" velocity="4"/></joint>'
        for name in positions
    )
    interfaces = "".join(
        f'<joint name="{name}"><command_interface name="position"/>'
        f'<state_interface name="position"><param name="initial_value">{value}</param>'
        '</state_interface><state_interface name="velocity"><param name="initial_value">0</param>'
        "</state_interface></joint>"
        for name, value in positions.items()
    )
    interfaces += (
        '<gpio name="speed_scaling"><command_interface name="speed_scaling_factor"/>'
        '<state_interface name="speed_scaling_factor"><param name="initial_value">1.0</param>'
        "</state_interface></gpio>"
    )
    return (
        f'<robot name="mock"><link name="base"/>{links}<ros2_control name="mock" type="system">'
        '<hardware><plugin>mock_components/GenericSystem</plugin><param name="calculate_dynamics">'
        f"true</param></hardware>{interfaces}</ros2_control></robot>"
    )


@contextmanager
def controlled(folder, config, config_path, arm_type, gripper_type):
    """With the settings that the launch file gives a UR's controller."""
    executable("forward_command_controller")
    joints, gripper = config.arm.joints, topics.GRIPPER_CONTROLLERS[config.tool.driver]
    settings = yaml.safe_load((config_path.parent / "drivers/ur_controllers.yaml").read_text())
    settings[ARM]["ros__parameters"] |= {
        "joints": list(joints),
        "command_interfaces": ["position"],
        "state_interfaces": ["position", "velocity"],
    } | (
        {"speed_scaling_interface_name": SCALING}
        if arm_type.startswith("ur_")
        else {"speed_scaling": {"state_interface": SCALING}}
    )
    types = {
        "states": "joint_state_broadcaster/JointStateBroadcaster",
        "slider": "forward_command_controller/ForwardCommandController",
        ARM: arm_type,
        gripper: gripper_type,
    }
    managed = {name: {"type": kind} for name, kind in types.items()}
    quiet = {"update_rate": RATE, "overruns": {"print_warnings": False}}
    settings["controller_manager"] = {"ros__parameters": quiet | managed}
    device, interface = SCALING.split("/")
    settings["slider"] = {"ros__parameters": {"joints": [device], "interface_name": interface}}
    settings[gripper] = {"ros__parameters": {"joint": config.tool.joint}}
    file = folder / "controllers.yaml"
    file.write_text(yaml.safe_dump(json.loads(json.dumps(settings))))  # rcl reads no aliases

    manager = [executable("controller_manager", "ros2_control_node"), "--ros-args"]
    with (
        private_domain(),
        client_node("") as node,
        subprocess.Popen([*manager, "--params-file", file]) as process,
    ):
        try:
            start = dict(zip(joints, config.arm.home, strict=True)) | {config.tool.joint: 0.0}
            descriptions = node.create_publisher(String, "robot_description", qos.LATCHED)
            descriptions.publish(String(data=description(start)))
            spawn = [executable("controller_manager", "spawner"), *types, "--param-file", file]
            subprocess.run(spawn, check=True, timeout=PATIENCE)

            node.config, node.drivers = config, "mock"
            node.driver_name, node.joint_states = str, topics.JOINT_STATES
            clock = NodeClock(node)
            drivers = Drivers(node, clock)
            drivers.wait(PATIENCE)
            yield SimpleNamespace(node=node, clock=clock, drivers=drivers)
        finally:
            process.kill()


class Arm:
    def __init__(self, real, config):
        self.clock, self.controller = real.clock, real.drivers.controller
        self.scaling = 1.0
        self.robot = PlainArm(lambda: self.scaling)
        self.motion = Motion(
            config, self.controller, real.drivers.fingers, self.clock, robot=self.robot
        )
        self._joint = config.arm.joints[0]
        self._states = Polled(real.node, JointState, topics.JOINT_STATES, depth=5000)
        self._slider = real.node.create_publisher(Float64MultiArray, "slider/commands", qos.LATCHED)
        wait_until(self._slider.get_subscription_count, PATIENCE, "No speed scaling.")

    def slide(self, share):
        self.scaling = share
        self._slider.publish(Float64MultiArray(data=[share]))
        self.clock.sleep(0.2)
        self._states.take()

    def swing(self, angle):
        return Move(self.motion.joints() + angle * np.eye(6)[0])

    def recording(self):
        """Stamps and the first joint's commands since the last call. The mock echoes them."""
        states = self._states.take()
        stamps = [to_seconds(state.header.stamp) for state in states]
        angles = [state.position[state.name.index(self._joint)] for state in states]
        return np.array(stamps), np.array(angles)


@pytest.fixture(scope="module", params=ARM_TYPES)
def running(request, tmp_path_factory, config, config_path):
    executable(request.param.split("/")[0])
    gripper = GRIPPER_TYPES["parallel_gripper_controller"]
    with controlled(
        tmp_path_factory.mktemp("arm"), config, config_path, request.param, gripper
    ) as real:
        yield Arm(real, config)


@pytest.fixture
def arm(running, config):
    running.slide(1.0)
    running.motion.reset()
    running.motion.move(Move(np.array(config.arm.home)))
    return running


def after(arm, seconds):
    due = arm.clock.now() + seconds
    return lambda: arm.clock.now() > due


def largest_step_back(angles):
    """For a joint that is meant only to fall."""
    return (angles - np.minimum.accumulate(angles)).max()


def test_a_move_arrives_and_the_controller_reports_its_own_clock(arm):
    arm.slide(0.5)
    move = arm.swing(-0.3)
    arm.motion.move(move)
    assert arm.motion.joints() == pytest.approx(move.goal, abs=2e-4)

    start, rest = arm.motion.joints(), np.zeros((2, 6))
    arm.controller.follow(Trajectory(np.array([0, 9.0]), np.array([start, start]), rest, rest))
    reports = []
    for _ in range(2):
        arm.clock.sleep(0.6)
        reports.append(arm.controller.report())
    elapsed, advanced = np.diff(reports, axis=0)[0]
    assert advanced == pytest.approx(0.5 * elapsed, abs=0.02)


@pytest.mark.parametrize("scaling", [1.0, 0.8, 0.5, 0.2])
def test_a_cancel_replaces_the_trajectory_with_no_jump(arm, scaling):
    arm.slide(scaling)
    move, start = arm.swing(-1.0), arm.motion.joints()[0]
    with pytest.raises(Failure) as caught:
        arm.motion.move(move, lambda: arm.controller.sample().positions[0] < start - 0.12)
    assert (caught.value.code, arm.motion.fault) == (Code.STOPPED, None)
    stamps, angles = arm.recording()
    assert move.goal[0] + 0.05 < angles[-1] < start - 0.12
    assert largest_step_back(angles) < 0.002
    # The plan stays under 2.3 rad/s. A lead-in skips two cycles, and a late cycle makes up its own.
    assert (-np.diff(angles) < 2.3 * (scaling * np.diff(stamps) + 3 / RATE)).all()


def test_a_stop_at_zero_speed_leaves_nothing_to_resume(arm):
    def stalled_then_cancelled():
        if arm.scaling and arm.controller.sample().positions[0] < start - 0.1:
            arm.slide(0.0)
        return not arm.scaling

    move, start = arm.swing(-1.0), arm.motion.joints()[0]
    with pytest.raises(Failure, match="cancelled"):
        arm.motion.move(move, stalled_then_cancelled)
    stopped = arm.motion.joints()
    arm.slide(1.0)
    arm.clock.sleep(0.5)
    assert arm.motion.joints() == pytest.approx(stopped, abs=1e-4)


def test_the_controllers_own_cancel_ramps_down_and_is_no_success(arm):
    start, rest = arm.motion.joints(), np.zeros((2, 6))
    ends = np.array([start, start - 2 * np.eye(6)[0]])
    arm.controller.follow(Trajectory(np.array([0, 3.0]), ends, rest, rest))
    arm.clock.sleep(1.2)
    arm.controller.cancel()
    assert arm.controller.progress() is Progress.FAILED
    arm.clock.sleep(0.6)
    stopped = arm.motion.joints()
    arm.clock.sleep(0.3)
    assert arm.motion.joints() == pytest.approx(stopped)
    assert ends[1, 0] + 0.05 < stopped[0] < start[0] - 0.1


@pytest.mark.parametrize("scaling", [1.0, 0.5])
def test_streamed_chunks_are_continuous_and_the_last_ends_at_rest(arm, layout, scaling):
    def chunk(start, velocity):
        rates = np.interp(np.arange(150) * PERIOD, [0, 0.2, 1.2, 1.4], [velocity, -0.4, -0.4, 0])
        angles = np.concatenate([[-velocity, 0], np.cumsum(rates)]) * PERIOD
        return smooth(start + np.outer(angles, np.eye(6)[0]))

    def policy(trajectory, phase):
        if len(chunks) == 15 or not chunks[-1]():
            return None
        chunks.append(after(arm, 0.1))
        position, velocity = (Spline(trajectory).at(np.array([phase]), n)[0] for n in (0, 1))
        return chunk(position, velocity[0])

    arm.slide(scaling)
    chunks = [after(arm, 0.1)]
    executor = Executor(layout, arm.controller, arm.robot, arm.clock, Latch())
    executor.run(chunk(arm.motion.joints(), 0.0), revise=policy)
    stamps, angles = arm.recording()
    assert len(chunks) == 15
    assert largest_step_back(angles) < 0.002
    assert (-np.diff(angles) < 0.4 * (1.5 * scaling * np.diff(stamps) + 4 / RATE)).all()
    assert np.abs(arm.controller.sample().velocities).max() < 0.02


@pytest.mark.parametrize("package", GRIPPER_TYPES)
@pytest.mark.parametrize("driver", ["parallel", "robotiq_2f85"])
def test_either_gripper_controller_is_found_and_driven(
    tmp_path, config, config_path, package, driver
):
    executable(package)
    config = config.model_copy(update={"tool": ToolConfig(driver=driver)})
    with controlled(tmp_path, config, config_path, ARM_TYPES[0], GRIPPER_TYPES[package]) as real:
        motion = Motion(config, real.drivers.controller, real.drivers.fingers, real.clock)
        states = Polled(real.node, JointState, topics.JOINT_STATES)
        for gap in (0.05, 0.0):
            assert motion.grip(gap) == pytest.approx(gap, abs=1e-6)
        closed = states.latest()
        position = closed.position[closed.name.index(config.tool.joint)]
        assert position == pytest.approx(0.7929 if config.tool.linkage else 0.0)
