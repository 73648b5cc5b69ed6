"""Seeded scenes: what lies where, on which table, in what light.

These are the benchmarks' scenes, so a change to any draw changes what every score means.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.config import Area, CellConfig
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_core.poses import planar
from cell_core.slots import slots_of
from cell_sim.distractors import Shape, draw_shape
from cell_sim.surfaces import Colour, Surface, draw_colour, draw_surface
from cell_sim.wire import LaidWire, lay_wire

TALLEST_DISTRACTOR = 0.05
"""Metres, whatever height the cell assumes: a setting must not make its own test easier."""

METALS = (
    (0.78, 0.79, 0.8),
    (0.58, 0.59, 0.61),
    (0.4, 0.41, 0.43),
    (0.2, 0.2, 0.22),
    (0.72, 0.6, 0.33),
)
PLASTICS = (
    (0.88, 0.88, 0.85),
    (0.12, 0.12, 0.13),
    (0.75, 0.16, 0.13),
    (0.9, 0.47, 0.12),
    (0.88, 0.76, 0.17),
    (0.2, 0.56, 0.3),
    (0.16, 0.34, 0.72),
)
MIN_CONTRAST = 0.08
"""An object differs from the table's colour by at least this, in at least one channel."""
LAYOUTS = 60
SPOTS_PER_OBJECT = 80


@dataclass(frozen=True)
class Spot:
    x: float
    y: float
    yaw: float

    def pose(self, z: float) -> Floats:
        return planar(self.x, self.y, z, self.yaw)


@dataclass(frozen=True)
class ScenePart:
    name: str
    resting_pose: int
    spot: Spot
    """Of the resting frame."""
    colour: Colour


@dataclass(frozen=True)
class Distractor:
    shape: Shape
    spot: Spot
    colour: Colour


@dataclass(frozen=True)
class Light:
    azimuth: float
    elevation: float
    colour: Colour
    strength: float
    """The lamp's share of the light on the table. The rest comes from the room."""
    softness: float
    """The lamp's angular radius."""
    gloss: float
    """Strength of the highlights on objects."""
    slope: tuple[float, float]
    """Relative change of brightness per metre, along x and y."""

    @property
    def direction(self) -> Floats:
        """Towards the lamp."""
        level, rise = math.cos(self.elevation), math.sin(self.elevation)
        return np.array([level * math.cos(self.azimuth), level * math.sin(self.azimuth), rise])


@dataclass(frozen=True)
class Sensor:
    exposure: float
    """Gain; 1 shows a lit surface in its own colour."""
    noise: float
    """Standard deviation at mid grey, in levels of 255."""
    blur: float
    """Standard deviation, in pixels."""
    vignetting: float
    """Share of the light that is lost in the corners."""


@dataclass(frozen=True)
class Scene:
    seed: int
    parts: tuple[ScenePart, ...]
    distractors: tuple[Distractor, ...]
    surface: Surface
    light: Light
    sensor: Sensor
    wire: LaidWire | None = None


def make_scene(config: CellConfig, parts: Sequence[Part], seed: int) -> Scene:
    """Each listed part once, and the cell file's number of distractors."""
    if seed < 0:
        raise UserError(f"A scene's seed must be 0 or more, not {seed}.")
    looks, objects, layout = np.random.default_rng(seed).spawn(3)
    surface, light, sensor = draw_surface(looks), _draw_light(looks), _draw_sensor(looks)
    if config.wire_loop:
        return Scene(seed, (), (), surface, light, sensor, lay_wire(config, surface, layout))
    # Drawn before the layout, so that a crowded table does not favour small footprints.
    poses = [_draw_resting_pose(objects, part) for part in parts]
    if config.simulation.presented:
        pockets = {slot.part: slot for slot in slots_of(config).values()}
        poses = [
            pockets[part.name].poses(part)[0] if part.name in pockets else pose
            for part, pose in zip(parts, poses, strict=True)
        ]
    shapes = [draw_shape(objects, TALLEST_DISTRACTOR) for _ in range(config.simulation.distractors)]
    outlines = [part.resting_poses[pose].footprint for part, pose in zip(parts, poses, strict=True)]
    outlines += [shape.mesh.vertices[:, :2] for shape in shapes]
    spots = _lay_out(layout, outlines, config.pick_region, config.finger_room)
    if spots is None:
        raise UserError(
            f"{len(parts)} parts and {len(shapes)} distractors do not fit in pick_region, "
            f"{config.finger_room * 1000:.0f} mm apart. Use fewer parts, lower "
            "simulation.distractors or enlarge pick_region."
        )
    return Scene(
        seed,
        tuple(
            ScenePart(part.name, pose, spot, _draw_object_colour(looks, surface))
            for part, pose, spot in zip(parts, poses, spots[: len(parts)], strict=True)
        ),
        tuple(
            Distractor(shape, spot, _draw_object_colour(looks, surface))
            for shape, spot in zip(shapes, spots[len(parts) :], strict=True)
        ),
        surface,
        light,
        sensor,
    )


def _draw_resting_pose(random: np.random.Generator, part: Part) -> int:
    weights = np.array([pose.probability for pose in part.resting_poses])
    return int(random.choice(len(weights), p=weights / weights.sum()))


def _draw_object_colour(random: np.random.Generator, surface: Surface) -> Colour:
    while True:
        colour = draw_colour(random, METALS if random.random() < 0.5 else PLASTICS)
        if np.abs(np.subtract(colour, surface.colour)).max() >= MIN_CONTRAST:
            return colour


def _draw_light(random: np.random.Generator) -> Light:
    warmth = random.uniform(-0.12, 0.18)
    return Light(
        azimuth=random.uniform(-math.pi, math.pi),
        elevation=math.radians(random.uniform(35, 85)),
        colour=(1 + warmth, random.uniform(0.97, 1.03), 1 - warmth),
        strength=random.uniform(0.2, 0.6),
        softness=random.uniform(0.015, 0.1),
        gloss=random.uniform(0.05, 0.4),
        slope=(random.uniform(-0.5, 0.5), random.uniform(-0.5, 0.5)),
    )


def _draw_sensor(random: np.random.Generator) -> Sensor:
    return Sensor(
        exposure=random.uniform(0.7, 1.2),
        noise=random.uniform(1, 4),
        blur=random.uniform(0.3, 0.8),
        vignetting=random.uniform(0.05, 0.3),
    )


def _lay_out(
    random: np.random.Generator, outlines: list[Floats], region: Area, room: float
) -> list[Spot] | None:
    hulls = [shapely.MultiPoint(outline).convex_hull for outline in outlines]
    largest_first = sorted(range(len(hulls)), key=lambda index: -hulls[index].area)
    for _ in range(LAYOUTS):
        spots: dict[int, Spot] = {}
        taken: list[shapely.Polygon] = []
        for index in largest_first:
            found = _free_spot(random, shapely.get_coordinates(hulls[index]), taken, region, room)
            if found is None:
                break
            spots[index] = found[0]
            taken.append(found[1])
        else:
            return [spots[index] for index in range(len(hulls))]
    return None


def _free_spot(
    random: np.random.Generator,
    outline: Floats,
    taken: list[shapely.Polygon],
    region: Area,
    room: float,
) -> tuple[Spot, shapely.Polygon] | None:
    lower, upper = np.transpose([region.x, region.y])
    for _ in range(SPOTS_PER_OBJECT):
        yaw = random.uniform(-math.pi, math.pi)
        turned = outline @ planar(0, 0, 0, yaw)[:2, :2].T
        low, high = lower - turned.min(0), upper - turned.max(0)
        if (low > high).any():
            continue
        x, y = random.uniform(low, high).tolist()
        footprint = shapely.Polygon(turned + np.array([x, y]))
        if all(footprint.distance(other) >= room for other in taken):
            return Spot(x, y, yaw), footprint
    return None
