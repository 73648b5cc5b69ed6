"""A cell with parts made here, and an arm that is moved by script."""

import math
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh

from cell_core.config import ToolConfig, load_config
from cell_core.errors import Failure
from cell_core.moves import Move, Trajectory
from cell_core.parts import POINTING_DOWN, Grasp, Mesh, Part, RestingPose
from cell_core.poses import from_rpy, invert, planar, transform
from cell_motion.arm import Motion
from cell_sim.bodies import STEP
from cell_sim.drivers import Drivers
from cell_sim.faults import Faults
from cell_sim.scenes import ScenePart, Spot, make_scene
from cell_sim.tools import HandDriver, JointDriver, Valve
from cell_sim.world import World

CONFIGS = Path(__file__).parents[3] / "config"
SEED = 1_000_000


def make_part(name, solid, *poses):
    """Each pose is a roll, a probability, a symmetry, and a grasp's x, yaw and width."""
    vertices = np.array(solid.vertices)
    resting_poses = []
    for roll, probability, symmetry, x, yaw, width in poses:
        turn = from_rpy((0, 0, 0), (roll, 0, 0))
        turned = transform(turn, vertices)
        rest_from_mesh = planar(0, 0, -turned[:, 2].min(), 0) @ turn
        grasp = Grasp(x, 0, 0.001, yaw, width, width + 0.008, 1.0)
        height = np.ptp(turned[:, 2])
        resting_poses.append(
            RestingPose(rest_from_mesh, probability, symmetry, turned[:, :2], height, (grasp,))
        )
    return Part(name, Mesh(vertices, np.array(solid.faces)), (vertices,), tuple(resting_poses))


@pytest.fixture(scope="session")
def parts():
    box, quarter = trimesh.creation.box, math.pi / 2
    made = [
        make_part(
            "block",
            box((0.06, 0.03, 0.02)),
            (0, 0.8, 2, 0, quarter, 0.03),
            (quarter, 0.2, 2, 0, quarter, 0.02),
        ),
        make_part("bar", box((0.09, 0.012, 0.012)), (0, 1, 2, 0.02, quarter, 0.012)),
        make_part("shim", box((0.02, 0.015, 0.002)), (0, 1, 2, 0, 0, 0.02)),
        make_part("foil", box((0.03, 0.02, 0.00005)), (0, 1, 2, 0, 0, 0.03)),
        make_part(
            "wheel",
            trimesh.creation.cylinder(0.015, 0.01, sections=128),
            (quarter, 1, 2, 0, quarter, 0.01),
        ),
    ]
    return {part.name: part for part in made}


@pytest.fixture(scope="session")
def config_path():
    return CONFIGS / "fixed_camera.yaml"


@pytest.fixture(scope="session")
def config(config_path):
    return load_config(config_path)


class Rig:
    def __init__(self, config, parts):
        self.config, self.parts = config, parts
        self.world = World(config, parts)
        self.drivers = Drivers(self.world, charge=False)

    def close(self):
        self.drivers.camera.close()
        self.world.close()

    def lay_out(self, *names, yaw=0.4, **looks):
        """In a row, with no distractors. Returns the first one's resting frame."""
        laid = tuple(
            ScenePart(name, 0, Spot(0.45, -0.2 + 0.12 * index, yaw), (0.9, 0.1, 0.1))
            for index, name in enumerate(names)
        )
        scene = make_scene(self.config, (), SEED)
        self.world.load(replace(scene, parts=laid, distractors=(), **looks))
        return laid[0].spot.pose(self.config.table.height) if laid else None

    def go(self, tool_pose):
        """Through joint space, at up to 5 rad/s^2."""
        start = self.drivers.controller.sample().positions
        end = self.world.kinematics.solutions(tool_pose, start)[0]
        distance = np.abs(end - start).max()
        duration = max(math.sqrt(5.77 * distance / 5), 0.6 * distance, 0.02)
        rest = np.zeros((2, 6))
        times, positions = np.array([0, duration]), np.array([start, end])
        self.drivers.controller.follow(Trajectory(times, positions, rest, rest))
        self.drivers.clock.sleep(duration + 0.15)

    def descend(self, tool_pose):
        for height in (0.06, 0.025, 0.01, 0):
            self.go(planar(0, 0, height, 0) @ tool_pose)

    def grip(self, gap):
        self.drivers.fingers.command(gap, 0.0, self.config.tool.force)
        self.drivers.clock.sleep(0.7)
        return self.drivers.fingers.sample()[1]

    def error(self, world_from_rest):
        """Of the first part, in millimetres and degrees."""
        name, index, world_from_mesh = self.world.truth()[0]
        rest_from_mesh = self.parts[name].resting_poses[index].rest_from_mesh
        error = invert(world_from_rest @ rest_from_mesh) @ world_from_mesh
        angle = math.acos(min(1, (np.trace(error[:3, :3]) - 1) / 2))
        return 1000 * np.linalg.norm(error[:3, 3]), math.degrees(angle)


@pytest.fixture
def rig(request, parts):
    """Takes the name of another shipped cell file as its parameter."""
    made = Rig(load_config(CONFIGS / f"{getattr(request, 'param', 'fixed_camera')}.yaml"), parts)
    yield made
    made.close()


ARMS = {"ur": "fixed_camera", "franka": "fr3"}
MAKERS_PACKAGES = {
    "ur": ("ur_msgs", "ur_dashboard_msgs"),
    "franka": ("franka_msgs", "controller_manager_msgs"),
}


class LockstepClock:
    """Of a simulator served over ROS, whose time passes only while its client sleeps."""

    def __init__(self, node, world, served):
        self._node, self._world, self._served = node, world, served
        node.create_timer(0.02, self._tick)

    def now(self):
        return self._world.time

    def sleep(self, seconds):
        for _ in range(max(1, round(seconds / (2 * STEP)))):
            done = threading.Event()
            self._node.executor.create_task(self._tick, 2 * STEP, done)
            assert done.wait(60)

    def _tick(self, seconds=0.0, done=None):
        self._world.advance(seconds)
        for driver in self._served:
            driver.publish()
        if done:
            done.set()


class Cell(Rig):
    """The motion logic and its adapters on the simulator: `direct`, or as `drivers` over ROS."""

    def __init__(self, config, parts, link, speed, stack):
        super().__init__(config, parts)
        stack.callback(self.close)
        self.link, self.cabinet = link, self.world.cabinet
        self.cabinet.guarding = True
        if link == "direct":
            self.clock, self.tool, self.adapters = (
                self.drivers.clock,
                self.drivers.tool,
                self.drivers,
            )
        else:
            self._connect(stack)
        controller, fingers, robot = (
            getattr(self.adapters, name) for name in ("controller", "fingers", "robot")
        )
        self.motion = Motion(config, controller, fingers, self.clock, robot=robot, speed=speed)
        self.motion.start()
        assert self.motion.fault is None
        self.commands, self._alarms = [], []
        self.world.followers.append(self._follow)

    def _connect(self, stack):
        pytest.importorskip("rclpy")
        vendor = self.config.arm.family.vendor
        for package in MAKERS_PACKAGES[vendor] if self.link == "real" else ():
            pytest.importorskip(package)
        from cell_motion.drivers import Drivers as RosDrivers
        from cell_ros import topics
        from cell_ros.client import client_node
        from cell_sim.serving import serve

        node = stack.enter_context(client_node("adapters"))
        node.config, node.drivers, node.driver_name = self.config, self.link, str
        node.joint_states = topics.ARM_STATES[vendor]
        self.world.followers.clear()
        served = serve(node, self.world, Faults(self.world))
        kinds = (JointDriver, HandDriver, Valve)
        self.tool = next(each for each in vars(served[-1]).values() if isinstance(each, kinds))
        self.clock = LockstepClock(node, self.world, served)
        self.adapters = RosDrivers(node, self.clock)
        self.clock.sleep(0.1)
        self.adapters.wait(60)

    def _follow(self):
        self.commands.append(self.world.controller.reference)
        for alarm in [alarm for alarm in self._alarms if alarm[0]()]:
            self._alarms.remove(alarm)
            alarm[1]()

    def when(self, condition, action):
        self._alarms.append((condition, action))

    def after(self, seconds, action):
        due = self.world.time + seconds
        self.when(lambda: self.world.time >= due, action)

    def wait(self, seconds):
        """As the motion node does between goals."""
        if self.link != "direct":
            time.sleep(0.3)  # for what is judged by the wall's clock
        for _ in range(round(seconds / 0.1)):
            self.clock.sleep(0.1)
            self.motion.watch()

    @property
    def joints(self):
        return self.world.joint_sample().positions

    @property
    def tool_pose(self):
        return self.world.kinematics.tool_pose(self.joints)

    @staticmethod
    def to(x, y, z, **options):
        return Move(planar(x, y, z, 0.3) @ POINTING_DOWN, **options)

    @staticmethod
    def failure(action, *arguments):
        with pytest.raises(Failure) as caught:
            action(*arguments)
        return caught.value

    def reach_for(self, name):
        """Lay a part out, and put the open fingers around it. Returns its grasp."""
        grasp = self.parts[name].resting_poses[0].grasps[0]
        pose = self.lay_out(name) @ grasp.rest_from_tool @ planar(0, 0, 0, math.pi)
        self.clock.sleep(0.1)
        self.motion.move(Move(pose, approach=0.04, contacts=("table",)))
        return grasp


@pytest.fixture(params=["direct", "real"])
def link(request):
    """In one process, and over ROS in the makers' own message types."""
    return request.param


@pytest.fixture
def make_cell(parts):
    with ExitStack() as stack:

        def make(vendor, link="direct", speed=1.0, tool=None, **changes):
            config = load_config(CONFIGS / f"{ARMS[vendor]}.yaml")
            if tool is not None:
                changes["tool"] = ToolConfig(**tool)
            return Cell(config.model_copy(update=changes), parts, link, speed, stack)

        yield make
