"""The arguments of the launch file and of `cell up`. Light, so that `cell stop` starts fast."""

import re

from cell_core.errors import UserError
from cell_ros.topics import DEFAULT_NAMESPACE

FIRST_SPEED = 0.1
CONSOLE_PORT = 8080
OFF = "off"

ARGUMENTS = {
    "parts": ("", "A bundle from `cell teach`; if empty, the cell file's or the demo parts."),
    "task": ("", "pick, assembly or wire_loop, with its shipped cell file. If empty: config's."),
    "config": ("", "A cell file, or a shipped one's name; the robot's, or fixed_camera, if empty."),
    "calibration": ("", "The file that `cell calibrate` made. A real arm picks only with one."),
    "records": (
        "",
        "The folder for the pick log and for which targets are occupied. If empty: one in your "
        "state folder with a real arm, and a temporary one without.",
    ),
    "console": (
        "",
        f"ADDRESS:PORT of the operator's page, a port alone, or {OFF}. If empty: this computer "
        f"alone, on port {CONSOLE_PORT} or the next free one.",
    ),
    "console_token": ("", "A file with the page's token. Any address but loopback needs one."),
    "robot": ("", "The arm's model, such as ur5e or fr3; the cell file's if empty."),
    "robot_ip": ("", "The address of a real arm. Without it, no real arm moves."),
    "mock": ("false", "Run the vendor's driver on its mock hardware, not the simulator."),
    "camera": (
        "",
        "realsense, usb, a video device, a recording (folder, video or MCAP), or external for "
        "a driver that you start. If empty: realsense with a real arm, the simulator's without.",
    ),
    "sim": ("pybullet", "The simulator: pybullet or gazebo."),
    "planner": ("", "moveit or builtin. If empty: moveit with a vendor's driver, else builtin."),
    "speed": ("", f"A share of the arm's limits. If empty: {FIRST_SPEED} on a real arm, else 1."),
    "hover": ("false", "End each grasp with the open fingers above the part."),
    "step": ("false", "Wait for `cell step` before each phase that moves."),
    "mode": ("high-precision", "high-precision refines each pose by matching; real-time does not."),
    "namespace": (DEFAULT_NAMESPACE, "The namespace of the cell's nodes and endpoints."),
    "gui": ("false", "Whether to show the simulator's window."),
    "seed": ("0", "Chooses the simulated scene."),
    "film": ("", "A file to write an overview film to."),
    "truth": ("", "A JSON file to which the simulator writes its ground truth."),
}
"""The default and the meaning of each."""


def read_namespace(text: str) -> str:
    namespace = text.strip("/")
    if not all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in namespace.split("/")):
        raise UserError(
            f"'{text}' cannot be a namespace. "
            "Use letters, digits and underscores, and start with a letter."
        )
    return namespace
