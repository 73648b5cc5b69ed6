"""The robot and its fixed surroundings, as the simulator and the planners both see them."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from airo_models import get_urdf_path

from cell_core.config import CellConfig
from cell_core.moves import TABLE, Block
from cell_core.poses import planar

ARM_JOINTS = (
    "shoulder_pan_joint",
    "shoulder_lift_joint",
    "elbow_joint",
    "wrist_1_joint",
    "wrist_2_joint",
    "wrist_3_joint",
)
FINGER_JOINTS = ("left_finger_joint", "right_finger_joint")
"""Prismatic. Each one's position is half the gap."""

FLANGE = "tool0"
GRIPPER_BODY = "gripper_body"
FINGERS = ("left_finger", "right_finger")
"""Each one's frame lies at the root of its inner face. The left one opens along the tool's +x."""
TCP = "tcp"
"""Midway between the finger tips, with z out of the flange and x along the closing direction."""
CAMERA = "camera"
"""The optical frame of a wrist camera. Its housing lies behind it."""

CAMERA_SIZE = (0.042, 0.042, 0.023)
TABLE_THICKNESS = 0.05
# Kilograms.
BODY_MASS = 0.8
FINGER_MASS = 0.1
CAMERA_MASS = 0.06

ORIGIN = (0.0, 0.0, 0.0)


def urdf(config: CellConfig) -> str:
    """The arm, the gripper and any wrist camera, with absolute paths to the meshes."""
    robot = _arm(config.arm.model)
    tool = config.tool
    depth, (thickness, _, length) = tool.body[2], tool.finger

    _add_box(robot, GRIPPER_BODY, tool.body, (0, 0, depth / 2), BODY_MASS)
    _add_joint(robot, f"{GRIPPER_BODY}_joint", "fixed", FLANGE, GRIPPER_BODY, ORIGIN)
    for name, link, side in zip(FINGER_JOINTS, FINGERS, (1, -1), strict=True):
        _add_box(robot, link, tool.finger, (side * thickness / 2, 0, length / 2), FINGER_MASS)
        joint = _add_joint(robot, name, "prismatic", GRIPPER_BODY, link, (0, 0, depth))
        SubElement(joint, "axis", xyz=_text((side, 0, 0)))
        SubElement(
            joint,
            "limit",
            lower="0",
            upper=str(tool.stroke / 2),
            effort=str(tool.force),
            velocity=str(tool.speed / 2),
        )
    SubElement(robot, "link", name=TCP)
    _add_joint(robot, f"{TCP}_joint", "fixed", GRIPPER_BODY, TCP, (0, 0, depth + length))

    if config.camera.mount == "wrist":
        pose = config.camera.pose
        _add_box(robot, CAMERA, CAMERA_SIZE, (0, 0, -CAMERA_SIZE[2] / 2), CAMERA_MASS)
        _add_joint(robot, f"{CAMERA}_joint", "fixed", FLANGE, CAMERA, pose.xyz, pose.rpy)

    # PyBullet gives a link without inertia a mass of 1 kg.
    for frame in robot.findall("link"):
        if frame.find("inertial") is None:
            _add_inertia(frame, ORIGIN, ORIGIN, 0.0)
    return ElementTree.tostring(robot, encoding="unicode")


def fixtures(config: CellConfig) -> tuple[Block, ...]:
    """The table, the targets and the obstacles, by name."""
    table = config.table
    middle = planar(sum(table.x) / 2, sum(table.y) / 2, table.height - TABLE_THICKNESS / 2, 0)
    blocks = [Block(TABLE, middle, np.array([np.ptp(table.x), np.ptp(table.y), TABLE_THICKNESS]))]
    for name, target in config.targets.items():
        pose = config.seat(name) @ planar(0, 0, -target.size[2] / 2, 0)
        blocks.append(Block(name, pose, np.array(target.size)))
    for name, obstacle in config.obstacles.items():
        blocks.append(Block(name, obstacle.matrix, np.array(obstacle.size)))
    return tuple(blocks)


def attribute(element: Element, tag: str, name: str) -> str:
    """Of a child of a URDF element."""
    return element.findall(tag)[0].attrib[name]


def numbers(element: Element, tag: str, name: str) -> list[float]:
    return [float(word) for word in attribute(element, tag, name).split()]


def _arm(model: str) -> Element:
    path = Path(get_urdf_path(model))
    # The file uses this prefix without declaring it, which is not well-formed XML.
    robot = ElementTree.fromstring(path.read_text().replace("drake:", "drake_"))
    for mesh in robot.iter("mesh"):
        mesh.set("filename", str(path.parent / mesh.attrib["filename"]))
    for transmission in robot.findall("transmission"):
        robot.remove(transmission)
    return robot


def _add_box(
    robot: Element, name: str, size: Sequence[float], centre: Sequence[float], mass: float
) -> None:
    link = SubElement(robot, "link", name=name)
    for purpose in ("visual", "collision"):
        shape = SubElement(link, purpose)
        SubElement(shape, "origin", xyz=_text(centre), rpy=_text(ORIGIN))
        SubElement(SubElement(shape, "geometry"), "box", size=_text(size))
        if purpose == "visual":
            material = SubElement(shape, "material", name="anodised")
            SubElement(material, "color", rgba="0.2 0.2 0.22 1")
    _add_inertia(link, size, centre, mass)


def _add_inertia(
    link: Element, size: Sequence[float], centre: Sequence[float], mass: float
) -> None:
    """Of a solid box."""
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=_text(centre))
    SubElement(inertial, "mass", value=str(mass))
    squares = np.square(size)
    ixx, iyy, izz = map(str, mass / 12 * (squares.sum() - squares))
    SubElement(inertial, "inertia", ixx=ixx, iyy=iyy, izz=izz, ixy="0", ixz="0", iyz="0")


def _add_joint(
    robot: Element,
    name: str,
    kind: str,
    parent: str,
    child: str,
    xyz: Sequence[float],
    rpy: Sequence[float] = ORIGIN,
) -> Element:
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=_text(xyz), rpy=_text(rpy))
    return joint


def _text(values: Sequence[float]) -> str:
    return " ".join(map(str, values))
