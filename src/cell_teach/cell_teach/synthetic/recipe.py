"""Every setting of the generator. The defaults here are the default recipe.

A range is drawn from anew for each picture or object, and one number stands for a range of no
width. Angles are in radians, and lengths in the recipe's `unit`. Equation numbers refer to
Horváth's thesis (2024).
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cell_core.documents import Section
from cell_core.recipes import read_recipe

MAX_SIDE = 4096
MAX_OBJECTS = 100
MAX_TILT = 1.31

EndT = TypeVar("EndT")


def _paired(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value, value
    if len(value) != 2:
        raise ValueError("give one number, or a range as [lowest, highest]")
    return value


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError(f"write the lower end first, as [{ends[1]:g}, {ends[0]:g}]")
    return ends


Range = Annotated[tuple[EndT, EndT], BeforeValidator(_paired), AfterValidator(_ordered)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Factor = Annotated[float, Field(ge=0.01, le=100)]
Angle = Annotated[float, Field(ge=-6.3, le=6.3)]
Offset = Annotated[float, Field(ge=-100, le=100)]
Side = Annotated[int, Field(ge=64, le=MAX_SIDE)]
Count = Annotated[int, Field(ge=0, le=MAX_OBJECTS)]
DetectorKind = Literal["small", "large"]
ANY_TURN = (0.0, math.tau)


class ImageSettings(Section):
    width: Range[Side] | None = None
    height: Range[Side] | None = None
    channels: Literal["rgb", "depth", "rgbd"] = "rgb"
    depth_step: Annotated[float, Field(ge=1e-6, le=0.01)] = 1e-4
    """Metres for each count of a 16-bit depth image."""

    @model_validator(mode="after")
    def _whole_size(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("give both width and height, or neither")
        return self


class TargetSettings(Section):
    """Equation 3.3."""

    x: Range[Offset] = (0.0, 0.0)
    y: Range[Offset] = (0.0, 0.0)
    z: Range[Annotated[float, Field(ge=0, le=100)]] = (0.0, 0.0)


class CameraSettings(Section):
    """A free viewpoint (equation 3.4), in place of the cell's."""

    distance: Range[Factor] = (2.0, 8.0)
    tilt: Range[Annotated[float, Field(ge=-MAX_TILT, le=MAX_TILT)]] = (0.0, 1.1)
    """Of the optical axis from the vertical."""
    azimuth: Range[Angle] = ANY_TURN
    roll: Range[Angle] = ANY_TURN
    field_of_view: Range[Annotated[float, Field(ge=0.05, le=1.6)]] = (0.6, 0.9)
    """From the image's top to its bottom."""
    target: TargetSettings = TargetSettings()
    keep_in_view: bool = False


class RotationSettings(Section):
    """Equation 3.2, about the table's axes."""

    x: Range[Angle] = ANY_TURN
    y: Range[Angle] = ANY_TURN
    z: Range[Angle] = ANY_TURN


class ObjectSettings(Section):
    distractors: Fraction | Literal["equal"] = 0.3
    distractor_shapes: Literal["varied", "cuboids"] = "varied"
    distractor_size: tuple[Factor, Factor] = (0.5, 1.1)
    """From this share of the shortest part's length to this share of the longest's."""
    empty: Annotated[float, Field(ge=0, le=0.95)] | Literal["equal"] = 0.0
    balance: Literal["poses", "parts"] = "poses"
    weights: dict[str, Factor] = Field(default_factory=dict)
    length: Range[Annotated[float, Field(ge=0.05, le=1)]] | None = None
    """Redraws every object at this share of the longest part's length, whatever its own."""
    rotation: RotationSettings | None = None
    height: Annotated[float, Field(ge=0, le=10)] = 0.0


class ScatterSettings(Section):
    # Crowded pictures teach more per pixel than a real table would.
    objects: Annotated[int, Field(ge=2, le=MAX_OBJECTS)] = 22
    crowded: Fraction = 0.85


class GridSettings(Section):
    """Equation 3.1."""

    size: Annotated[int, Field(ge=1, le=math.isqrt(MAX_OBJECTS))] = 2
    spacing: Factor = 1.3
    disturbance: tuple[Fraction, Fraction, Fraction] = (0.1, 0.1, 0.0)


class GravitySettings(Section):
    friction: Annotated[float, Field(ge=0.05, le=2)] = 0.7
    restitution: Annotated[float, Field(ge=0, le=0.7)] = 0.0


class FolderSettings(Section):
    folder: Path
    share: Fraction = 0.5


class SurfaceSettings(Section):
    colours: Literal["workshop", "any"] = "workshop"
    greys: Fraction = 0.45
    """The share of workshop colours that are black, grey or white."""
    textured: Fraction = 1.0
    bold: Fraction = 0.15
    contrast: Range[Fraction] = (0.0, 1.0)
    texture_size: Range[Factor] = (0.25, 1.5)
    gloss: Range[Fraction] = (0.0, 0.6)
    metal: Fraction = 0.3
    metalness: Range[Fraction] = (0.0, 0.4)
    dark: Fraction = 0.0
    camouflaged: Fraction = 0.15
    textures: FolderSettings | None = None
    photos: FolderSettings | None = None


class LightSettings(Section):
    lamps: Annotated[int, Field(ge=1, le=16)] = 1
    azimuth: Range[Angle] = ANY_TURN
    elevation: Range[Annotated[float, Field(ge=0.1, le=1.571)]] = (0.45, 1.55)
    diffuse: Range[Fraction] = (0.25, 0.8)
    brightness: Range[Factor] = (0.7, 1.35)
    tint: Fraction = 0.15
    shadow: Range[Fraction] = (0.1, 1.0)


class CutoutSettings(Section):
    rectangles: Range[Count] = (0, 0)
    circles: Range[Count] = (0, 0)
    lines: Range[Count] = (0, 0)
    size: Range[Fraction] = (0.02, 0.15)
    thickness: Range[Annotated[int, Field(ge=1, le=100)]] = (1, 4)
    opacity: Range[Fraction] = (1.0, 1.0)


class PepperSettings(Section):
    probability: Fraction = 1.0
    share: Range[Fraction] = (0.01, 0.1)


class SpeckSettings(Section):
    probability: Fraction = 0.15
    share: Range[Fraction] = (0.0, 0.004)


class BlurSettings(Section):
    probability: Fraction = 1.0
    sigma: Range[Annotated[float, Field(gt=0, le=20)]] = (0.5, 1.1)


class NoiseSettings(Section):
    """In the order in which they act."""

    exposure: Range[Annotated[float, Field(ge=0.05, le=0.95)]] | None = None
    cutouts: CutoutSettings | None = None
    pepper_and_salt: PepperSettings | None = None
    blur: BlurSettings | None = BlurSettings()
    uneven_light: bool = True
    grain: Range[Annotated[float, Field(gt=0, le=1)]] | None = (0.01, 0.12)
    specks: SpeckSettings | None = SpeckSettings()


class LabelSettings(Section):
    boxes: Literal["all-point", "eight-point"] = "all-point"
    min_visible: Fraction = 0.0


class Recipe(Section):
    format: Annotated[int, Field(ge=1, le=1)] = 1
    unit: Literal["part", "metre"] = "part"
    """`part` is the length of the longest part, so that one recipe serves parts of any size."""
    detector: DetectorKind = "small"
    """Which one `cell teach` trains on these pictures."""
    image: ImageSettings = ImageSettings()
    camera: CameraSettings | None = None
    objects: ObjectSettings = ObjectSettings()
    scatter: ScatterSettings = ScatterSettings()
    grid: GridSettings | None = None
    gravity: GravitySettings | None = None
    surfaces: SurfaceSettings = SurfaceSettings()
    light: LightSettings = LightSettings()
    noise: NoiseSettings | None = NoiseSettings()
    labels: LabelSettings = LabelSettings()

    def metres_per_unit(self, longest_part: float) -> float:
        return longest_part if self.unit == "part" else 1.0


DEFAULT_RECIPE = Recipe()


def load_recipe(name: str, shipped: Path, changes: Sequence[str] = ()) -> Recipe:
    sections = ("surfaces.textures", "surfaces.photos")
    return read_recipe(name, shipped, Recipe, changes, with_folders=sections)
