"""The launch file with the makers' own launch files and controllers, on their mock hardware."""

import json
import subprocess

import numpy as np
import pytest
import yaml
from ament_index_python import get_packages_with_prefixes
from PIL import Image
from sensor_msgs.msg import JointState

from cell.graph import nodes
from cell.remote import RemoteCell
from cell.resources import DEMO_BUNDLE, config_for
from cell_core.bundle import load_bundle
from cell_core.config import load_config
from cell_core.errors import Code, Failure
from cell_core.moves import Move
from cell_geometry.kinematics import Kinematics
from cell_interfaces.action import MoveArm
from cell_ros import qos, topics
from cell_ros.calls import Action, wait_until
from cell_ros.motion_client import MotionClient
from cell_ros.moves import to_move
from cell_sim.drivers import Drivers
from cell_sim.scenes import make_scene
from cell_sim.world import World

pytest.importorskip("launch_pytest")
pytest.importorskip("moveit")

PATIENCE = 120
NEEDS = {
    "ur5e": "ur_robot_driver",
    "fr3": "franka_bringup",
    "robotiq_2f85": "robotiq_description",
}


@pytest.fixture
def scene(robot, gripper, tmp_path):
    """A cell file, a picture of its table, and where the bracket lies in that picture."""
    for package in {NEEDS[robot], NEEDS.get(gripper, "controller_manager")}:
        if package not in get_packages_with_prefixes():
            pytest.skip(f"{package} is not installed")
    document = yaml.safe_load(config_for(robot).read_bytes())
    document.setdefault("tool", {})["driver"] = gripper
    document["simulation"] = {"distortion": [0] * 5, "distractors": 0}
    (tmp_path / "cell.yaml").write_text(yaml.safe_dump(document))

    config, parts = load_config(tmp_path / "cell.yaml"), load_bundle(DEMO_BUNDLE).parts
    world = World(config, parts)
    world.load(make_scene(config, [parts["bracket"]], 1_000_000))
    (tmp_path / "frames").mkdir()
    Image.fromarray(Drivers(world).camera.capture(0).image).save(tmp_path / "frames" / "1.png")
    position = world.truth()[0].world_from_mesh[:3, 3]
    world.close()
    return {"config": tmp_path / "cell.yaml", "camera": tmp_path / "frames"}, position


@pytest.fixture
def more_arguments(robot, scene):
    return {"robot": robot, "mock": True, "hover": True, "speed": 0.3, **scene[0]}


@pytest.mark.parametrize(
    ("robot", "gripper"),
    [
        ("ur5e", "parallel"),
        ("ur5e", "robotiq_2f85"),
        ("fr3", "franka_hand"),
        ("fr3", "robotiq_2f85"),
    ],
)
def test_the_makers_driver_takes_the_tool_to_a_part(simulated_cell, scene):
    cell = simulated_cell
    doctor = subprocess.run(["cell", "doctor", "--json"], capture_output=True, timeout=PATIENCE)
    findings = json.loads(doctor.stdout.splitlines()[-1])["findings"]
    assert [each for each in findings if each["level"] == "error"] == []
    assert any("0.0 mm apart" in each["message"] for each in findings)

    with pytest.raises(Failure) as answer:
        RemoteCell(cell.client).grasp("bracket")
    assert answer.value.code == Code.HOVERING, answer.value.message
    tool = Kinematics(cell.bringup.cell).tool_pose(MotionClient(cell.client).joints())[:3, 3]
    assert np.linalg.norm(tool[:2] - scene[1][:2]) < 0.04

    # Ctrl-C in the middle of a move: the driver must still be there to brake the arm.
    arm, states = cell.bringup.cell.arm, []
    topic = f"/{topics.ARM_STATES[arm.family.vendor]}"
    cell.client.create_subscription(JointState, topic, states.append, qos.SAMPLES)

    def base_angles():
        joint = arm.joints[0]
        return [s.position[s.name.index(joint)] for s in list(states) if joint in s.name]

    goal = MoveArm.Goal(move=to_move(Move(np.array(arm.home))))
    running = Action(cell.client, MoveArm, topics.MOVE).send(goal, PATIENCE)
    wait_until(lambda: states and np.ptp(base_angles() or [0]) > 0.02, PATIENCE, "It never moved.")
    statuses = cell.stop()
    assert running.done
    assert running.wait(PATIENCE).result.code == Code.STOPPED
    assert np.ptp(base_angles()[-100:]) == 0
    assert abs(base_angles()[-1] - arm.home[0]) > 0.02
    assert {statuses[spec.name] for spec in nodes(cell.bringup)} == {0}
