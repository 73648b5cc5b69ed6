"""Parts and distractors as Gazebo models.

An object's convex pieces meet the fingers, and its convex hull meets the fixtures and the arm.
Gazebo makes a contact of every vertex on the table, and the solver's work grows with the cube of
their number. So an object stands on a few points of its underside, and its hull is drawn in.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import shapely
import trimesh
from scipy.spatial import ConvexHull, HalfspaceIntersection

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.parts import Mesh, Part
from cell_core.poses import invert, planar, transform
from cell_sim.bodies import mass_properties
from cell_sim.gazebo import sdf
from cell_sim.gazebo.robot import ARM_MASK, FINGER_PIECE_BIT
from cell_sim.scenes import Scene
from cell_sim.skins import Skin, skin_of
from cell_sim.surfaces import Colour

FRICTION = 10.0
"""So high that the other shape's decides."""
FEET = 4
FOOT_RADIUS = 1e-6
FLATNESS = 2e-5
"""A vertex no higher than this belongs to the underside."""
HULL_INSET = 0.0004
MIN_STANCE = 0.0005
"""How far the feet reach at least beyond the centre of mass. DART has no rolling resistance, and
a ball or a cylinder on its side would otherwise wander off."""


@dataclass(frozen=True, eq=False)
class Loose:
    name: str
    mesh: Mesh
    pieces: Sequence[Floats]
    colour: Colour
    pose: Floats
    """At rest on the table."""


def loose_objects(config: CellConfig, parts: Mapping[str, Part], scene: Scene) -> dict[str, Loose]:
    """By the names of their models, in the order of `State.poses`."""
    height, found = config.table.height, []
    for item in scene.parts:
        part = parts[item.name]
        pose = item.spot.pose(height) @ part.resting_poses[item.resting_pose].rest_from_mesh
        found.append(Loose(item.name, part.mesh, part.pieces, item.colour, pose))
    found += [
        Loose(other.shape.kind, other.shape.mesh, (), other.colour, other.spot.pose(height))
        for other in scene.distractors
    ]
    return {f"object_{number}": item for number, item in enumerate(found)}


def fill_model(model: Element, item: Loose, density: float, gloss: float, folder: Path) -> None:
    sdf.add_pose(model, item.pose)
    link = sdf.add(model, "link", name="body")
    mass, moments, frame = mass_properties(item.mesh, density)
    axes, centre, vertices = frame[:3, :3], frame[:3, 3], item.mesh.vertices
    sdf.add_inertial(link, mass, centre, axes * moments @ axes.T)
    sdf.add_mesh(sdf.add_visual(link, item.colour, gloss), folder, skin_of(item.mesh))

    def add_shape(mask: int) -> Element:
        return sdf.add_collision(link, f"shape_{len(link)}", mask, FRICTION)

    for piece in item.pieces or [vertices]:
        sdf.add_mesh(add_shape(FINGER_PIECE_BIT), folder, _hull(piece))
    feet = feet_of(transform(item.pose, vertices), transform(item.pose, centre))
    for x, y, z in transform(invert(item.pose), feet).tolist():
        foot = add_shape(ARM_MASK)
        sdf.add_pose(foot, planar(x, y, z, 0))
        sdf.add(foot, "geometry/sphere/radius", FOOT_RADIUS)
    sdf.add_mesh(add_shape(ARM_MASK), folder, _hull(_drawn_in(vertices, centre)))


def feet_of(vertices: Floats, centre_of_mass: Floats) -> Floats:
    """A few of the lowest vertices, which keep at least half of the margin against tipping."""
    lowest = vertices[:, 2].min()
    support = shapely.MultiPoint(vertices[vertices[:, 2] < lowest + FLATNESS, :2]).convex_hull
    plumb = shapely.Point(centre_of_mass[:2])

    def margin(polygon: shapely.Geometry) -> float:
        return float(polygon.boundary.distance(plumb)) if polygon.contains(plumb) else 0.0

    if not support.area or margin(support) < MIN_STANCE:
        support = support.union(plumb).convex_hull.buffer(MIN_STANCE).oriented_envelope
    corners = shapely.get_coordinates(support)[:-1]
    while len(corners) > FEET:
        fewer = [shapely.Polygon(np.delete(corners, index, 0)) for index in range(len(corners))]
        steady = [polygon for polygon in fewer if margin(polygon) > margin(support) / 2]
        if not steady:
            break
        corners = shapely.get_coordinates(max(steady, key=shapely.area))[:-1]
    return np.column_stack([corners, np.full(len(corners), lowest)])


def _drawn_in(vertices: Floats, inside: Floats) -> Floats:
    planes = ConvexHull(vertices).equations
    room = -(planes[:, :3] @ inside + planes[:, 3]).max()
    planes[:, 3] += min(HULL_INSET, room / 2)
    corners: Floats = HalfspaceIntersection(planes, inside, qhull_options="QJ").intersections
    return corners.round(6)


def _hull(points: Floats) -> Skin:
    hull = trimesh.convex.convex_hull(points)
    return Skin(hull.triangles, np.repeat(hull.face_normals[:, None], 3, 1))
