"""The robot, as the simulator and the planners both see it."""

import functools
import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ArmConfig, CellConfig, Obstacle, ToolConfig
from cell_core.poses import from_rpy, transform
from cell_geometry.attachments import bracket_boxes, finger_boxes
from cell_geometry.descriptions import bare_arm
from cell_geometry.factory import calibrated_origins

FINGER_JOINTS = ("left_finger_joint", "right_finger_joint")
"""Prismatic. Each one's position is half the gap."""

GRIPPER_BODY = "gripper_body"
FINGERS = ("left_finger", "right_finger")
"""Each one's frame lies at the root of its inner face. The left one opens along the tool's +x."""
TCP = "tcp"
"""Midway between the finger tips, with z out of the flange and x along the closing direction."""
CAMERA = "camera"
"""The optical frame of a wrist camera. Its housing lies behind it."""

CAMERA_SIZE = (0.042, 0.042, 0.023)
FINGER_SHARE = 0.1
"""Each finger's, of the tool's mass."""
CAMERA_MASS = 0.06

ORIGIN = (0.0, 0.0, 0.0)


def urdf(config: CellConfig) -> str:
    """The arm, the gripper and any wrist camera, with absolute paths to the meshes."""
    robot = _arm(config.arm)
    tool, flange = config.tool, config.arm.family.flange
    finger_mass = FINGER_SHARE * tool.mass
    depth, length, boxes = tool.body[2], tool.finger[2], link_boxes(tool)

    _add_link(robot, GRIPPER_BODY, boxes[GRIPPER_BODY], tool.mass - 2 * finger_mass)
    _add_joint(
        robot,
        f"{GRIPPER_BODY}_joint",
        "fixed",
        flange,
        GRIPPER_BODY,
        tool.mount.xyz,
        tool.mount.rpy,
    )
    for name, link, side in zip(FINGER_JOINTS, FINGERS, (1, -1), strict=True):
        _add_link(robot, link, boxes[link], finger_mass)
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
        housing = Obstacle(xyz=(0, 0, -CAMERA_SIZE[2] / 2), size=CAMERA_SIZE)
        _add_link(robot, CAMERA, [housing], CAMERA_MASS)
        _add_joint(robot, f"{CAMERA}_joint", "fixed", flange, CAMERA, pose.xyz, pose.rpy)

    # PyBullet gives a link without inertia a mass of 1 kg.
    for frame in robot.findall("link"):
        if frame.find("inertial") is None:
            _add_inertia(frame, ORIGIN, ORIGIN, 0.0)
    return ElementTree.tostring(robot, encoding="unicode")


@functools.lru_cache(16)
def link_boxes(tool: ToolConfig) -> dict[str, list[Obstacle]]:
    """Of the gripper's links, each in its link's frame. The bracket is part of the body."""
    body = [Obstacle(xyz=(0, 0, tool.body[2] / 2), size=tool.body)]
    if bracket := tool.bracket:
        body += _placed(bracket_boxes(bracket), bracket.matrix, bracket.rpy)
    left, right = finger_boxes(tool)
    return {
        GRIPPER_BODY: body,
        FINGERS[0]: _placed(left, np.eye(4), ORIGIN),
        FINGERS[1]: _placed(right, np.diag([-1.0, -1.0, 1.0, 1.0]), ORIGIN),
    }


def attribute(element: Element, tag: str, name: str) -> str:
    """Of a child of a URDF element."""
    return element.findall(tag)[0].attrib[name]


def numbers(element: Element, tag: str, name: str) -> list[float]:
    return [float(word) for word in attribute(element, tag, name).split()]


def origin_of(element: Element) -> Floats:
    """Of a joint or a shape, as a pose."""
    return from_rpy(numbers(element, "origin", "xyz"), numbers(element, "origin", "rpy"))


def _arm(arm: ArmConfig) -> Element:
    robot = bare_arm(arm.model)
    if arm.factory_calibration:
        joints = [robot.findall(f"joint[@name='{name}']")[0] for name in arm.joints]
        nominal = [origin_of(joint) for joint in joints]
        origins = calibrated_origins(Path(arm.factory_calibration), arm.model, nominal)
        for joint, origin in zip(joints, origins, strict=True):
            # No joint of a UR is pitched by anything near a quarter turn, where this would fail.
            (xx, _, _), (yx, _, _), (zx, zy, zz) = origin[:3, :3]
            rpy = math.atan2(zy, zz), -math.asin(zx), math.atan2(yx, xx)
            joint.findall("origin")[0].attrib.update(
                xyz=_text(origin[:3, 3].tolist()), rpy=_text(rpy)
            )
    return robot


def _placed(boxes: Floats, frame: Floats, rpy: tuple[float, float, float]) -> list[Obstacle]:
    """From pairs of corners in a frame whose axes lie along those of `rpy`."""
    return [
        Obstacle(
            xyz=transform(frame, (low + high) / 2).tolist(), rpy=rpy, size=(high - low).tolist()
        )
        for low, high in boxes
    ]


def _add_link(robot: Element, name: str, boxes: Sequence[Obstacle], mass: float) -> None:
    link = SubElement(robot, "link", name=name)
    for purpose, box in itertools.product(("visual", "collision"), boxes):
        shape = SubElement(link, purpose)
        SubElement(shape, "origin", xyz=_text(box.xyz), rpy=_text(box.rpy))
        SubElement(SubElement(shape, "geometry"), "box", size=_text(box.size))
        if purpose == "visual":
            material = SubElement(shape, "material", name="anodised")
            SubElement(material, "color", rgba="0.2 0.2 0.22 1")
    largest = max(boxes, key=lambda box: math.prod(box.size))
    _add_inertia(link, largest.size, largest.xyz, mass)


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
