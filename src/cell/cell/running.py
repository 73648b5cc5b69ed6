"""What a running cell was started with, as its own nodes tell it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cell.environment import CONFIG_FOLDER
from cell.remote import FIND_TIMEOUT, no_cell
from cell_core.errors import Failure
from cell_core.records import Records
from cell_ros.calls import wait_until
from cell_ros.client import client_node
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
    setup, records = Setup.of(started["motion"]), started["motion"].get("records")
    if records and (running := Records(Path(records))).bundle.exists():
        return replace(setup, parts=running.bundle_origin)  # It differs after a changeover.
    return setup


def running_records(namespace: str, timeout: float) -> Path | None:
    """None if no node of such a cell is heard in time."""
    with client_node(namespace) as node:
        started = watch_started(node)
        with suppress(Failure):
            wait_until(lambda: started, timeout, "")
        folders = (each["records"] for each in list(started.values()) if each.get("records"))
        return next(map(Path, folders), None)
