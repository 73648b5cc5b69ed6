"""Lets `ros2 launch cell bringup.launch.py` work in the clone's own folder.

`ros2 launch` takes its first word for a launch file if a file of that name exists, and there
`./cell` does. This extension hands it the path of the package's launch file instead.
"""

import argparse
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_path
from ros2launch.option import OptionExtension

PACKAGE = "cell"


class PreferThePackage(OptionExtension):
    def add_arguments(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        # It takes no word. As the last positional argument, it acts once the others are known.
        parser.add_argument("prefer_package", nargs="?", action=_Resolve, help=argparse.SUPPRESS)


class _Resolve(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, *_: Any, **__: Any) -> None:
        name = namespace.launch_file_name
        if namespace.package_name == PACKAGE and name and Path(PACKAGE).is_file():
            namespace.package_name = str(get_package_share_path(PACKAGE) / "launch" / name)
            namespace.launch_file_name = None
