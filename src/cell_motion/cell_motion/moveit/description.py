"""MoveIt's robot and parameters, made from the cell file."""

import math
from itertools import combinations, product
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from cell_core.arrays import Floats
from cell_core.poses import invert, planar, yaw_of
from cell_geometry.robot import FINGERS, TCP, urdf
from cell_motion.body import HELD, Piece, can_meet
from cell_motion.moveit.queries import GROUP, PIPELINE, PLANNER, Setup
from cell_motion.moveit.settings import Settings
from cell_motion.scene import Layout

ROBOT = "cell"
ATTACHED = (*FINGERS, HELD)
"""Their shapes change with the move, so they come with each scene."""


def describe(layout: Layout, settings: Settings) -> Setup:
    """The links have the gate's boxes for shapes. A path that cleared only their meshes would be
    refused."""
    links = by_link([each for each in layout.body.pieces(0.0, None) if each.name not in ATTACHED])
    joints = list(layout.config.arm.joints)
    parameters = {
        "robot_description": _urdf(layout, links),
        "robot_description_semantic": _srdf(joints, links),
        # No such plugin exists, so MoveIt has no means of moving the arm. An empty name segfaults.
        "moveit_controller_manager": "none",
        "planning_pipelines": {"pipeline_names": [PIPELINE]},
        PIPELINE: _pipeline(layout, settings),
    }
    return Setup(parameters=parameters, joints=joints, links=list(links), tool=TCP)


def by_link(pieces: list[Piece]) -> dict[str, list[Piece]]:
    links: dict[str, list[Piece]] = {}
    for piece in pieces:
        links.setdefault(piece.name, []).append(piece)
    return links


def never_meet(first: list[Piece], second: list[Piece]) -> bool:
    return not any(can_meet(a, b) or can_meet(b, a) for a, b in product(first, second))


def _urdf(layout: Layout, links: dict[str, list[Piece]]) -> str:
    robot = ElementTree.fromstring(urdf(layout.config))
    robot.set("name", ROBOT)
    for link in robot.findall("link"):
        name = link.attrib["name"]
        link.clear()
        link.set("name", name)
        for piece in links.get(name, ()):
            pose = invert(layout.kinematics.at_zero.get(name, np.eye(4))) @ piece.pose
            shape = SubElement(link, "collision")
            SubElement(shape, "origin", xyz=_text(pose[:3, 3]), rpy=_text(_rpy_of(pose)))
            SubElement(SubElement(shape, "geometry"), "box", size=_text(piece.size))
    # MoveIt would narrow a joint to its soft limits, and then refuse postures that the gate allows.
    for joint in robot.findall("joint"):
        for soft_limits in joint.findall("safety_controller"):
            joint.remove(soft_limits)
    return ElementTree.tostring(robot, encoding="unicode")


def _srdf(joints: list[str], links: dict[str, list[Piece]]) -> str:
    robot = Element("robot", name=ROBOT)
    group = SubElement(robot, "group", name=GROUP)
    for joint in joints:
        SubElement(group, "joint", name=joint)
    for first, second in combinations(links, 2):
        if never_meet(links[first], links[second]):
            SubElement(robot, "disable_collisions", link1=first, link2=second, reason="Never")
    return ElementTree.tostring(robot, encoding="unicode")


def _pipeline(layout: Layout, settings: Settings) -> dict[str, Any]:
    """With no adapters: they time a path, or move its start."""
    extent = float((layout.kinematics.upper - layout.kinematics.lower).sum())
    return {
        "planning_plugins": ["ompl_interface/OMPLPlanner"],
        # MoveIt reads this flag as a digit. It keeps the path to its corners.
        "planner_configs": {PLANNER: {**settings.ompl, "interpolate": "0"}},
        GROUP: {
            "planner_configs": [PLANNER],
            "longest_valid_segment_fraction": settings.resolution / extent,
        },
    }


def _rpy_of(pose: Floats) -> Floats:
    """Exact also at a pitch of a quarter turn, where any yaw serves and the roll makes it up."""
    yaw = yaw_of(pose)
    tilt = planar(0, 0, 0, -yaw) @ pose
    roll, pitch = math.atan2(-tilt[1, 2], tilt[1, 1]), math.atan2(-tilt[2, 0], tilt[0, 0])
    return np.array([roll, pitch, yaw])


def _text(values: Floats) -> str:
    return " ".join(map(str, values.tolist()))
