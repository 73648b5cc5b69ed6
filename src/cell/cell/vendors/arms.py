"""The arms' own drivers, with the cell's controller settings."""

import shutil
from pathlib import Path

import yaml

from cell.bringup import Bringup
from cell.vendors.specs import (
    SPAWN_TIMEOUT,
    Executable,
    Include,
    Settings,
    our_settings,
    save,
    share,
    spawner,
)
from cell_core.config.cell import WRIST
from cell_ros import topics

NO_ROBOT = "127.0.0.1"
"""Mock hardware needs an address too, and Franka's default is that of a real robot."""
FRANKA_CONTROLLER = topics.ARM_CONTROLLERS["franka"]

_UR_AT_VIEW = """<robot xmlns:xacro="http://wiki.ros.org/xacro" name="$(arg name)">
  <xacro:arg name="initial_positions_file" default="{}"/>
  <xacro:include filename="$(find ur_robot_driver)/urdf/ur.urdf.xacro"/>
</robot>
"""


def ur(bringup: Bringup, folder: Path) -> tuple[Include, list[Executable]]:
    driver, arm, mock = share("ur_robot_driver"), bringup.cell.arm, bringup.drivers == "mock"
    stock = (driver / "config" / "ur_controllers.yaml").read_text().replace("$(var tf_prefix)", "")
    controllers = overlay(yaml.safe_load(stock), our_settings("ur_controllers.yaml"))
    arguments = {
        "ur_type": arm.model,
        "robot_ip": bringup.robot_ip or NO_ROBOT,
        "use_mock_hardware": str(mock).lower(),
        "verify_robot_model": "true",
        # A reset then sends the driver's own script. Otherwise it would press play on whichever
        # program is loaded on the pendant.
        "headless_mode": "true",
        "launch_rviz": "false",
        "controllers_file": str(save(folder / "ur_controllers.yaml", controllers)),
        "controller_spawner_timeout": SPAWN_TIMEOUT,
    }
    if arm.factory_calibration:
        # The driver puts this path on a command line, unquoted.
        copy = shutil.copy(arm.factory_calibration, folder / "kinematics.yaml")
        arguments["kinematics_params_file"] = str(copy)
    if bringup.cell.connection.gripper_port == WRIST and not mock:
        arguments |= {
            "use_tool_communication": "true",
            "tool_voltage": "24",
            "tool_device_name": str(wrist_port(folder)),
        }
    if mock:
        # It would otherwise start stretched upwards, outside any cell's workspace.
        start = save(folder / "start.yaml", dict(zip(arm.joints, arm.viewing_joints, strict=True)))
        description = folder / "ur.urdf.xacro"
        description.write_text(_UR_AT_VIEW.format(start))
        arguments["description_file"] = str(description)
    return Include(driver / "launch" / "ur_control.launch.py", arguments), []


def franka(bringup: Bringup, folder: Path) -> tuple[Include, list[Executable]]:
    file, mock = share("franka_bringup") / "launch" / "franka.launch.py", bringup.drivers == "mock"
    controllers = our_settings("franka_controllers.yaml")
    if mock:
        # Fake hardware has no dynamics, so efforts would not move it.
        controllers[FRANKA_CONTROLLER]["ros__parameters"]["command_interfaces"] = ["position"]
        controllers["controller_manager"]["ros__parameters"]["overruns"]["manage"] = True
    arguments = {
        "robot_type": bringup.cell.arm.model,
        "robot_ip": bringup.robot_ip or NO_ROBOT,
        "use_fake_hardware": str(mock).lower(),
        "load_gripper": str(bringup.cell.tool.driver == "franka_hand").lower(),
        "controllers_yaml": str(save(folder / "franka_controllers.yaml", controllers)),
    }
    return Include(file, arguments), [spawner("controller_manager", FRANKA_CONTROLLER)]


def wrist_port(folder: Path) -> Path:
    """Where the UR's driver offers the serial line of its tool connector."""
    return folder / "ttyUR"


def overlay(base: Settings, top: Settings) -> Settings:
    return base | {
        key: overlay(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in top.items()
    }
