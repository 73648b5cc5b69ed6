"""Checks the arguments of the launch file and of `cell up`, and fills in their defaults."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cell.arguments import ARGUMENTS, CONSOLE_PORT, FIRST_SPEED, OFF, read_namespace
from cell.resources import DEMO_BUNDLE, config_for, config_path
from cell_console.web.address import read_address, token_for
from cell_core.bundle import Bundle, load_bundle
from cell_core.calibration import load_calibrated
from cell_core.config import CellConfig, Mode, Tray, read_mode
from cell_core.errors import UserError
from cell_core.files import check_place, expanded
from cell_geometry.suitability import check_bundle
from cell_motion.moveit import installation as moveit
from cell_policy.block_picker import load_policies
from cell_policy.pilot import Pilot
from cell_sim.gazebo.installation import check_gazebo

MAX_SEED = 2**63 - 1
"""A ROS parameter holds no more."""
MIN_SPEED = 0.02
TASKS = ("pick", "assembly", "wire_loop")

Drivers = Literal["simulated", "mock", "real"]
SIMULATED, REALSENSE, EXTERNAL = "", "realsense", "external"
"""The cameras that the cell's own camera node does not play."""


@dataclass(frozen=True)
class Bringup:
    """Checked arguments, with absolute paths. Made by `read_arguments`."""

    parts: Path
    config: Path
    calibration: Path | None
    records: Path | None
    """None for a temporary folder, which `cell.housekeeping` makes."""
    console: str
    """ADDRESS:PORT or `OFF`. Empty for the first free port from `CONSOLE_PORT`, on loopback."""
    console_token: Path | None
    drivers: Drivers
    robot_ip: str
    camera: str
    sim: str
    planner: str
    speed: float
    hover: bool
    step: bool
    mode: Mode
    namespace: str
    gui: bool
    seed: int
    film: Path | None
    truth: Path | None
    cell: CellConfig
    """What `config` holds, with the calibration laid over it."""
    bundle: Bundle


def read_arguments(**given: object) -> Bringup:
    """Check `ARGUMENTS`, given as text or as values. One that is None takes its default."""
    text = {name: default for name, (default, _) in ARGUMENTS.items()}
    if unknown := given.keys() - text.keys():
        raise TypeError(f"unknown arguments {sorted(unknown)}")
    text |= {name: str(value) for name, value in given.items() if value is not None}

    if not text["seed"].isdecimal() or int(text["seed"]) > MAX_SEED:
        raise UserError(f"seed must be a whole number from 0 to {MAX_SEED}, not '{text['seed']}'.")
    robot, drivers = text["robot"].lower(), _drivers(text)
    task = text["task"] = text["task"].lower().replace("-", "_")
    if task and _choice(text, "task", *TASKS) != "pick":
        text["config"] = text["config"] or task
    config = config_path(text["config"]) if text["config"] else config_for(robot)
    calibration = _absolute(text["calibration"]) if text["calibration"] else None
    cell = load_calibrated(config, calibration)
    if robot not in ("", cell.arm.model):
        raise UserError(
            f"robot is {robot}, but {config} describes a {cell.arm.model}. "
            "Change one of them, and the cell file's home position with its model."
        )
    if task and (task == "wire_loop") != bool(cell.wire_loop):
        has = "has a" if cell.wire_loop else "has no"
        raise UserError(f"task is {task}, but {config} {has} wire_loop. Change one of them.")
    parts = _absolute(text["parts"] or cell.bundle or str(DEMO_BUNDLE))
    text["planner"] = text["planner"] or ("builtin" if drivers == "simulated" else "moveit")
    token = _absolute(text["console_token"]) if text["console_token"] else None

    bringup = Bringup(
        parts=parts,
        config=config,
        calibration=calibration,
        records=_records(text, drivers),
        console=_console(text["console"], token),
        console_token=token,
        drivers=drivers,
        robot_ip=text["robot_ip"],
        camera=_camera(text["camera"], drivers),
        sim=_choice(text, "sim", "pybullet", "gazebo"),
        planner=_choice(text, "planner", "builtin", "moveit"),
        speed=_speed(text["speed"] or str(FIRST_SPEED if drivers == "real" else 1)),
        hover=_flag(text, "hover"),
        step=_flag(text, "step"),
        mode=read_mode(text["mode"]),
        namespace=read_namespace(text["namespace"]),
        gui=_flag(text, "gui"),
        seed=int(text["seed"]),
        film=_output_file(text["film"]),
        truth=_output_file(text["truth"]),
        cell=cell,
        bundle=load_bundle(parts),
    )
    try:
        if cell.wire_loop:
            Pilot(cell)
        else:
            check_bundle(cell, bringup.bundle)
            load_policies(cell)
    except UserError as error:
        if calibration is None:
            raise
        raise UserError(f"{error} The camera's pose is that of {calibration}.") from error
    if cell.wire_loop and (bringup.hover or bringup.step or bringup.console not in ("", OFF)):
        raise UserError("hover, step and console are for picking, which a wire loop does not do.")
    if bringup.planner == "moveit":
        moveit.check_installed()
    if bringup.sim == "gazebo":
        if any(isinstance(target, Tray) for target in cell.targets.values()):
            raise UserError(f"Gazebo has no pockets, and {config} has a tray. Use sim:=pybullet.")
        if cell.wire_loop:
            raise UserError(f"Gazebo has no wire, and {config} needs one. Use sim:=pybullet.")
        check_gazebo(bringup.gui)
    return bringup


def _drivers(text: Mapping[str, str]) -> Drivers:
    address, mock = text["robot_ip"], _flag(text, "mock")
    if not (address or mock):
        return "simulated"
    if address and mock:
        raise UserError("Give robot_ip for a real arm or mock for none, not both.")
    for name in ("sim", "gui", "seed", "film", "truth"):
        if text[name].lower() != ARGUMENTS[name][0]:
            raise UserError(f"{name} is for the simulator, which robot_ip and mock replace.")
    if mock:
        return "mock"
    # The vendors' launch files paste it into a command line.
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", address):
        raise UserError(f"robot_ip must be an IPv4 address or a host name, not '{address}'.")
    if not text["robot"]:
        raise UserError(f"Say which arm is at {address}, such as robot:=ur5e or robot:=fr3.")
    return "real"


def default_records(namespace: str) -> Path:
    """Of a real cell."""
    return _absolute(os.environ.get("XDG_STATE_HOME") or "~/.local/state") / "cell" / namespace


def _records(text: Mapping[str, str], drivers: Drivers) -> Path | None:
    """A simulated cell starts with empty targets, so by default it has nothing to remember."""
    if text["records"]:
        return _absolute(text["records"])
    return default_records(read_namespace(text["namespace"])) if drivers == "real" else None


def _console(text: str, token: Path | None) -> str:
    if text.lower() == OFF:
        return OFF
    address = read_address(text or str(CONSOLE_PORT))
    token_for(address, token)
    return text and str(address)


def is_recording(camera: str) -> bool:
    return Path(camera).is_absolute() and not Path(camera).is_char_device()


def _camera(text: str, drivers: Drivers) -> str:
    if not text:
        return {"simulated": SIMULATED, "mock": EXTERNAL, "real": REALSENSE}[drivers]
    if text.lower() == REALSENSE and drivers == "simulated":
        raise UserError(
            "A RealSense does not run on the simulator's clock. Add robot_ip, or mock:=true."
        )
    if text.lower() in (REALSENSE, EXTERNAL, "usb"):
        return text.lower()
    path = _absolute(text)
    if not path.exists():
        raise UserError(
            f"There is no camera or recording '{text}'. "
            f"Give {REALSENSE}, usb, {EXTERNAL}, a video device, a folder, a video or an MCAP bag."
        )
    if drivers == "real" and is_recording(str(path)):
        raise UserError(f"A real arm must not pick from a recording ({path}). Use mock:=true.")
    return str(path)


def _speed(text: str) -> float:
    try:
        speed = float(text)
    except ValueError:
        speed = math.nan
    if not MIN_SPEED <= speed <= 1:
        raise UserError(f"speed is a share from {MIN_SPEED} to 1, such as 0.25, not '{text}'.")
    return speed


def _choice(text: Mapping[str, str], name: str, *choices: str) -> str:
    if text[name].lower() not in choices:
        raise UserError(f"{name} must be {' or '.join(choices)}, not '{text[name]}'.")
    return text[name].lower()


def _flag(text: Mapping[str, str], name: str) -> bool:
    return _choice(text, name, "true", "false") == "true"


def _absolute(text: str) -> Path:
    return expanded(text).resolve()


def _output_file(text: str) -> Path | None:
    if not text:
        return None
    path = _absolute(text)
    check_place(path)
    return path
