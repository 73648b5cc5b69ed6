"""The robot's description as a Gazebo model: one rigid body for each joint that moves.

Every body's frame is the world's while all joints are at zero.
"""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.poses import from_rpy
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import FINGER_JOINTS, attribute, numbers, urdf
from cell_sim.arm import NEIGHBOURS
from cell_sim.camera import ARM_DETAIL
from cell_sim.gazebo import sdf
from cell_sim.gazebo.protocol import CONTACTS, ROBOT
from cell_sim.robot_skins import robot_skins

# Collision masks. Bit n belongs to the body that n of the arm's joints move.
ARM_MASK = 0b1111_1110
"""Without the base, which stands on the table."""
FINGER_FIXTURE_BIT = 1 << 8
FINGER_PIECE_BIT = 1 << 9

BASE = "base"
MIN_MASS, MIN_INERTIA = 0.01, 1e-6
"""Added to every body, because a description may leave a link's inertia out."""
FINGER_OVERTRAVEL = 0.002
"""A joint that starts on its limit sticks there."""
SEPARATOR = "#"
"""A collision is named after its link in the description, this, and a number."""


class Robot:
    def __init__(self, config: CellConfig, kinematics: Kinematics) -> None:
        self._config, self._at_zero = config, kinematics.at_zero
        self._description = ElementTree.fromstring(urdf(config))
        self._above = {
            attribute(joint, "child", "link"): joint for joint in self._description.findall("joint")
        }
        self._chain = [BASE, *(_body_of(joint) for joint in config.arm.joints)]
        self._skins = robot_skins(config, kinematics, ARM_DETAIL)

    def add_to(self, world: Element, folder: Path) -> Element:
        """Returns the body that carries the flange."""
        model = sdf.add(world, "model", name=ROBOT)
        sdf.add(model, "self_collide", True)
        names = [*self._chain, *map(_body_of, FINGER_JOINTS)]
        bodies = {name: sdf.add(model, "link", name=name) for name in names}
        for name, body in bodies.items():
            links = [
                link
                for link in self._description.findall("link")
                if self._carrier(link.attrib["name"]) == name
            ]
            self._add_inertia(body, links)
            self._add_collisions(body, links)
        anchor = sdf.add(model, "joint", name="anchor", type="fixed")
        sdf.add(anchor, "parent", "world")
        sdf.add(anchor, "child", BASE)
        axes = {
            joint.attrib["name"]: self._add_joint(model, joint)
            for joint in self._above.values()
            if joint.attrib["type"] != "fixed"
        }
        for skin in self._skins:
            slide = skin.at_zero[:3, :3] @ skin.slide
            finger = next((name for name in FINGER_JOINTS if axes[name] @ slide > 0), None)
            body = bodies[_body_of(finger) if finger else self._chain[skin.joints]]
            visual = sdf.add_visual(body, skin.colour)
            sdf.add_pose(visual, skin.at_zero)
            sdf.add_mesh(visual, folder, skin.skin)
        return bodies[self._chain[-1]]

    def _carrier(self, link: str) -> str:
        """The body that a link of the description is part of."""
        joint = self._above.get(link)
        if joint is None:
            return BASE
        if joint.attrib["type"] == "fixed":
            return self._carrier(attribute(joint, "parent", "link"))
        return _body_of(joint.attrib["name"])

    def _pose(self, link: Element, part: Element) -> Floats:
        origin = part.find("origin")
        values = {} if origin is None else origin.attrib
        xyz, rpy = (list(map(float, values.get(key, "0 0 0").split())) for key in ("xyz", "rpy"))
        return np.asarray(self._at_zero.get(link.attrib["name"], np.eye(4)) @ from_rpy(xyz, rpy))

    def _add_inertia(self, body: Element, links: list[Element]) -> None:
        masses, centres, inertia = [], [], MIN_INERTIA * np.eye(3)
        for link in links:
            for part in link.findall("inertial"):
                pose = self._pose(link, part)
                keys = ["i" + "".join(sorted(a + b)) for a in "xyz" for b in "xyz"]
                own = np.reshape([numbers(part, "inertia", key) for key in keys], (3, 3))
                inertia = inertia + pose[:3, :3] @ own @ pose[:3, :3].T
                masses += numbers(part, "mass", "value")
                centres.append(pose[:3, 3])
        masses[0] += MIN_MASS
        centre = np.average(centres, axis=0, weights=masses)
        for mass, arm in zip(masses, centres - centre, strict=True):
            inertia = inertia + mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        sdf.add_inertial(body, sum(masses), centre, inertia)

    def _add_collisions(self, body: Element, links: list[Element]) -> None:
        shapes = [(link, shape) for link in links for shape in link.findall("collision")]
        if not shapes:
            return
        mask = self._mask(body.attrib["name"])
        sensor = sdf.add(body, "sensor", name="contacts", type="contact")
        sdf.add(sensor, "contact/topic", CONTACTS)
        for number, (link, shape) in enumerate(shapes):
            name = f"{link.attrib['name']}{SEPARATOR}{number}"
            collision = sdf.add_collision(body, name, mask, self._config.tool.friction)
            sdf.add_pose(collision, self._pose(link, shape))
            solid = shape.findall("geometry/*")[0]
            for key, value in solid.attrib.items():
                sdf.add(collision, f"geometry/{solid.tag}/{key.replace('filename', 'uri')}", value)
            sdf.add(sensor, "contact/collision", name)

    def _mask(self, body: str) -> int:
        """Bodies that share a bit all meet, unless one joint joins them. So only the last two can
        be tested against the rest of the arm without also being tested against their neighbours.
        """
        if body not in self._chain:
            return FINGER_FIXTURE_BIT | FINGER_PIECE_BIT
        depth = self._chain.index(body)
        far_away = (1 << depth - NEIGHBOURS) - 1 if body in self._chain[-2:] else 0
        return 1 << depth | far_away

    def _add_joint(self, model: Element, source: Element) -> Floats:
        """Returns its axis in the world."""
        name, child = source.attrib["name"], attribute(source, "child", "link")
        finger = name in FINGER_JOINTS
        joint = sdf.add(model, "joint", name=name, type="prismatic" if finger else "revolute")
        sdf.add(joint, "parent", self._carrier(attribute(source, "parent", "link")))
        sdf.add(joint, "child", _body_of(name))
        sdf.add_pose(joint, self._at_zero[child])
        sdf.add(joint, "axis/xyz", attribute(source, "axis", "xyz"))
        sdf.add(joint, "axis/limit/effort", attribute(source, "limit", "effort"))
        if source.attrib["type"] != "continuous":
            slack = FINGER_OVERTRAVEL if finger else 0.0
            sdf.add(joint, "axis/limit/lower", numbers(source, "limit", "lower")[0] - slack)
            sdf.add(joint, "axis/limit/upper", numbers(source, "limit", "upper")[0] + slack)
        axis: Floats = self._at_zero[child][:3, :3] @ numbers(source, "axis", "xyz")
        return axis


def _body_of(joint: str) -> str:
    return f"{joint}_body"
