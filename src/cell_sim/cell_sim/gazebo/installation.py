"""Where Gazebo is installed."""

import os
from pathlib import Path

from cell_core.errors import UserError
from cell_core.files import expanded

VARIABLE = "CELL_GAZEBO"
PACKAGES = "gz-sim8 gz-sim8-python gz-math7-python protobuf mesalib"
_NEEDED = {
    "Python": "bin/python",
    "Gazebo Harmonic's Python bindings": "lib/python3*/site-packages/gz/sim8.*",
    "gz-math's Python bindings": "lib/python3*/site-packages/gz/math7.*",
    "protobuf": "lib/python3*/site-packages/google/protobuf",
    "Mesa": "lib/libEGL_mesa.so*",
}


def find_gazebo() -> Path:
    """The conda environment that holds Gazebo. Starts nothing."""
    named = os.environ.get(VARIABLE, "")
    prefix = expanded(named).absolute()
    missing = [name for name, pattern in _NEEDED.items() if not any(prefix.glob(pattern))]
    if not named:
        cause = f"{VARIABLE} does not say where Gazebo is"
    elif missing:
        cause = f"{VARIABLE} is {prefix}, which lacks {missing[0]}"
    else:
        return prefix
    raise UserError(
        f"{cause}. Install Gazebo with `micromamba create -p ~/gazebo -c conda-forge {PACKAGES}`, "
        f"then `export {VARIABLE}=~/gazebo`."
    )


def check_gazebo(gui: bool = False) -> None:
    """Raises `UserError` unless a cell can be simulated in Gazebo as asked."""
    if gui:
        raise UserError(
            "Gazebo runs without a window. Leave gui out, or use sim pybullet. "
            "`cell demo --sim gazebo` saves a film of the run."
        )
    find_gazebo()
