"""A bundle's grasps, for the gripper that the cell has."""

from dataclasses import replace

from cell_core.bundle import Bundle
from cell_core.config import CellConfig, ToolConfig
from cell_core.errors import UserError

SHAPE = ("stroke", "finger", "clearance", "linkage", "opens_fully")
STRENGTH = ("force", "friction")


def fit_to_tool(bundle: Bundle, config: CellConfig) -> Bundle:
    """Grasps made for other fingers could drive these into the part, or drop it."""
    if _serves(bundle.tool, config.tool):
        return bundle
    # It takes long to import, and a cell with the taught gripper does without it.
    from cell_geometry.cad.regrasp import regrasped

    parts = {name: regrasped(part, config) for name, part in bundle.parts.items()}
    for name, part in parts.items():
        if not any(pose.grasps for pose in part.resting_poses):
            raise UserError(
                f"This cell's gripper cannot hold '{name}' of {bundle.folder} in any resting pose. "
                f"In the likeliest: {part.resting_poses[0].no_grasp_reason} Correct the cell "
                "file's tool section, or use a bundle without this part."
            )
    return replace(bundle, parts=parts, tool=config.tool)


def _serves(taught: ToolConfig, actual: ToolConfig) -> bool:
    """Whether all that decides a grasp is the same or better."""
    return all(getattr(actual, key) == getattr(taught, key) for key in SHAPE) and all(
        getattr(actual, key) >= getattr(taught, key) for key in STRENGTH
    )
