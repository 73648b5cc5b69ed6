"""A bundle's grasps, for the gripper that the cell has and what its file says of each part."""

import hashlib
import json
from dataclasses import replace
from typing import Any

from cell_core.bundle import Bundle
from cell_core.config import CellConfig, PartConfig, ToolConfig
from cell_core.errors import UserError
from cell_geometry.attachments import finger_boxes
from cell_geometry.tool_shape import free_length

SHAPE = ("stroke", "finger", "clearance", "linkage", "opens_fully")
STRENGTH = ("force", "friction")


def fit_to_tool(bundle: Bundle, config: CellConfig) -> Bundle:
    """Grasps made for other fingers could drive these into the part, or drop it."""
    stale = [
        part
        for name, part in bundle.parts.items()
        if not _serves(bundle.tool, config.tool)
        or part.resting_poses[0].basis != grasp_basis(name, config)
    ]
    if not stale:
        return bundle
    # It takes long to import, and a cell with the taught gripper does without it.
    from cell_geometry.cad.regrasp import regrasped

    parts = {part.name: regrasped(part, config) for part in stale}
    for name, part in parts.items():
        if not any(pose.grasps for pose in part.resting_poses):
            raise UserError(
                f"This cell's gripper cannot hold '{name}' of {bundle.folder} in any resting pose. "
                f"In the likeliest: {part.resting_poses[0].no_grasp_reason} Correct the cell "
                f"file's tool section or parts.{name}, or use a bundle without this part."
            )
    return replace(bundle, parts=bundle.parts | parts, tool=config.tool)


def grasp_basis(part: str, config: CellConfig) -> str:
    """As `RestingPose.basis`. It follows the shapes in the mesh files, and not their names."""
    tool, wishes = config.tool, config.parts.get(part, PartConfig())
    basis: dict[str, Any] = wishes.model_dump(include={"force", "no_touch"}, exclude_defaults=True)
    if wishes.states_pins:
        basis["pins"] = [pin.model_dump() for pin in wishes.grasps]
    if not tool.is_plain:
        boxes = [(each.round(6) + 0.0).tolist() for each in finger_boxes(tool)]
        basis["fingers"] = boxes, tool.pad_size, tool.is_symmetric
    if tool.bracket:
        basis["free_length"] = round(free_length(tool), 6)
    return hashlib.sha256(json.dumps(basis).encode()).hexdigest()[:16] if basis else ""


def _serves(taught: ToolConfig, actual: ToolConfig) -> bool:
    """Whether all that decides a grasp is the same or better."""
    return all(getattr(actual, key) == getattr(taught, key) for key in SHAPE) and all(
        getattr(actual, key) >= getattr(taught, key) for key in STRENGTH
    )
