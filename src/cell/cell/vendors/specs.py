"""The things that the launch file starts from other people's packages."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from ament_index_python import PackageNotFoundError, get_package_share_path

from cell.environment import CONFIG_FOLDER
from cell_core.errors import UserError

SETTINGS = CONFIG_FOLDER / "drivers"
SPAWN_TIMEOUT = "60"
"""Seconds for a controller manager to appear. It first connects to its robot."""
FROM_SOURCE = {"franka": "franka_ros2", "robotiq": "ros2_robotiq_gripper"}
"""By the start of a package's name, the repository whose drivers Jazzy has no binary of."""

Settings = dict[str, Any]


@dataclass(frozen=True)
class Include:
    file: Path
    arguments: dict[str, str]


@dataclass(frozen=True)
class Executable:
    package: str
    name: str
    arguments: list[str] = field(default_factory=list)
    parameter_files: list[Path] = field(default_factory=list)
    after: Path | None = None
    """A file that a controller manager waits for."""


def share(package: str) -> Path:
    try:
        return Path(get_package_share_path(package))
    except PackageNotFoundError:
        repository = FROM_SOURCE.get(package.split("_")[0])
        fix = (
            f"Build {repository} as its README says, and source that workspace"
            if repository
            else f"Run `sudo apt-get install ros-jazzy-{package.replace('_', '-')}`"
        )
        raise UserError(f"The ROS package {package} is not installed. {fix}.") from None


def spawner(manager: str, *controllers: str, remap: str = "") -> Executable:
    options = ["--controller-manager", f"/{manager}", "--controller-manager-timeout", SPAWN_TIMEOUT]
    options += ["--controller-ros-args", f"--remap {remap}"] if remap else []
    return Executable("controller_manager", "spawner", [*controllers, *options])


def our_settings(name: str) -> Settings:
    settings: Settings = yaml.safe_load((SETTINGS / name).read_bytes())
    return settings


class _Dumper(yaml.SafeDumper):
    """rcl's parser has no aliases."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def save(path: Path, settings: Settings) -> Path:
    path.write_text(yaml.dump(settings, Dumper=_Dumper))
    return path
