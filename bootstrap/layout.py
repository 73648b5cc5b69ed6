"""Where things are: the checkout, the ROS installation, and the folder that set-up fills."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bootstrap.steps import SetupError

ROOT = Path(__file__).resolve().parents[1]
LOCKS = ROOT / "locks"
INSTALLED_ROS = Path("/opt/ros/jazzy")
PYTHONS = ("3.12", "3.13", "3.14")
"""From the one that Jazzy's own packages are built for, to the last for which it has wheels."""


@dataclass(frozen=True)
class Layout:
    state: Path
    """Everything that set-up makes. Deleting it starts afresh."""
    ros: Path | None
    """The prefix of an installed Jazzy."""

    @property
    def ros_from_wheels(self) -> bool:
        return self.ros is None and platform.machine() == "x86_64"

    @property
    def has_ros(self) -> bool:
        return self.ros is not None or self.ros_from_wheels

    @property
    def venv(self) -> Path:
        return self.state / "venv"

    @property
    def python(self) -> Path:
        return self.venv / "bin" / "python"

    @property
    def uv(self) -> Path:
        return self.state / "installer" / "bin" / "uv"

    @property
    def build(self) -> Path:
        return self.state / "build"

    @property
    def install(self) -> Path:
        return self.state / "install"


def find_layout() -> Layout:
    return Layout(_state_folder(), _find_ros())


def site_packages(prefix: Path) -> list[Path]:
    return sorted(prefix.glob("lib/python3.*/site-packages"))


def base_python(layout: Layout) -> Path:
    """The interpreter to make the environment from."""
    if layout.ros:
        # rclpy is compiled for one version of Python, whichever one runs this script.
        name = site_packages(layout.ros)[0].parent.name
        beside_ros = layout.ros / "bin" / name
        return beside_ros if beside_ros.exists() else Path("/usr/bin", name)
    if "{}.{}".format(*sys.version_info) in PYTHONS:
        return Path(sys.executable).resolve()
    for version in reversed(PYTHONS):
        if found := shutil.which(f"python{version}"):
            # It may be a version manager's shim, which works only in some folders or in none.
            ask = [found, "-I", "-c", "import sys; print(sys.executable)"]
            answer = subprocess.run(ask, cwd=ROOT, capture_output=True, text=True)
            if not answer.returncode:
                return Path(answer.stdout.strip()).resolve()
    raise SetupError(
        f"ROS 2 has no build for this Python. Install Python {PYTHONS[-1]} beside it, so that "
        f"python{PYTHONS[-1]} is on the PATH."
    )


def _state_folder() -> Path:
    if re.fullmatch(r"[\w/.+-]+", str(ROOT), re.ASCII):
        return ROOT / ".cell"
    # ament's CMake code and the first lines of installed scripts cannot hold a space.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "cell" / hashlib.sha256(bytes(ROOT)).hexdigest()[:12]


def _find_ros() -> Path | None:
    distribution = os.environ.get("ROS_DISTRO")
    if distribution not in (None, "", "jazzy"):
        raise SetupError(
            f"ROS 2 {distribution} is sourced, and Cell needs Jazzy. "
            "Use a shell in which Jazzy or no ROS is sourced."
        )
    sourced = [Path(entry) for entry in os.environ.get("AMENT_PREFIX_PATH", "").split(":") if entry]
    for prefix in (*sourced, INSTALLED_ROS):
        # The wheels also hold rclpy, but no setup script.
        if (prefix / "share" / "rclpy").is_dir() and (prefix / "setup.sh").is_file():
            return prefix
    return None
