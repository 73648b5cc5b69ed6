"""What the robot looks like, read from its description."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.poses import transform
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import FINGER_JOINTS, attribute, numbers, origin_of, urdf
from cell_sim.skins import Skin, box_skin, cluster, skin_over
from cell_sim.surfaces import Colour

# The arm's material files hold linear colours, and pictures are made in display colours.
GAMMA = 2.2
UNPAINTED = (0.75, 0.75, 0.75)
"""For a surface whose file gives it no plain colour."""
_FACE = re.compile(r"\nf (\d+)\S* (\d+)\S* (\d+)")


@dataclass(frozen=True, eq=False)
class RobotSkin:
    """One colour of one link."""

    skin: Skin
    """In the link's frame."""
    colour: Colour
    at_zero: Floats
    joints: int
    """How many of the arm's joints move it."""
    slide: Floats
    """Its motion in its own frame, per metre of gap."""

    def pose(self, displacements: Floats, gap: float) -> Floats:
        pose = self.at_zero.copy()
        pose[:3, 3] = transform(pose, self.slide * gap)
        return displacements[self.joints - 1] @ pose if self.joints else pose


def robot_skins(config: CellConfig, kinematics: Kinematics, detail: float) -> list[RobotSkin]:
    """Features of the arm that are smaller than `detail`, m, are dropped."""
    robot = ElementTree.fromstring(urdf(config))
    slides = {
        attribute(joint, "child", "link"): np.array(numbers(joint, "axis", "xyz")) / 2
        for joint in robot.findall("joint")
        if joint.attrib["name"] in FINGER_JOINTS
    }
    skins = []
    for link in robot.findall("link"):
        name = link.attrib["name"]
        for visual in link.findall("visual"):
            slide, origin = slides.get(name, np.zeros(3)), origin_of(visual)
            for skin, colour in _visual_skins(visual, detail):
                placed = Skin(transform(origin, skin.corners), skin.normals @ origin[:3, :3].T)
                at_zero = kinematics.at_zero[name]
                skins.append(RobotSkin(placed, colour, at_zero, kinematics.carriers[name], slide))
    return skins


def _visual_skins(visual: Element, detail: float) -> Iterator[tuple[Skin, Colour]]:
    mesh = visual.find("geometry/mesh")
    if mesh is None:
        red, green, blue, _ = numbers(visual, "material/color", "rgba")
        yield box_skin(np.array(numbers(visual, "geometry/box", "size"))), (red, green, blue)
    else:
        path = Path(mesh.attrib["filename"])
        yield from (_read_obj if path.suffix == ".obj" else _read_collada)(path, detail)


@functools.cache
def _read_collada(path: Path, detail: float) -> list[tuple[Skin, Colour]]:
    # It takes long to import, and the default arm does without it.
    import trimesh

    triangles: dict[Colour, list[Floats]] = {}
    for mesh in cast(list[trimesh.Trimesh], trimesh.load_scene(path).dump()):
        rgba = getattr(getattr(mesh.visual, "material", None), "baseColorFactor", None)
        red, green, blue = UNPAINTED if rgba is None else (rgba[:3] / 255) ** (1 / GAMMA)
        triangles.setdefault((red, green, blue), []).append(mesh.triangles)
    clustered = {
        colour: cluster(np.concatenate(all_), detail) for colour, all_ in triangles.items()
    }
    return [
        (skin_over(corners[kept]), colour)
        for colour, (corners, kept) in clustered.items()
        if len(kept)
    ]


@functools.cache
def _read_obj(path: Path, detail: float) -> list[tuple[Skin, Colour]]:
    """Reads the arm's own files only: triangles in plain colours."""
    text = path.read_text()
    materials = re.findall(
        r"newmtl (\S+).*?Kd (\S+) (\S+) (\S+)", path.with_suffix(".mtl").read_text(), re.DOTALL
    )
    colours = {name: np.array(rgb, float) ** (1 / GAMMA) for name, *rgb in materials}
    vertices = np.loadtxt(re.findall(r"\nv (.*)", text))
    sections = text.split("\nusemtl ")[1:]
    groups = [np.array(_FACE.findall(section), int).reshape(-1, 3) - 1 for section in sections]
    group_of = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    corners, kept = cluster(vertices[np.concatenate(groups)], detail)
    skins = []
    for number in np.unique(group_of[kept]):
        red, green, blue = colours[sections[number].split(maxsplit=1)[0]].tolist()
        skins.append((skin_over(corners[kept[group_of[kept] == number]]), (red, green, blue)))
    return skins
