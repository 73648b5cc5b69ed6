"""What a step found, and the checks that hold whichever way it was measured."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypedDict

import numpy as np

from cell.calibrating.recording import Recording
from cell_core.arrays import Floats
from cell_core.calibration import (
    MAX_TABLE_CHANGE,
    CameraMeasurement,
    TableMeasurement,
    ToolMeasurement,
)
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_localization.calibration.picture import Bars, Overlay
from cell_localization.calibration.rigid import DIGITS, angle_between
from cell_localization.calibration.touches import Plane

MAX_SHIFT, MAX_TURN = 0.3, math.radians(45)
"""Of the camera from the cell file's guess. Beyond that, a frame has been mistaken."""


@dataclass(frozen=True)
class Findings:
    lines: list[str]
    bars: Bars
    overlay: Overlay | None = None
    camera: CameraMeasurement | None = None
    table: TableMeasurement | None = None
    tool: ToolMeasurement | None = None


class Provenance(TypedDict):
    date: datetime
    expected_error: float
    records: str


def provenance(recording: Recording, error: float) -> Provenance:
    now = datetime.now().astimezone().replace(microsecond=0)
    return {"date": now, "expected_error": round(error, 6), "records": str(recording.folder)}


def millimetres(metres: float) -> str:
    return f"{metres * 1000:.2f} mm"


def left_out(kind: str, bars: Bars) -> list[str]:
    names = [name for name, used in zip(bars.names, bars.used, strict=True) if not used]
    return [f"Left out, as disagreeing with the rest: {kind} {', '.join(names)}."] if names else []


def check_error(error: float, limit: float, fix: str) -> None:
    if not error <= limit:
        raise UserError(
            f"These data leave an expected error of {millimetres(error)}, over the limit of "
            f"{millimetres(limit)} (calibration.max_error). {fix}"
        )


def compare_with_guess(config: CellConfig, mount_from_camera: Floats) -> str:
    guess = config.camera.pose.matrix
    shift = math.dist(guess[:3, 3], mount_from_camera[:3, 3])
    turn = angle_between(guess, mount_from_camera)
    off = f"{shift * 1000:.1f} mm and {math.degrees(turn):.1f} degrees"
    text = f"The camera is {off} from camera.pose."
    if shift > MAX_SHIFT or turn > MAX_TURN:
        raise UserError(
            f"{text} Check that the poses are of {config.arm.family.flange} in "
            f"{config.arm.family.base_frame}, and that any touches were on the points asked for. "
            "If so, correct camera.pose."
        )
    return text


def middle_of_region(config: CellConfig) -> Floats:
    return np.array([[np.mean(config.pick_region.x), np.mean(config.pick_region.y)]])


def level_table(
    config: CellConfig, plane: Plane, method: Literal["board", "touch"], recording: Recording
) -> tuple[TableMeasurement, list[str]]:
    """The one height that stands for a plane, under the pick region and the targets."""
    region = config.pick_region
    places = [(x, y) for x in region.x for y in region.y]
    places += [place for target in config.targets.values() for place in target.places]
    height = float(plane.heights(middle_of_region(config))[0])
    offsets = np.abs(plane.heights(np.array(places)) - height)
    tilt = (
        f"Its tilt of {math.degrees(plane.tilt):.2f} degrees puts it up to "
        f"{millimetres(float(offsets.max()))} off that height."
    )
    found = f"The table is at {height:.4f} m."
    if abs(height - config.table.height) > MAX_TABLE_CHANGE:
        raise UserError(
            f"{found} The cell file has {config.table.height:g}. Check table.height, "
            "calibration.board.thickness and calibration.pointer."
        )
    if offsets.max() > config.calibration.max_error:
        flat = ", and check that the board lies flat" if method == "board" else ""
        raise UserError(
            f"{found} {tilt} The cell needs a table that is square to the arm's first axis, to "
            f"within calibration.max_error. Shim the table or the arm's base{flat}."
        )
    error = float(np.hypot(offsets, plane.errors(np.array(places))).max())
    check_error(error, config.calibration.max_error, "Measure the table over a wider area.")
    lines = [f"{found} {tilt}"]
    if height < config.workspace.z[0] - config.calibration.max_error:
        lines.append("That is below workspace.z. Lower it, or flat parts will be out of reach.")
    table = TableMeasurement(
        method=method,
        height=round(height, DIGITS),
        tilt=round(plane.tilt, DIGITS),
        **provenance(recording, error),
    )
    return table, lines
