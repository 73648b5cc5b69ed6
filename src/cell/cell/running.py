"""What a running cell was started with, as its own nodes tell it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cell.environment import CONFIG_FOLDER
from cell.remote import FIND_TIMEOUT, no_cell
from cell_core.errors import Failure
from cell_ros.calls import wait_until
from cell_ros.lives import watch_started

OWN_CELL_FILE = (
    "Describe your table, obstacles and tool in a copy of it, and start the cell with "
    "config:=COPY. docs/commissioning.md leads through that."
)


@dataclass(frozen=True)
class Setup:
    parts: Path
    config: Path
    calibration: Path | None
    drivers: str
    """simulated, mock or real."""
    speed: float

    @property
    def is_example(self) -> bool:
        """Whether a real arm runs on a shipped cell file, whose table and obstacles are made up."""
        return self.drivers == "real" and self.config.parent == CONFIG_FOLDER

    @classmethod
    def of(cls, motion: Mapping[str, Any]) -> "Setup":
        """From the motion node's parameters."""
        calibration = Path(motion["calibration"]) if motion["calibration"] else None
        files = Path(motion["parts"]), Path(motion["config"]), calibration
        return cls(*files, motion["drivers"], motion["speed"])


def running_setup(client: Any) -> Setup:
    started = watch_started(client)
    try:
        wait_until(lambda: "motion" in started, FIND_TIMEOUT, "")
    except Failure:
        raise no_cell(client) from None
    return Setup.of(started["motion"])
