"""The cell and what it sees, as markers for RViz."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from cell_console.web.overlay import outline_of
from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_core.config import CellConfig
from cell_core.evidence import Choice
from cell_core.moves import TABLE
from cell_core.poses import planar
from cell_core.sightings import Sighting
from cell_core.slots import slots_of
from cell_geometry.fixtures import fixtures
from cell_ros.conversions import to_pose

GREY, BLUE, GREEN = (0.55, 0.55, 0.55, 1.0), (0.2, 0.45, 0.9, 0.7), (0.15, 0.8, 0.35, 0.9)
AMBER, RED, PINK = (1.0, 0.7, 0.1, 0.9), (0.9, 0.2, 0.15, 0.6), (1.0, 0.25, 0.85, 0.8)
WHITE = (1.0, 1.0, 1.0, 1.0)
# Metres.
LINE, LETTER, DOT = 0.002, 0.015, 0.012

Colour = tuple[float, float, float, float]
ORIGIN = np.eye(4)


def markers(
    config: CellConfig,
    bundle: Bundle | None,
    occupied: Collection[str],
    sighting: Sighting | None,
    choice: Choice | None,
) -> MarkerArray:
    """The whole scene, which replaces the one before. Stamps are zero, which suits any clock."""
    scene = [Marker(action=Marker.DELETEALL), *_surroundings(config, occupied)]
    if sighting:
        scene += _things(config, bundle, sighting)
    if choice:
        scene += _grasp(config, choice)
    for number, marker in enumerate(scene):
        marker.id, marker.header.frame_id = number, config.arm.family.base_frame
    return MarkerArray(markers=scene)


def _surroundings(config: CellConfig, occupied: Collection[str]) -> Iterator[Marker]:
    for block in fixtures(config):
        if block.name == TABLE:
            yield _marker("table", Marker.CUBE, block.pose, block.size, GREY)
        elif block.name in config.targets:
            yield _marker("targets", Marker.CUBE, block.pose, block.size, BLUE)
            yield _label(block.name, block.pose, block.size[2] / 2)
        else:
            yield _marker("obstacles", Marker.CUBE, block.pose, block.size, RED)
    region = outline_of(config.pick_region, config.table.height + LINE)[[0, 1, 2, 3, 0]]
    yield _marker("pick_region", Marker.LINE_STRIP, ORIGIN, [LINE, 0, 0], WHITE, region)
    full = [slot.frame[:3, 3] for name, slot in slots_of(config).items() if name in occupied]
    if full:
        yield _marker("occupied", Marker.SPHERE_LIST, ORIGIN, [DOT] * 3, AMBER, np.array(full))


def _things(config: CellConfig, bundle: Bundle | None, sighting: Sighting) -> Iterator[Marker]:
    for found in sighting.parts:
        part = bundle.parts.get(found.part) if bundle else None
        if part and found.resting_pose < len(part.resting_poses):
            rest, colour = (
                part.resting_poses[found.resting_pose],
                AMBER if found.ambiguous else GREEN,
            )
            faces = _prism(rest.footprint, rest.height)
            yield _marker(
                "parts", Marker.TRIANGLE_LIST, found.world_from_rest, [1] * 3, colour, faces
            )
            yield _label(found.part, found.world_from_rest, rest.height)
    table = planar(0, 0, config.table.height, 0)
    for other in sighting.strangers:
        faces = _prism(other.footprint, other.height or config.perception.stranger_height)
        yield _marker("strangers", Marker.TRIANGLE_LIST, table, [1] * 3, RED, faces)


def _grasp(config: CellConfig, choice: Choice) -> Iterator[Marker]:
    thickness, _, length = finger = config.tool.finger
    for tool, gap in ((choice.pick, choice.opening), (choice.place, choice.width)):
        for side in (-1, 1):
            pose = tool @ planar(side * (gap + thickness) / 2, 0, -length / 2, 0)
            yield _marker("grasp", Marker.CUBE, pose, finger, PINK)


def _prism(footprint: Floats, height: float) -> Floats:
    """The corners of the triangles of its sides and top. A mesh would be too much to resend."""
    low, high = (np.insert(footprint, 2, z, axis=1) for z in (0.0, height))
    next_low, next_high = np.roll(low, -1, 0), np.roll(high, -1, 0)
    middle = np.broadcast_to(high.mean(0), high.shape)
    corners = [low, next_low, next_high, low, next_high, high, high, next_high, middle]
    return np.stack(corners, 1).reshape(-1, 3)


def _label(text: str, pose: Floats, height: float) -> Marker:
    above = planar(0, 0, height + LETTER, 0) @ pose
    marker = _marker("names", Marker.TEXT_VIEW_FACING, above, [0, 0, LETTER], WHITE)
    marker.text = text
    return marker


def _marker(
    group: str, kind: int, pose: Floats, size: Any, colour: Colour, points: Floats | None = None
) -> Marker:
    return Marker(
        ns=group,
        type=kind,
        pose=to_pose(pose),
        scale=Vector3(**dict(zip("xyz", map(float, size), strict=True))),
        color=ColorRGBA(**dict(zip("rgba", colour, strict=True))),
        points=[] if points is None else [Point(x=x, y=y, z=z) for x, y, z in points.tolist()],
    )
