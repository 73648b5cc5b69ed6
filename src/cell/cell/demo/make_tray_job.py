"""Draws the parts and the tray of config/tray_job.yaml, in millimetres.

Run ``python -m cell.demo.make_tray_job`` to write them. Each part is drawn as it sits in its
pocket, with its origin in the middle of its underside.
"""

from manifold3d import CrossSection, JoinType, Manifold

from cell.demo.make_parts import SEGMENTS, write_solid
from cell.environment import CONFIG_FOLDER

TRAY = (170.0, 230.0, 10.0)
DEPTH = 5.0
CHAMFER = 1.5
CLEARANCE = 0.5
COLUMNS = (45.0, 125.0)
ROWS = (40.0, 115.0, 190.0)


def housing() -> Manifold:
    """It rests on all six sides, and no side looks like its mirror image."""
    outline = CrossSection([[(-22, -16), (22, -16), (22, 5), (11, 16), (-22, 16)]])
    step = Manifold.cube((12, 40, 10)).translate((-23, -20, 17))
    along = _bore(8).rotate((0, 90, 0)).translate((0, -7, 8))
    return outline.extrude(26) - step - along - _bore(11).translate((2, 5, 0))


def fork() -> Manifold:
    """A clevis. It sits on either cheek."""
    side = CrossSection.square((30, 28)).translate((-22, -14))
    side += CrossSection.circle(14, SEGMENTS).translate((8, 0))
    slot = Manifold.cube((30, 30, 10)).translate((-4, -15, 7))
    return side.extrude(24) - slot - _bore(10).translate((8, 0, 0))


def link() -> Manifold:
    """The same from either face and either end."""
    ends = [CrossSection.circle(13, SEGMENTS).translate((x, 0)) for x in (-15, 15)]
    holes = [_bore(10).translate((x, 0, 0)) for x in (-15, 15)]
    return CrossSection.batch_hull(ends).extrude(16) - holes[0] - holes[1]


def tray() -> Manifold:
    """A row of chamfered pockets for each part, with its origin at a lower corner."""
    plate, floor = Manifold.cube(TRAY), TRAY[2] - DEPTH
    for y, draw in zip(ROWS, (housing, fork, link), strict=True):
        wall = draw().project().hull().offset(CLEARANCE, JoinType.Miter)
        mouth = wall.offset(CHAMFER, JoinType.Miter).extrude(1).translate((0, 0, DEPTH))
        throat = wall.extrude(1).translate((0, 0, DEPTH - CHAMFER))
        pocket = wall.extrude(DEPTH) + (throat + mouth).hull()
        for x in COLUMNS:
            plate -= pocket.translate((x, y, floor))
    return plate


def _bore(diameter: float) -> Manifold:
    return CrossSection.circle(diameter / 2, SEGMENTS).extrude(200).translate((0, 0, -100))


if __name__ == "__main__":
    for draw in (housing, fork, link, tray):
        write_solid(draw(), CONFIG_FOLDER / "tray_job" / f"{draw.__name__}.stl")
