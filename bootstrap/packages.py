"""The virtual environment, its pinned packages, and the lock files that pin them."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from bootstrap import system
from bootstrap.layout import LOCKS, PYTHONS, ROOT, Layout, base_python
from bootstrap.steps import run

GROUPS = {
    "installer": ["--group", "installer"],
    "run": ["pyproject.toml", "--group", "build"],
    "ros": ["--group", "ros"],
    "render": ["pyproject.toml", "--extra", "render"],
    "train": ["pyproject.toml", "--extra", "train"],
    "learn": ["pyproject.toml", "--extra", "learn"],
    "cluster": ["pyproject.toml", "--extra", "cluster"],
    "peers": ["pyproject.toml", "--extra", "peers"],
    "dev": ["--group", "dev"],
}
"""For each lock file, the parts of pyproject.toml that it pins."""


def lock_file(group: str) -> Path:
    return LOCKS / f"{group}.txt"


def create_environment(layout: Layout) -> None:
    python = base_python(layout)
    system.install_build_tools(python)
    installer = layout.uv.parents[1]
    for folder in (installer, layout.venv, layout.build, layout.install, layout.state / "stamps"):
        shutil.rmtree(folder, ignore_errors=True)
    run([python, "-m", "venv", installer])
    pip = installer / "bin" / "pip"
    run([pip, "install", "--require-hashes", "-r", lock_file("installer")])
    # An installed ROS leans on Python packages from the system.
    options = ["--system-site-packages"] if layout.ros else []
    run([python, "-m", "venv", "--without-pip", *options, layout.venv])


def install(layout: Layout, group: str) -> None:
    if group in ("render", "train"):
        system.install_opengl()
    command = ["pip", "install", "--require-hashes", "--no-deps"]
    # Some packages are compiled. Debugging information would only make that slower.
    flags = f"{os.environ.get('CPPFLAGS', '')} -g0 -isystem {system.EIGEN}"
    env = os.environ | {"CPPFLAGS": flags}
    run([layout.uv, *command, "--python", layout.python, "-r", lock_file(group)], env, ROOT)
    if group == "ros":
        _mend_ros_wheels(layout)


def remake_locks(uv: Path, options: list[str]) -> None:
    """Resolve all groups together, so that any of them can share an environment."""
    command: list[str | Path] = [uv, "pip", "compile", "--quiet", "--no-header", "--no-annotate"]
    command += ["--universal", "--python-version", PYTHONS[0], "--no-python-downloads"]
    with tempfile.TemporaryDirectory() as folder:
        # uv keeps the versions that it finds in the output file wherever it can.
        pins = Path(folder, "pins.txt")
        pins.write_text("".join(path.read_text() for path in sorted(LOCKS.glob("*.txt"))))
        everything = ["pyproject.toml", "--all-extras"]
        for group in ("installer", "build", "ros", "dev"):
            everything += ["--group", group]
        run([*command, *everything, *options, "-o", pins], cwd=ROOT)
        for group, sources in GROUPS.items():
            text = run([*command, *sources, "--generate-hashes", "-c", pins], cwd=ROOT)
            lock_file(group).write_text(text)


def _mend_ros_wheels(layout: Layout) -> None:
    """The wheels' CMake files name include folders of the machine that built them."""
    ask = "import numpy, sysconfig as c; print(c.get_path('include') + ';' + numpy.get_include())"
    includes = run([layout.python, "-c", ask]).strip()
    for path in layout.venv.glob("share/*/cmake/*Export.cmake"):
        text, count = re.subn(r'"/opt/python/[^"]*"', f'"{includes}"', path.read_text())
        if count:
            path.unlink()  # it is a hard link into uv's cache
            path.write_text(text)
