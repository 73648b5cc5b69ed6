"""Building the colcon workspace."""

import os
import shutil
from pathlib import Path

from bootstrap.layout import ROOT, Layout
from bootstrap.steps import run
from bootstrap.variables import variables

INTERFACES = ROOT / "src" / "cell_interfaces"


def missing_upstream_packages(layout: Layout) -> list[Path]:
    """Those of compat/ that this machine's ROS lacks."""
    return [
        manifest.parent
        for manifest in sorted(ROOT.glob("compat/*/package.xml"))
        if not (layout.ros and (layout.ros / "share" / manifest.parent.name).is_dir())
    ]


def interface_sources(packages: list[Path]) -> list[Path]:
    patterns = ("package.xml", "CMakeLists.txt", "msg/*.msg", "srv/*.srv", "action/*.action")
    return [path for package in packages for glob in patterns for path in package.glob(glob)]


def python_packages() -> list[Path]:
    return sorted(path.parent for path in ROOT.glob("src/*/setup.py"))


def build_interfaces(layout: Layout, packages: list[Path]) -> None:
    # rosidl can neither read a path with a space, nor forget a type that was removed. So it
    # compiles a copy, from scratch.
    copies = [layout.state / "interfaces" / package.name for package in packages]
    for package, copy in zip(packages, copies, strict=True):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.rmtree(layout.build / package.name, ignore_errors=True)
        shutil.copytree(package, copy)
    cmake = ["-GNinja", "-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={layout.python}"]
    faster = shutil.copy(ROOT / "bootstrap" / "faster.cmake", layout.state)
    _colcon(layout, copies, "--cmake-args", *cmake, f"-DCMAKE_PROJECT_INCLUDE={faster}")


def link_python_packages(layout: Layout) -> None:
    _colcon(layout, python_packages(), "--symlink-install")


def _colcon(layout: Layout, packages: list[Path], *options: str) -> None:
    command: list[str | Path] = [layout.venv / "bin" / "colcon"]
    command += ["--log-base", layout.state / "log", "build", "--merge-install"]
    command += ["--build-base", layout.build, "--install-base", layout.install]
    command += ["--metas", ROOT / "colcon.meta", "--paths", *packages]
    # Unless it finds a job count here, colcon runs one job at a time on a busy machine.
    env = {"MAKEFLAGS": f"-j{os.cpu_count()}"} | variables(layout)
    run([*command, *options], env, cwd=layout.state)
