"""The environment variables under which the workspace is built and run."""

import os
from pathlib import Path

from bootstrap.layout import Layout, site_packages
from bootstrap.steps import run
from cell.environment import cell_variables


def variables(layout: Layout) -> dict[str, str]:
    """The caller's variables, with ROS, the virtual environment and the workspace on top."""
    env = _source(layout.ros / "setup.sh") if layout.ros else dict(os.environ)

    def prepend(name: str, *folders: Path) -> None:
        entries = [*map(str, folders), *env.get(name, "").split(":")]
        env[name] = ":".join(dict.fromkeys(filter(None, entries)))

    prefixes = [layout.install]
    if layout.ros_from_wheels:
        prefixes.append(layout.venv)
        for folder in site_packages(layout.venv):
            prepend("LD_LIBRARY_PATH", *sorted(folder.glob("ros_*.libs")))
        # Without this the wheels restart every Python process to set the library path.
        env["_ROS_WHEELS_BOOTSTRAP_COMPLETE"] = "1"
    else:
        # `ros2 launch` runs on the system's Python, and the launch file reads the cell file.
        prepend("PYTHONPATH", *site_packages(layout.venv))
    prepend("AMENT_PREFIX_PATH", *prefixes)
    prepend("CMAKE_PREFIX_PATH", *prefixes)
    prepend("LD_LIBRARY_PATH", *(prefix / "lib" for prefix in prefixes))
    prepend("PATH", layout.install / "bin", layout.venv / "bin")
    # With --symlink-install, each Python package's build folder links to its source.
    linked = sorted(path.parent for path in layout.build.glob("*/setup.py"))
    prepend("PYTHONPATH", *linked, *site_packages(layout.install))
    if env.get("PYTHONDONTWRITEBYTECODE"):
        # uv installs no bytecode, so every node would compile NumPy and the rest as it starts.
        env["PYTHONDONTWRITEBYTECODE"] = ""
        env["PYTHONPYCACHEPREFIX"] = str(layout.state / "bytecode")
    return env | cell_variables()


def _source(script: Path) -> dict[str, str]:
    if str(script.parent) in os.environ.get("AMENT_PREFIX_PATH", "").split(":"):
        return dict(os.environ)
    listing = run(["sh", "-c", '. "$0" >&2 && env -0', script])
    return dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
