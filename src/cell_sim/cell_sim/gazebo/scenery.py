"""A scene as a Gazebo world file."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import cv2
import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.moves import TABLE
from cell_core.poses import planar
from cell_geometry.fixtures import fixtures
from cell_sim.bodies import FIXTURE_FRICTION, GRAVITY, LOST_HEIGHT, STEP
from cell_sim.gazebo import sdf
from cell_sim.gazebo.objects import Loose, fill_model
from cell_sim.gazebo.robot import ARM_MASK, FINGER_FIXTURE_BIT, SEPARATOR
from cell_sim.renderer import FLOOR_COLOUR, ROOM_LIGHT, to_image
from cell_sim.scenes import Light, Scene
from cell_sim.skins import skin_over
from cell_sim.stage import OBSTACLE_COLOUR, TARGET_COLOUR
from cell_sim.surfaces import TEXEL, TILE, Surface

FIXTURES = "fixtures"
FLOOR_SIZE = (100.0, 100.0, 1.0)
MAX_CONTACTS = 8
"""For each pair of shapes. With fewer a grip wobbles; with more the solver is slow and fails more
often."""
AMBIENT_SHARE = 0.25
"""Of the room's light. The rest comes from above."""
TEXTURE_BLUR = 0.45
"""Texels."""


def make_world(
    config: CellConfig, scene: Scene, objects: Mapping[str, Loose], folder: Path
) -> Element:
    """All but the robot and the camera. The files that it refers to go into the folder."""
    world = Element("world", name="cell")
    physics = sdf.add(world, "physics", name="lockstep", type="dart")
    sdf.add(physics, "max_step_size", STEP)
    sdf.add(physics, "real_time_factor", 0)
    sdf.add(physics, "max_contacts", MAX_CONTACTS)
    sdf.add(world, "gravity", (0, 0, -GRAVITY))
    for system in ("Physics", "Contact", "Sensors"):
        library = f"gz-sim-{system.lower()}-system"
        sdf.add(world, "plugin", filename=library, name=f"gz::sim::systems::{system}")
    _add_light(world, scene.light)
    _add_fixtures(world, config, scene.surface, folder)
    for name, item in objects.items():
        model = sdf.add(world, "model", name=name)
        fill_model(model, item, config.simulation.density, scene.light.gloss, folder)
    return world


def write_world(world: Element, path: Path) -> None:
    root = Element("sdf", version="1.11")
    root.append(world)
    ElementTree.ElementTree(root).write(path, encoding="unicode")


def _add_light(world: Element, light: Light) -> None:
    """Scaled so that a level face, like the table, has its own colour."""
    tint = np.power(light.colour, sdf.GAMMA)
    room = 1 - light.strength
    # Ogre divides ambient light by pi.
    sdf.add(world, "scene/ambient", [*(tint * room * AMBIENT_SHARE * math.pi), 1])
    sdf.add(world, "scene/background", [*np.power(FLOOR_COLOUR, sdf.GAMMA), 1])
    for name, towards, share in (
        ("lamp", light.direction, light.strength),
        ("room", np.array(ROOM_LIGHT.direction), room * (1 - AMBIENT_SHARE)),
    ):
        direction = towards / np.linalg.norm(towards)
        source = sdf.add(world, "light", name=name, type="directional")
        sdf.add(source, "direction", -direction)
        sdf.add(source, "cast_shadows", name == "lamp")
        sdf.add(source, "intensity", share * tint.max() / direction[2])
        for kind in ("diffuse", "specular"):
            sdf.add(source, kind, [*(tint / tint.max()), 1])


def _add_fixtures(world: Element, config: CellConfig, surface: Surface, folder: Path) -> None:
    model = sdf.add(world, "model", name=FIXTURES)
    sdf.add(model, "static", True)
    link = sdf.add(model, "link", name="body")

    def add_solid(name: str, pose: Floats, size: Sequence[float] | Floats) -> None:
        solid = sdf.add_collision(link, name, ARM_MASK | FINGER_FIXTURE_BIT, FIXTURE_FRICTION)
        _make_box(solid, pose, size)

    # It is not drawn, and only keeps what has left the cell from falling for ever.
    add_solid("floor", planar(0, 0, 2 * LOST_HEIGHT, 0), FLOOR_SIZE)
    for number, block in enumerate(fixtures(config)):
        add_solid(f"fixture{SEPARATOR}{number}", block.pose, block.size)
        if block.name != TABLE:
            colour = TARGET_COLOUR if block.name in config.targets else OBSTACLE_COLOUR
            _make_box(sdf.add_visual(link, colour), block.pose, block.size)
    _add_table_top(link, config, surface, folder)


def _make_box(shape: Element, pose: Floats, size: Sequence[float] | Floats) -> None:
    sdf.add_pose(shape, pose)
    sdf.add(shape, "geometry/box/size", size)


def _add_table_top(link: Element, config: CellConfig, surface: Surface, folder: Path) -> None:
    table, region = config.table, config.pick_region
    corners = np.array([[x, y, table.height] for x in table.x for y in table.y])
    top = skin_over(corners[[[0, 2, 3], [0, 3, 1]]])
    # Gazebo repeats a texture, so four mirrored tiles make one that has no seams.
    tile = to_image(np.asarray(cv2.GaussianBlur(surface.texture(), (0, 0), TEXTURE_BLUR)))
    path = folder / "table.png"
    cv2.imwrite(str(path), np.pad(tile, ((0, TILE), (0, TILE), (0, 0)), "symmetric")[..., ::-1])
    cos, sin = math.cos(surface.heading), math.sin(surface.heading)
    offsets = top.corners[..., :2] - (sum(region.x) / 2, sum(region.y) / 2)
    uv = offsets @ np.array([[cos, -sin], [sin, cos]]) / (2 * TILE * TEXEL) + 0.25
    visual = sdf.add_visual(link, (1.0, 1.0, 1.0))
    sdf.add(visual, "cast_shadows", False)
    sdf.add_mesh(visual, folder, top, uv)
    for key, value in (("albedo_map", path), ("metalness", 0), ("roughness", 1)):
        sdf.add(visual, f"material/pbr/metal/{key}", value)
