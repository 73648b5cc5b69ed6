"""The robot as boxes that contain it. Its meshes have thousands of faces; boxes check quickly."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.moves import Block
from cell_core.poses import from_rpy, planar
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import FINGERS, TCP, numbers, urdf

HELD = "held part"


@dataclass(frozen=True, eq=False)
class Piece:
    name: str
    carrier: int
    """How many of the arm's joints move it; 0 is the base."""
    pose: Floats
    """In the world, with all joints at zero and the fingers closed."""
    size: Floats


class Body:
    def __init__(self, config: CellConfig, kinematics: Kinematics) -> None:
        self._tcp = kinematics.at_zero[TCP]
        self._tool_carrier = len(kinematics.links)
        carriers = {link: index + 1 for index, link in enumerate(kinematics.links)}
        self._pieces: list[Piece] = []
        for link in ElementTree.fromstring(urdf(config)).findall("link"):
            name = link.attrib["name"]
            carrier = carriers.get(name, 0 if name.startswith("base") else self._tool_carrier)
            for collision in link.findall("collision"):
                origin = from_rpy(*(numbers(collision, "origin", key) for key in ("xyz", "rpy")))
                for low, high in _bounds(name, collision.findall("geometry")[0]):
                    x, y, z = (low + high) / 2
                    pose = kinematics.at_zero[name] @ origin @ planar(x, y, z, 0)
                    self._pieces.append(Piece(name, carrier, pose, high - low))

    def pieces(self, gap: float, held: Block | None) -> list[Piece]:
        """With the fingers this far apart, and with what they hold."""
        pieces = list(self._pieces)
        for index, piece in enumerate(pieces):
            if piece.name in FINGERS:
                x, y, z = self._tcp[:3, 0] * (gap / 2 if piece.name == FINGERS[0] else -gap / 2)
                pieces[index] = replace(piece, pose=planar(x, y, z, 0) @ piece.pose)
        if held is not None:
            pieces.append(Piece(HELD, self._tool_carrier, self._tcp @ held.pose, held.size))
        return pieces


def can_meet(inner: Piece, outer: Piece) -> bool:
    """Whether two pieces need checking against each other.

    Neighbouring links touch at their joint. The upper arm sweeps round the base without ever
    reaching it, but the corners of their boxes do.
    """
    return outer.carrier - inner.carrier > 1 and (inner.carrier, outer.carrier) != (0, 2)


def _bounds(link: str, geometry: Element) -> Iterator[tuple[Floats, Floats]]:
    shape = geometry[0]
    if shape.tag == "mesh":
        mesh = Path(shape.attrib["filename"])
        # The long links also come in convex parts, whose boxes fit much closer than one would.
        for path in sorted(mesh.parent.glob(f"{link}_part_*.obj")) or [mesh]:
            lines = path.read_text().splitlines()
            vertices = np.array([line.split()[1:4] for line in lines if line[:2] == "v "], float)
            yield vertices.min(axis=0), vertices.max(axis=0)
    elif shape.tag == "sphere":
        half = np.full(3, float(shape.attrib["radius"]))
        yield -half, half
    else:
        half = np.array(numbers(geometry, "box", "size")) / 2
        yield -half, half
