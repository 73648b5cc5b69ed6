"""The robot as boxes that contain it. Its meshes have thousands of faces; boxes check quickly."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.moves import Block
from cell_core.poses import planar
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import FINGERS, TCP, numbers, origin_of, urdf

HELD = "held part"
SLABS = 3
"""A link that comes as one mesh is cut across into this many boxes, which fit it closer."""
MIN_SLAB = 0.06


@dataclass(frozen=True, eq=False)
class Piece:
    name: str
    carrier: int
    """How many of the arm's joints move it; 0 is the base."""
    pose: Floats
    """In the world, with all joints at zero and the fingers closed."""
    size: Floats
    meets: int
    """It can hit the pieces whose carrier is less than this."""


class Body:
    def __init__(self, config: CellConfig, kinematics: Kinematics) -> None:
        self._tcp = kinematics.at_zero[TCP]
        self._tool_carrier = len(kinematics.links)
        family = config.arm.family
        self._pieces: list[Piece] = []
        for link in ElementTree.fromstring(urdf(config)).findall("link"):
            name = link.attrib["name"]
            carrier = kinematics.carriers[name]
            meets = carrier - (family.neighbours if name in kinematics.links else 1)
            # The upper arm sweeps round the base without ever reaching it, but their boxes meet.
            if carrier == 2:
                meets = 0
            # The same goes for a UR's round last link, which passes its first wrist closely.
            if name == "wrist_3_link":
                meets = kinematics.carriers["wrist_1_link"]
            for collision in link.findall("collision"):
                origin = kinematics.at_zero[name] @ origin_of(collision)
                for low, high in _bounds(name, collision.findall("geometry")[0]):
                    x, y, z = (low + high) / 2
                    pose = origin @ planar(x, y, z, 0)
                    self._pieces.append(Piece(name, carrier, pose, high - low, meets))

    def pieces(self, gap: float, held: Block | None) -> list[Piece]:
        """With the fingers this far apart, and with what they hold."""
        pieces = list(self._pieces)
        for index, piece in enumerate(pieces):
            if piece.name in FINGERS:
                x, y, z = self._tcp[:3, 0] * (gap / 2 if piece.name == FINGERS[0] else -gap / 2)
                pieces[index] = replace(piece, pose=planar(x, y, z, 0) @ piece.pose)
        if held is not None:
            carrier = self._tool_carrier
            pieces.append(Piece(HELD, carrier, self._tcp @ held.pose, held.size, carrier - 1))
        return pieces


def can_meet(inner: Piece, outer: Piece) -> bool:
    """Whether two pieces need checking against each other. Neighbours touch at their joint."""
    return inner.carrier < outer.meets


def _bounds(link: str, geometry: Element) -> Iterator[tuple[Floats, Floats]]:
    shape = geometry[0]
    if shape.tag == "mesh":
        mesh = Path(shape.attrib["filename"])
        if mesh.suffix != ".obj":
            yield from _slabs(mesh)
            return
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


@functools.cache
def _slabs(path: Path) -> list[tuple[Floats, Floats]]:
    # These take long to import, and the default arm does without them.
    import trimesh

    from cell_geometry.cad.surface import beyond

    mesh = trimesh.load_mesh(path)
    axis = int(np.argmax(mesh.extents))
    count = int(np.clip(mesh.extents[axis] // MIN_SLAB, 1, SLABS))
    along = np.eye(3)[axis]
    slabs = [
        beyond(beyond(mesh.triangles, along, low), -along, -high)
        for low, high in pairwise(
            np.linspace(mesh.bounds[0, axis], mesh.bounds[1, axis], count + 1)
        )
    ]
    return [(slab.min(axis=(0, 1)), slab.max(axis=(0, 1))) for slab in slabs]
