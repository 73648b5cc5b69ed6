"""All the drivers that a set of launch arguments asks for."""

from dataclasses import replace
from pathlib import Path

from cell.bringup import REALSENSE, Bringup
from cell.vendors import arms
from cell.vendors.gripper import gripper
from cell.vendors.realsense import realsense
from cell.vendors.specs import Executable, Include
from cell_core.errors import UserError


def drivers(bringup: Bringup, folder: Path) -> list[Include | Executable]:
    """Their settings are written to `folder`, which must last as long as they run."""
    if bringup.drivers == "simulated":
        return []
    describe = {"ur": arms.ur, "franka": arms.franka}[bringup.cell.arm.family.vendor]
    arm, controllers = describe(bringup, folder)
    extra = bringup.cell.connection.driver_arguments
    if taken := extra.keys() & arm.arguments.keys():
        raise UserError(
            f"The cell sets {min(taken)} itself. Remove it from connection.driver_arguments."
        )
    camera = [realsense(bringup)] if bringup.camera == REALSENSE else []
    arm = replace(arm, arguments=arm.arguments | extra)
    return [arm, *controllers, *gripper(bringup, folder), *camera]
