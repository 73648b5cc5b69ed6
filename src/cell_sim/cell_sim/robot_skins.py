"""What the robot looks like, read from its description."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.poses import from_rpy, transform
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import ARM_JOINTS, FINGER_JOINTS, urdf
from cell_sim.skins import Skin, box_skin, cluster, skin_over
from cell_sim.surfaces import Colour

# The arm's material files hold linear colours, and pictures are made in display colours.
GAMMA = 2.2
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
    above = {joint.findall("child")[0].attrib["link"]: joint for joint in robot.findall("joint")}

    def arm_joints_above(link: str) -> int:
        if link not in above:
            return 0
        parent = above[link].findall("parent")[0].attrib["link"]
        return arm_joints_above(parent) + (above[link].attrib["name"] in ARM_JOINTS)

    skins = []
    for link in robot.findall("link"):
        name = link.attrib["name"]
        for visual in link.findall("visual"):
            finger = above[name].attrib["name"] in FINGER_JOINTS
            slide = np.array(_values(above[name], "axis", "xyz")) / 2 if finger else np.zeros(3)
            origin = from_rpy(_values(visual, "origin", "xyz"), _values(visual, "origin", "rpy"))
            for skin, colour in _visual_skins(visual, detail):
                placed = Skin(transform(origin, skin.corners), skin.normals @ origin[:3, :3].T)
                at_zero = kinematics.at_zero[name]
                skins.append(RobotSkin(placed, colour, at_zero, arm_joints_above(name), slide))
    return skins


def _values(element: Element, path: str, name: str) -> list[float]:
    return list(map(float, element.findall(path)[0].get(name, "0 0 0").split()))


def _visual_skins(visual: Element, detail: float) -> Iterator[tuple[Skin, Colour]]:
    mesh = visual.find("geometry/mesh")
    if mesh is None:
        red, green, blue, _ = _values(visual, "material/color", "rgba")
        yield box_skin(np.array(_values(visual, "geometry/box", "size"))), (red, green, blue)
    else:
        yield from _read_obj(Path(mesh.attrib["filename"]), detail)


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
