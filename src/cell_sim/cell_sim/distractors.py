"""Objects that are no taught part, left lying among the parts."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_core.parts import Mesh

ROUND_SIDES = 32
BALL_RINGS = 17


@dataclass(frozen=True)
class Shape:
    """Its frame has z up and its origin on the table, in the middle of its bounding box."""

    kind: str
    size: tuple[float, float, float]
    """Of the bounding box, m."""

    @property
    def mesh(self) -> Mesh:
        unit = _KINDS[self.kind].mesh()
        low, high = unit.vertices.min(0), unit.vertices.max(0)
        return Mesh(((unit.vertices - low) / (high - low) - [0.5, 0.5, 0]) * self.size, unit.faces)


def draw_shape(random: np.random.Generator, max_height: float) -> Shape:
    name = str(random.choice(list(_KINDS)))
    kind = _KINDS[name]
    length = random.uniform(*kind.length)
    width = length * random.uniform(*kind.width_per_length)
    height = width * random.uniform(*kind.height_per_width)
    shrink = min(1.0, max_height / height)
    return Shape(name, (length * shrink, width * shrink, min(height, max_height)))


def _loft(rings: list[Floats]) -> Mesh:
    """The skin over anticlockwise rings of points, the last joined to the first."""
    count, sides = len(rings), len(rings[0])
    here = np.arange(count * sides).reshape(count, sides)
    beside = np.roll(here, -1, 1)
    above, diagonal = np.roll(here, -1, 0), np.roll(beside, -1, 0)
    faces = np.stack([here, beside, diagonal, here, diagonal, above], -1).reshape(-1, 3)
    return Mesh(np.concatenate(rings), faces)


def _ring(radius: float, z: float, sides: int = ROUND_SIDES) -> Floats:
    angles = np.arange(sides) * math.tau / sides
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(sides, z)])


def _turned(profile: list[tuple[float, float]], sides: int = ROUND_SIDES) -> Mesh:
    """A solid of revolution, from radii and heights that run up the outside."""
    closed = [(0.0, profile[0][1]), *profile, (0.0, profile[-1][1])]
    return _loft([_ring(radius, z, sides) for radius, z in closed])


def _prism(outline: list[tuple[float, float]]) -> Mesh:
    """An outline drawn out along z. All of it must be in sight of the origin."""
    flat = np.column_stack([outline, np.zeros(len(outline))])
    up = np.array([0, 0, 1])
    return _loft([0 * flat, flat, flat + up, 0 * flat + up])


def _rolled(mesh: Mesh, axes: list[int]) -> Mesh:
    return Mesh(mesh.vertices[:, axes], mesh.faces)


def _can() -> Mesh:
    return _turned([(0.95, 0), (1, 0.05), (1, 1), (0.9, 1), (0.88, 0.93)])


def _block() -> Mesh:
    return _prism([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def _wedge() -> Mesh:
    return _rolled(_prism([(-1, -1), (3, -1), (-1, 3)]), [1, 2, 0])


def _elbow() -> Mesh:
    return _prism([(-1, -1), (5, -1), (5, 1), (1, 1), (1, 4), (-1, 4)])


def _nut() -> Mesh:
    sides = 36
    angles = np.arange(sides) * math.tau / sides
    to_flats = np.ones((sides, 3))
    to_flats[:, :2] /= np.cos(angles % (math.tau / 6) - math.tau / 12)[:, None]
    outside = [_ring(1, z, sides) * to_flats for z in (0, 1)]
    return _loft([_ring(0.6, 0, sides), *outside, _ring(0.6, 1, sides)])


def _ball() -> Mesh:
    return _turned(
        [(math.sin(a), -math.cos(a)) for a in np.linspace(0.1, math.pi - 0.1, BALL_RINGS)]
    )


def _pen() -> Mesh:
    barrel = [(0.8, 0.0), (1.0, 0.02), (1.0, 0.35), (0.85, 0.35), (0.85, 0.85), (0.15, 1.0)]
    return _rolled(_turned(barrel, sides=20), [2, 0, 1])


def _knob() -> Mesh:
    return _turned([(1, 0), (1, 0.3), (0.55, 0.4), (0.45, 0.95), (0.35, 1)])


@dataclass(frozen=True)
class _Kind:
    mesh: Callable[[], Mesh]
    length: tuple[float, float]
    width_per_length: tuple[float, float]
    height_per_width: tuple[float, float]


_REGULAR_HEXAGON = math.sqrt(3) / 2
_KINDS = {
    "can": _Kind(_can, (0.025, 0.06), (1, 1), (0.3, 1.4)),
    "block": _Kind(_block, (0.025, 0.075), (0.35, 1), (0.25, 1)),
    "wedge": _Kind(_wedge, (0.03, 0.07), (0.4, 0.9), (0.4, 1)),
    "elbow": _Kind(_elbow, (0.035, 0.07), (0.6, 1), (0.15, 0.5)),
    "nut": _Kind(_nut, (0.02, 0.045), (_REGULAR_HEXAGON, _REGULAR_HEXAGON), (0.35, 0.6)),
    "ball": _Kind(_ball, (0.02, 0.045), (1, 1), (1, 1)),
    "pen": _Kind(_pen, (0.09, 0.14), (0.08, 0.12), (1, 1)),
    "knob": _Kind(_knob, (0.025, 0.05), (1, 1), (0.5, 1)),
}
