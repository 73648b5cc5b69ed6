"""The cell file: one validated description that the simulator and the planners share.

Metres, radians, seconds and newtons, in the frame of the arm's base.
"""

from cell_core.config.arm import ArmConfig
from cell_core.config.camera import CameraConfig, Lens
from cell_core.config.cell import (
    MODES,
    CellConfig,
    Mode,
    PerceptionConfig,
    load_config,
    read_mode,
)
from cell_core.config.parts import PartConfig, PinnedGrasp
from cell_core.config.space import Area, Obstacle, Pose
from cell_core.config.targets import Target, Tray
from cell_core.config.tool import ToolConfig

__all__ = [
    "MODES",
    "Area",
    "ArmConfig",
    "CameraConfig",
    "CellConfig",
    "Lens",
    "Mode",
    "Obstacle",
    "PartConfig",
    "PerceptionConfig",
    "PinnedGrasp",
    "Pose",
    "Target",
    "ToolConfig",
    "Tray",
    "load_config",
    "read_mode",
]
