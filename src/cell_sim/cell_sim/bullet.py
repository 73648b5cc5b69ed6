"""PyBullet clients that print nothing, and poses in PyBullet's form."""

import functools
import importlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cell_core.arrays import Floats
from cell_core.errors import UserError
from cell_core.poses import quaternion_of


@contextmanager
def _silenced() -> Iterator[None]:
    """PyBullet's C code writes its banner straight to the file descriptors."""
    sys.stdout.flush()
    sys.stderr.flush()
    kept = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with open(os.devnull, "wb") as sink:
            for descriptor in kept:
                os.dup2(sink.fileno(), descriptor)
        yield
    finally:
        for descriptor, copy in kept.items():
            os.dup2(copy, descriptor)
            os.close(copy)


with _silenced():
    _pybullet = importlib.import_module("pybullet")


class Client:
    """One PyBullet world. Has the module's constants, and its functions bound to this world."""

    def __init__(self, gui: bool = False) -> None:
        # Without a display PyBullet would end the whole process.
        if gui and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise UserError("The simulator's window needs a display. Set DISPLAY, or turn gui off.")
        self._id: int = _pybullet.connect(_pybullet.GUI if gui else _pybullet.DIRECT)

    def __getattr__(self, name: str) -> Any:
        member = getattr(_pybullet, name)
        if callable(member):
            member = functools.partial(member, physicsClientId=self._id)
        setattr(self, name, member)
        return member

    def load_robot(self, urdf: str, **options: Any) -> int:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "robot.urdf")
            path.write_text(urdf)
            return int(self.loadURDF(str(path), **options))

    def close(self) -> None:
        if self._id >= 0 and self.isConnected():
            self.disconnect()
        # The number goes to the next client that connects.
        self._id = -1


def placement(pose: Floats) -> tuple[list[float], list[float]]:
    """Position and quaternion."""
    return pose[:3, 3].tolist(), quaternion_of(pose).tolist()
