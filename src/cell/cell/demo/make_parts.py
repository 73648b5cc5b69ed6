"""Draws the demo parts, in millimetres. Run ``python -m cell.demo.make_parts`` to write them.

Each is a plate with an upright band for the fingers and, above it, a bevel so wide that the part
cannot stay on its edge. No part looks like its mirror image, so the outline and the through holes
alone tell a camera which face is up.
"""

from pathlib import Path

import trimesh
from manifold3d import CrossSection, JoinType, Manifold

THICKNESS = 12.0
BAND = 6.0
BEVEL = 5.5
SEGMENTS = 48


def bracket() -> Manifold:
    """An L with unequal legs and a hole in each."""
    outline = _rectangle(0, 0, 66, 28) + _rectangle(0, 0, 28, 52)
    return _plate(_rounded(outline, 7), _disc(51, 14, 9) + _disc(14, 37, 9))


def flange() -> Manifold:
    """Two flats and two bolt holes make it two-fold, but for the keyway."""
    outline = _disc(0, 0, 58) ^ _rectangle(-30, -24, 30, 24)
    bolt_holes = _disc(15.5, 8, 7) + _disc(-15.5, -8, 7)
    return _plate(outline, _disc(0, 0, 15) + _rectangle(-3.5, 0, 3.5, 14) + bolt_holes)


def clamp() -> Manifold:
    """The cleat's twin, with a slot."""
    return _strap((_disc(-10, 0, 9) + _disc(1, 0, 9)).hull())


def cleat() -> Manifold:
    """The clamp's twin, with a plain hole."""
    return _strap(_disc(-10, 0, 9))


def _strap(opening: CrossSection) -> Manifold:
    corners = [(-31, -19), (31, -19), (31, 1), (13, 19), (-31, 19)]
    return _plate(_rounded(CrossSection([corners]), 7), opening + _disc(17, -5, 7))


def _plate(outline: CrossSection, holes: CrossSection) -> Manifold:
    rim = outline.hull()
    top = rim.offset(-BEVEL, JoinType.Miter)
    bevelled = (rim.extrude(BAND) + top.extrude(THICKNESS)).hull()
    return bevelled ^ (outline - holes).extrude(THICKNESS)


def _rectangle(left: float, bottom: float, right: float, top: float) -> CrossSection:
    return CrossSection.square((right - left, top - bottom)).translate((left, bottom))


def _disc(x: float, y: float, diameter: float) -> CrossSection:
    return CrossSection.circle(diameter / 2, SEGMENTS).translate((x, y))


def _rounded(outline: CrossSection, radius: float) -> CrossSection:
    core = outline.offset(-radius, JoinType.Miter)
    return core.offset(radius, JoinType.Round, 2.0, SEGMENTS)


def write_parts(folder: Path) -> None:
    for draw in (bracket, flange, clamp, cleat):
        write_solid(draw(), folder / f"{draw.__name__}.stl")


def write_solid(solid: Manifold, path: Path) -> None:
    mesh = solid.simplify(1e-3).to_mesh()
    trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts).export(path)


if __name__ == "__main__":
    write_parts(Path(__file__).parent / "cad")
