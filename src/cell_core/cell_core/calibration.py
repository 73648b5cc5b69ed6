"""The calibration file: what was measured, to be laid over the cell file's nominal values."""

from pathlib import Path

from pydantic import Field

from cell_core.config import CellConfig, Lens, Pose, load_config
from cell_core.documents import Section, read_yaml

FORMAT = 1


class Calibration(Section):
    format: int = Field(ge=FORMAT, le=FORMAT)
    camera_pose: Pose
    lens: Lens | None = None

    def apply(self, config: CellConfig) -> CellConfig:
        camera = config.camera.model_copy(update={"pose": self.camera_pose, "lens": self.lens})
        return config.model_copy(update={"camera": camera})


def load_calibration(path: Path) -> Calibration:
    return read_yaml(path, Calibration)


def load_calibrated(config: Path, calibration: Path | None) -> CellConfig:
    """The cell as the nodes take it to be. The simulator reads the cell file alone."""
    nominal = load_config(config)
    return load_calibration(calibration).apply(nominal) if calibration else nominal
