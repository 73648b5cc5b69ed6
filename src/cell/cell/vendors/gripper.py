"""A gripper that ros2_control drives: a Robotiq, or a plain one on mock hardware."""

from pathlib import Path

from cell.bringup import Bringup
from cell.vendors.arms import wrist_port
from cell.vendors.specs import SETTINGS, Executable, our_settings, save, share, spawner
from cell_core.config.cell import WRIST
from cell_core.errors import UserError
from cell_ros import topics

MANAGER = "gripper_manager"


def gripper(bringup: Bringup, folder: Path) -> list[Executable]:
    """Nothing for a gripper that the arm's driver serves, or whose driver the user starts."""
    tool, mock = bringup.cell.tool, bringup.drivers == "mock"
    robotiq = tool.driver.startswith("robotiq")
    if not (robotiq or (mock and tool.driver == "parallel")):
        return []
    share("parallel_gripper_controller")
    if robotiq:
        share("robotiq_description" if mock else "robotiq_driver")
    on_wrist = bringup.cell.connection.gripper_port == WRIST and not mock
    if not (mock or on_wrist or _port(bringup, folder).is_char_device()):
        raise UserError(
            f"There is no serial port {_port(bringup, folder)}. "
            "Plug the gripper in, or set connection.gripper_port."
        )
    name, joint = topics.GRIPPER_CONTROLLERS[tool.driver], tool.joint

    settings = our_settings("gripper_controllers.yaml")
    controller = settings[name] = settings.pop("controller")
    settings[MANAGER]["ros__parameters"][name] = {"type": controller.pop("type")}
    controller["ros__parameters"]["joint"] = joint
    if not mock:
        # Robotiq's own settings claim interfaces that its driver does not export.
        controller["ros__parameters"] |= {
            "max_effort_interface": f"{joint}/set_gripper_max_effort",
            "max_effort": tool.force,
            "max_velocity_interface": f"{joint}/set_gripper_max_velocity",
            "max_velocity": tool.speed,
        }
    settings["gripper_state_publisher"] = {
        "ros__parameters": {"robot_description": _description(bringup, folder)}
    }
    files = [save(folder / "gripper_controllers.yaml", settings)]

    states = topics.ARM_STATES[bringup.cell.arm.family.vendor]

    def renamed(package: str, executable: str, old: str, new: str) -> Executable:
        remaps = (
            f"{old}:__node:={new}",
            "robot_description:=gripper_description",
            f"joint_states:={states}",
        )
        arguments = ["--ros-args", *(word for remap in remaps for word in ("-r", remap))]
        after = wrist_port(folder) if on_wrist else None
        return Executable(package, executable, arguments, files, after)

    publisher = "robot_state_publisher"
    return [
        renamed(publisher, publisher, publisher, "gripper_state_publisher"),
        renamed("controller_manager", "ros2_control_node", "controller_manager", MANAGER),
        spawner(MANAGER, "gripper_state_broadcaster", name, remap=f"joint_states:={states}"),
    ]


def _port(bringup: Bringup, folder: Path) -> Path:
    port = bringup.cell.connection.gripper_port
    return wrist_port(folder) if port == WRIST else Path(port)


def _description(bringup: Bringup, folder: Path) -> str:
    import xacro

    cell, mock = bringup.cell, bringup.drivers == "mock"
    mappings = {
        "driver": cell.tool.driver,
        "flange": cell.arm.family.flange,
        "stroke": str(cell.tool.stroke),
        "xyz": " ".join(map(str, cell.tool.mount.xyz)),
        "rpy": " ".join(map(str, cell.tool.mount.rpy)),
        "port": str(_port(bringup, folder)),
        "mock": str(mock).lower(),
    }
    return str(xacro.process_file(str(SETTINGS / "gripper.urdf.xacro"), mappings=mappings).toxml())
