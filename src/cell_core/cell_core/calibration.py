"""The calibration file: what was measured, to be laid over the cell file's nominal values."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, Field, NonNegativeFloat

from cell_core.config import CellConfig, Lens, Pose, load_config
from cell_core.documents import Section, load_yaml, read_yaml
from cell_core.errors import UserError

FORMAT = 1
MAX_TABLE_CHANGE = 0.03
"""Further than this from the cell file's table, a calibration belongs to another cell. Metres."""


class Measurement(Section):
    date: AwareDatetime
    expected_error: NonNegativeFloat
    """Root mean square, m. For the camera and the table, at the pick region's worst point."""
    records: str
    """The folder that it was made from, relative to this file."""


class CameraMeasurement(Measurement):
    method: Literal["hand-eye", "touch"]
    mount: Literal["fixed", "wrist"]
    pose: Pose
    """Of the optical frame, as `camera.pose`. It holds only together with this lens."""
    lens: Lens
    rms_px: NonNegativeFloat


class TableMeasurement(Measurement):
    method: Literal["board", "touch"]
    height: float
    tilt: NonNegativeFloat
    """The cell takes its table to be level, and `expected_error` holds what that costs."""


class ToolMeasurement(Measurement):
    mount: Pose
    nominal: Pose
    """The cell file's `tool.mount` at the time."""


class Calibration(Section):
    format: int = Field(ge=FORMAT, le=FORMAT)
    arm: str | None = None
    """The model; unknown for recorded views that came with no cell file."""
    kinematics: str | None = None
    """As `kinematics_of` gives them; unknown where the arm is."""
    camera: CameraMeasurement | None = None
    table: TableMeasurement | None = None
    tool: ToolMeasurement | None = None

    def apply(self, config: CellConfig) -> CellConfig:
        changes: dict[str, object] = {}
        if self.camera:
            measured = {"pose": self.camera.pose, "lens": self.camera.lens}
            changes["camera"] = config.camera.model_copy(update=measured)
        if self.table:
            changes["table"] = config.table.model_copy(update={"height": self.table.height})
        if self.tool:
            changes["tool"] = config.tool.model_copy(update={"mount": self.tool.mount})
        return config.model_copy(update=changes)

    def mismatch(self, config: CellConfig) -> str | None:
        """How the cell that was measured differs from this one, if it does."""
        camera, own = self.camera, config.camera
        if self.arm not in (None, config.arm.model):
            return f"a {self.arm}, but the cell has a {config.arm.model}"
        if self.kinematics not in (None, kinematics_of(config)):
            return "another arm.factory_calibration than the cell file's"
        if camera and camera.mount != own.mount:
            return f"a {camera.mount} camera, but the cell has a {own.mount} one"
        if camera and (camera.lens.width, camera.lens.height) != (own.width, own.height):
            return (
                f"images of {camera.lens.width} x {camera.lens.height}, but the cell file's "
                f"camera.width and height are {own.width} x {own.height}"
            )
        if self.table and abs(self.table.height - config.table.height) > MAX_TABLE_CHANGE:
            return (
                f"a table at {self.table.height:.4f} m, "
                f"but the cell file's table.height is {config.table.height:g}"
            )
        if self.tool and config.tool.mount not in (self.tool.nominal, self.tool.mount):
            return "another tool.mount than the cell file's"
        return None


def kinematics_of(config: CellConfig) -> str:
    """`nominal`, or a digest of the values in the arm's factory calibration."""
    if not (name := config.arm.factory_calibration):
        return "nominal"
    values = json.dumps(_as_numbers(load_yaml(Path(name))), sort_keys=True, default=str)
    return hashlib.sha256(values.encode()).hexdigest()[:16]


def _as_numbers(value: Any) -> Any:
    """So that 1e-3 and 0.001, or 0 and 0.0, give one digest."""
    if isinstance(value, dict):
        return {key: _as_numbers(each) for key, each in value.items()}
    with suppress(TypeError, ValueError):
        number = float(value)
        return int(number) if number.is_integer() else number
    return value


def load_calibration(path: Path) -> Calibration:
    try:
        return read_yaml(path, Calibration)
    except UserError as error:
        raise UserError(f"Not a usable calibration file. {str(error).rstrip('.')}.") from error


def load_calibrated(config: Path, calibration: Path | None) -> CellConfig:
    """The cell as the nodes take it to be. The simulator reads the cell file alone."""
    nominal = load_config(config)
    if calibration is None:
        return nominal
    measured = load_calibration(calibration)
    if mismatch := measured.mismatch(nominal):
        raise UserError(
            f"{calibration} was measured for {mismatch}. "
            "Give the cell file that it belongs to, or calibrate this cell."
        )
    if measured.camera is None:
        raise UserError(
            f"{calibration} does not hold the camera yet. Start the cell without it, "
            f"and run `cell calibrate --out {calibration}`."
        )
    return measured.apply(nominal)
