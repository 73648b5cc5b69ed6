"""Draws a pair of unlike fingers, in millimetres. ``python -m cell.demo.make_fingers FOLDER``.

Each has its pad in the plane x = 0 and its tip at z = LENGTH. The broad one squares a part up, and
the narrow one fits a slot. Both have slim tips for a tray's pockets, on a stiff root.
"""

import sys
from pathlib import Path

from manifold3d import Manifold

from cell.demo.make_parts import write_solid

LENGTH = 75.0
ROOT = (12.0, 20.0, 30.0)
TIP_LENGTH = 32.0
TIP_THICKNESS = 5.0
BOLT = 4.3


def left_finger() -> Manifold:
    return _finger(16.0)


def right_finger() -> Manifold:
    return _finger(10.0)


def _finger(width: float) -> Manifold:
    shoulder = LENGTH - TIP_LENGTH
    root = _block(ROOT[0], ROOT[1], 0, ROOT[2])
    shank = (root + _block(TIP_THICKNESS, width, shoulder - 1, shoulder)).hull()
    finger = shank + _block(TIP_THICKNESS, width, 0, LENGTH)
    bolt = Manifold.cylinder(ROOT[0], BOLT / 2, BOLT / 2, 16).rotate((0, 90, 0))
    return finger - bolt.translate((0, 0, 8)) - bolt.translate((0, 0, 20))


def _block(thickness: float, width: float, start: float, end: float) -> Manifold:
    return Manifold.cube((thickness, width, end - start)).translate((0, -width / 2, start))


def write_fingers(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for draw in (left_finger, right_finger):
        write_solid(draw(), folder / f"{draw.__name__}.stl")


if __name__ == "__main__":
    write_fingers(Path(sys.argv[1]))
