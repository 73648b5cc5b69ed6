"""Draws the fixtures of config/assembly.yaml, in millimetres.

Run ``python -m cell.demo.make_assemblies`` to write them. Each is drawn round a demo part, in that
part's own frame, and carries it on a narrow pedestal, so that the fingers have room at its sides.
No straight pull frees any of them.
"""

from manifold3d import CrossSection, JoinType, Manifold

from cell.demo import make_parts
from cell.demo.make_parts import BAND, BEVEL, SEGMENTS, THICKNESS, write_solid
from cell.environment import CONFIG_FOLDER

PLAY = 1.0
"""At each side of a part."""
HEADROOM = 1.4
BASE, GROUND = -12.0, -6.0


def lip() -> Manifold:
    """For the flange: down in front of a wall, then 10 mm forwards under a lip."""
    hollow = _outline(make_parts.flange()).extrude(THICKNESS + HEADROOM)
    hood = _box((-35, -28, GROUND), (-19, 28, 17)) - hollow
    return _stand(-35, 46) + hood + _box((41, -28, GROUND), (46, 28, 12))


def hook() -> Manifold:
    """For the cleat: tilted, with its toe under a hook, then heel down behind a stop."""
    toe, top = -31 - PLAY, BAND + HEADROOM
    side = CrossSection([[(toe, 0), (0, 0), (0, 18), (toe + 2 * BEVEL, top + 12), (toe, top)]])
    hollow = side.extrude(2 * (19 + PLAY)).rotate((90, 0, 0)).translate((0, 19 + PLAY, 0))
    claw = _box((-37, -24, GROUND), (-26, 24, 17)) - hollow
    stop = _box((20, -24, GROUND), (37, 24, 5)) - _outline(make_parts.cleat()).extrude(THICKNESS)
    return _stand(-37, 37) + claw + stop


def stud() -> Manifold:
    """For the clamp: its slot goes over a T-headed stud, and a turn of 30° locks it."""
    width = 9 - 2 * PLAY
    ends = [CrossSection.circle(width / 2, SEGMENTS // 2).translate((x, 0)) for x in (-5.5, 5.5)]
    head = CrossSection.batch_hull(ends).rotate(30).extrude(3)
    stem = CrossSection.circle(3, SEGMENTS // 2).extrude(THICKNESS + 3)
    bolt = stem + head.translate((0, 0, THICKNESS + HEADROOM))
    return _stand(-35, 35) + bolt.translate((-4.5, 0, 0))


def _outline(part: Manifold) -> CrossSection:
    return part.project().hull().offset(PLAY, JoinType.Miter)


def _stand(left: float, right: float) -> Manifold:
    return _box((left, -30, BASE), (right, 30, GROUND)) + _box((left, -9, GROUND), (right, 9, 0))


def _box(low: tuple[float, ...], high: tuple[float, ...]) -> Manifold:
    return Manifold.cube([b - a for a, b in zip(low, high, strict=True)]).translate(low)


if __name__ == "__main__":
    for draw in (lip, hook, stud):
        write_solid(draw(), CONFIG_FOLDER / "assembly" / f"{draw.__name__}.stl")
