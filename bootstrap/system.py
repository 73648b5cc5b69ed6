"""The few things that cannot come from PyPI, by their Debian and Ubuntu names."""

import os
import shutil
import subprocess
from ctypes.util import find_library
from pathlib import Path

from bootstrap.steps import SetupError, run, say

EIGEN = Path("/usr/include/eigen3")
"""eaik has no wheel for Python 3.14, and its source package leaves these headers out."""

_ASK_PYTHON = """
import importlib.util, os, sys, sysconfig
name = "python%d.%d" % sys.version_info[:2]
if not importlib.util.find_spec("ensurepip"):
    print(name + "-venv")
if not os.path.isfile(os.path.join(sysconfig.get_path("include"), "Python.h")):
    print(name + "-dev")
if sys.version_info >= (3, 14) and not os.path.isdir(sys.argv[1]):
    print("libeigen3-dev")
"""


def install_build_tools(python: Path) -> None:
    missing = run([python, "-I", "-c", _ASK_PYTHON, EIGEN]).split()
    if not shutil.which(os.environ.get("CXX", "c++")):
        missing.append("g++")
    _install(missing)


def install_opengl() -> None:
    """Training images are drawn through EGL, which Mesa provides with no screen and no GPU."""
    missing = [f"lib{name.lower()}1" for name in ("EGL", "GL") if not find_library(name)]
    if not find_library("EGL_mesa"):
        missing += ["libegl-mesa0", "libgl1-mesa-dri"]
    _install(missing)


def _install(packages: list[str]) -> None:
    if not packages:
        return
    names = " ".join(packages)
    sudo = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if not (shutil.which("apt-get") and _allowed(sudo)):
        raise SetupError(f"System packages are missing. Run `sudo apt-get install {names}`.")
    say(f"installing the system packages {names}")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-oDPkg::Lock::Timeout=120"]
    run([*apt, "update"])
    run([*apt, "install", "--yes", "--no-install-recommends", *packages])


def _allowed(sudo: list[str]) -> bool:
    if sudo and not shutil.which("sudo"):
        return False
    return subprocess.run([*sudo, "true"], capture_output=True).returncode == 0
