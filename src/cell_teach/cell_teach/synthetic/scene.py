"""All that a renderer needs to draw one picture. The table is the plane z = 0."""

from dataclasses import dataclass

from cell_core.arrays import Floats
from cell_core.camera import View


@dataclass(frozen=True, eq=False)
class Material:
    colours: Floats
    """Two RGB colours, which the texture blends."""
    texture: int
    texture_axes: Floats
    """3 x 4: homogeneous texture coordinates from a position in the world."""
    gloss: float
    shininess: float
    metal: float


@dataclass(frozen=True, eq=False)
class Body:
    mesh: int
    world_from_mesh: Floats
    material: Material


@dataclass(frozen=True, eq=False)
class Light:
    direction: Floats
    """A unit vector towards the light."""
    colour: Floats
    ambient: Floats
    """3 x 4: diffuse RGB from a surface's normal and a constant."""
    shadow: float
    """The share of this light that a shadow takes away."""
    softness: float
    """Of a shadow's edge, in shadow map texels."""


@dataclass(frozen=True, eq=False)
class Scene:
    view: View
    ground: Body
    objects: list[Body]
    light: Light
    reach: Floats
    """World points, within which shadows fall."""
