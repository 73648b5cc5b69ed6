"""A bundle's grasps, for the gripper that the cell has."""

from cell_core.bundle import Bundle
from cell_core.config import CellConfig


def fit_to_tool(bundle: Bundle, config: CellConfig) -> Bundle:
    bundle.check_tool(config.tool)
    return bundle
