"""The pieces that a world file is made of."""

import hashlib
import io
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from cell_core.arrays import Floats
from cell_core.poses import quaternion_of
from cell_sim.skins import Skin
from cell_sim.surfaces import Colour

GAMMA = 2.2
"""Gazebo takes linear colours, and a scene's are display colours."""


def add(parent: Element, path: str, value: object = None, /, **attributes: str) -> Element:
    """A new element at the end of a path, whose other elements are shared if they exist."""
    *above, tag = path.split("/")
    for name in above:
        found = parent.find(name)
        parent = SubElement(parent, name) if found is None else found
    element = SubElement(parent, tag, attributes)
    if isinstance(value, Iterable) and not isinstance(value, str):
        element.text = " ".join(map(str, value))
    elif value is not None:
        element.text = str(value).lower() if isinstance(value, bool) else str(value)
    return element


def add_pose(parent: Element, pose: Floats) -> None:
    add(parent, "pose", [*pose[:3, 3], *quaternion_of(pose)], rotation_format="quat_xyzw")


def add_inertial(link: Element, mass: float, centre: Floats, inertia: Floats) -> None:
    """The inertia is about the centre, along the link's axes."""
    add(link, "inertial/pose", [*centre, 0, 0, 0])
    add(link, "inertial/mass", mass)
    for row, column in zip(*np.triu_indices(3), strict=True):
        add(link, f"inertial/inertia/i{'xyz'[row]}{'xyz'[column]}", inertia[row, column])


def add_collision(link: Element, name: str, mask: int, friction: float) -> Element:
    """Two shapes meet if their masks share a bit, with the lower of their frictions."""
    collision = add(link, "collision", name=name)
    add(collision, "surface/contact/collide_bitmask", mask)
    for direction in ("mu", "mu2"):
        add(collision, f"surface/friction/ode/{direction}", friction)
    return collision


def add_visual(link: Element, colour: Colour, gloss: float = 0.0) -> Element:
    visual = add(link, "visual", name=f"visual_{len(link)}")
    add(visual, "material/diffuse", [*np.power(colour, GAMMA), 1])
    add(visual, "material/specular", [gloss, gloss, gloss, 1])
    return visual


def add_mesh(shape: Element, folder: Path, skin: Skin, uv: Floats | None = None) -> None:
    """`uv` gives each corner's place in a texture."""
    columns = {"v": skin.corners.reshape(-1, 3), "vn": skin.normals.reshape(-1, 3)}
    if uv is not None:
        columns["vt"] = uv.reshape(-1, 2)
    text = io.StringIO()
    for kind, values in columns.items():
        line = kind + " %.7f" * values.shape[1] + "\n"
        text.write(line * len(values) % tuple(values.ravel().tolist()))
    corner = " {0}//{0}" if uv is None else " {0}/{0}/{0}"
    for first in range(1, len(columns["v"]), 3):
        text.write("f" + "".join(corner.format(first + n) for n in range(3)) + "\n")
    data = text.getvalue().encode()
    path = folder / f"{hashlib.sha256(data).hexdigest()[:16]}.obj"
    path.write_bytes(data)
    add(shape, "geometry/mesh/uri", path)
