"""PyBullet clients that print nothing, and poses in PyBullet's form."""

import functools
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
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
        with Path(os.devnull).open("wb") as sink:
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

    def close(self) -> None:
        if self._id >= 0 and self.isConnected():
            self.disconnect()
        # The number goes to the next client that connects.
        self._id = -1


def placement(pose: Floats) -> tuple[list[float], list[float]]:
    """Position and quaternion."""
    return pose[:3, 3].tolist(), quaternion_of(pose).tolist()


def with_margin(client: Client, shape: int, margin: float) -> int:
    """PyBullet sets the margins of a shape's members only while it is the base of a body."""
    body = client.createMultiBody(0, shape)
    client.changeDynamics(body, -1, collisionMargin=margin)
    client.removeBody(body)
    return shape


def child_links(
    shape: int, joint: int, positions: Sequence[Sequence[float]], axes: Sequence[Sequence[float]]
) -> dict[str, Any]:
    """The arguments of createMultiBody for massless links of one shape, each joined to the base."""
    alike = {
        "linkMasses": 0,
        "linkCollisionShapeIndices": shape,
        "linkVisualShapeIndices": -1,
        "linkOrientations": (0, 0, 0, 1),
        "linkInertialFramePositions": (0, 0, 0),
        "linkInertialFrameOrientations": (0, 0, 0, 1),
        "linkParentIndices": 0,
        "linkJointTypes": joint,
    }
    lists = {name: [value] * len(positions) for name, value in alike.items()}
    return {**lists, "linkPositions": positions, "linkJointAxis": axes}


_rows: list[list[float]] = []


def visual_mesh(client: Client, corners: Floats, normals: Floats, colour: Sequence[float]) -> int:
    """A visual shape in which each three corners make a triangle.

    PyBullet never lets go of the lists that it is given, nor of their rows. So the lists are
    emptied afterwards, and the same rows serve every time.
    """
    count = len(corners)
    _rows.extend([] for _ in range(2 * count - len(_rows)))
    for row, values in zip(_rows, corners.tolist() + normals.tolist(), strict=False):
        row[:] = values
    lists: dict[str, list[Any]] = {
        "vertices": _rows[:count],
        "normals": _rows[count : 2 * count],
        "uvs": [(0.0, 0.0)] * count,
        "indices": list(range(count)),
    }
    shape: int = client.createVisualShape(client.GEOM_MESH, rgbaColor=(*colour, 1), **lists)
    for given in lists.values():
        given.clear()
    return shape
