"""The fingers and the bracket as a few boxes each, which the search, planners and simulators share.

A box is its lower and its upper corner. Only meshes need the slow imports, so those come late.
"""

import functools
from pathlib import Path

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.config.attachments import Bracket
from cell_core.errors import UserError

MAX_BOXES = 4
TOLERANCE = 0.00015
"""Of a finger's mesh against the cell file, m. Reading may move a surface by 0.1 mm."""
TIP_ZONE = 0.01
"""A finger's boxes fit closest within about this of its tip, which goes into tight places, m."""
CHAMFER = 0.001
"""A pad may stop this short of the tip, m."""


def finger_boxes(tool: ToolConfig) -> tuple[Floats, Floats]:
    """Of the left and the right finger, (n, 2, 3), each in its own frame and tip first."""
    if (meshes := tool.finger_meshes) is None:
        thickness, width, length = tool.finger
        box = np.array([[[0, -width / 2, 0], [thickness, width / 2, length]]])
        return box, box
    return _fingers(meshes.left, meshes.right, meshes.units, tool.finger, tool.pad_size)


@functools.cache
def bracket_boxes(bracket: Bracket) -> Floats:
    """(n, 2, 3), in the frame of the bracket's pose."""
    if bracket.size:
        return np.array([np.outer((-0.5, 0.5), bracket.size)])
    from cell_geometry.cad.hardware import read_hardware
    from cell_geometry.cad.slabs import merged, slices

    mesh = read_hardware(Path(bracket.mesh), bracket.units)
    stacks = [merged(slices(mesh, axis), axis, MAX_BOXES) for axis in range(3)]
    return min(stacks, key=lambda boxes: np.ptp(boxes, axis=1).prod(axis=1).sum())


@functools.cache
def _fingers(
    left: str, right: str, units: str | None, size: tuple[float, ...], pad: tuple[float, float]
) -> tuple[Floats, Floats]:
    from cell_geometry.cad.hardware import read_hardware
    from cell_geometry.cad.slabs import merged, slices

    stacks = {name: slices(read_hardware(Path(name), units), 2) for name in (left, right)}
    for name, stack in stacks.items():
        _check_frame(name, stack)
    _check_size(list(stacks.values()), size)
    boxes = {}
    for name, stack in stacks.items():
        # Every pad then lies exactly in its plane, and ends exactly at the tool's origin.
        stack[stack[:, 0, 0] < TOLERANCE, 0, 0] = 0.0
        stack[0, 1, 2] = size[2]
        depths = size[2] - stack[:, :, 2].mean(axis=1)
        _check_pad(name, stack[(depths > CHAMFER) & (depths < pad[1])], pad)
        boxes[name] = merged(stack, 2, MAX_BOXES, 1 / (depths + TIP_ZONE) ** 2)
    return boxes[left], boxes[right]


def _check_frame(name: str, stack: Floats) -> None:
    if abs(nearest := stack[:, 0, 0].min()) > TOLERANCE:
        raise UserError(
            f"The finger {name} starts at x = {nearest * 1000:.1f} mm. Draw it with its pad in the "
            "plane x = 0, all its material at x > 0, and z from the gripper's body to its tip."
        )


def _check_size(stacks: list[Floats], size: tuple[float, ...]) -> None:
    lengths = [stack[0, 1, 2] for stack in stacks]
    if np.ptp(lengths) > TOLERANCE:
        raise UserError(
            f"The fingers end at z = {lengths[0] * 1000:.1f} and {lengths[1] * 1000:.1f} mm. "
            "Draw both tips at the same z."
        )
    corners = np.vstack(stacks).reshape(-1, 3)
    needed = np.array([corners[:, 0].max(), 2 * np.abs(corners[:, 1]).max(), max(lengths)])
    if (needed - size).max() > TOLERANCE or size[2] - needed[2] > TOLERANCE:
        raise UserError(
            f"tool.finger is {list(size)}, but must be a box round either finger's mesh, and "
            f"exactly as long. Write finger: {needed.round(4).tolist()}."
        )


def _check_pad(name: str, under: Floats, pad: tuple[float, float]) -> None:
    width = 2 * min(-under[:, 0, 1].max(initial=-1), under[:, 1, 1].min(initial=1))
    if under[:, 0, 0].any() or width < pad[0] - TOLERANCE:
        fault = "falls back from x = 0" if under[:, 0, 0].any() else f"is {width:.4f} m wide"
        raise UserError(
            f"The pad is {list(pad)}, but over that length the finger {name} {fault}. Set "
            "tool.pad to the width about y = 0, and the length from the tip, where both are flat."
        )
