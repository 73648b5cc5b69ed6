"""RRT-Connect and shortcutting by roboplan.

roboplan holds the interpreter lock while it works, so each call gets only a short slice of time.
"""

import math
from collections.abc import Callable
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
from roboplan import core, rrt

from cell_core.arrays import Floats
from cell_core.poses import invert
from cell_geometry.robot import FINGER_JOINTS, TCP, urdf
from cell_motion.body import can_meet
from cell_motion.route import PLANNING_CLEARANCE, corridor
from cell_motion.scene import STEP, Scene

GROUP = "arm"
WORLD = "universe"
COLOUR = np.ones(4)

SLICE = 0.1
"""Seconds."""
JOINT_STEP = 0.01
PADDING = PLANNING_CLEARANCE + STEP
"""Shortcuts graze what they pass, and must survive the finer check that follows."""
SHORTCUT_ROUNDS = 5
SHORTCUTS_PER_ROUND = 10
WALL = 4.0
"""Size of the cubes that fence in the tool, m."""


class Search:
    """One query, in roboplan's copy of the scene."""

    def __init__(self, scene: Scene, start: Floats, goal: Floats) -> None:
        description = core.loadUrdfSceneDescriptionFromXml(_bare_arm(scene, start, goal))
        self._world = core.Scene("cell", description)
        self._joints = list(scene.layout.config.arm.joints)
        self._world.addGroup(GROUP, self._joints)
        self._furnish(scene, np.array([start, goal]))
        self._ends = [core.JointConfiguration(self._joints, end.copy()) for end in (start, goal)]
        options = rrt.RRTOptions(
            GROUP,
            max_connection_distance=0.5,
            collision_check_step_size=JOINT_STEP,
            max_planning_time=SLICE,
            rrt_connect=True,
        )
        self._tree = rrt.RRT(self._world, options)

    def connect(self, seed: int) -> list[Floats] | None:
        self._tree.setRngSeed(seed)
        try:
            return [np.array(posture) for posture in self._tree.plan(*self._ends).positions]
        except RuntimeError:  # No path within the slice.
            return None

    def shorten(self, waypoints: list[Floats], checkpoint: Callable[[], None]) -> list[Floats]:
        path = core.JointPath()
        path.joint_names, path.positions = self._joints, waypoints
        for seed in range(SHORTCUT_ROUNDS):
            checkpoint()
            options = core.PathShortcuttingOptions(GROUP, JOINT_STEP, SHORTCUTS_PER_ROUND, seed)
            path = core.PathShortcutter(self._world, options).shortcut(path)
        return [np.array(posture) for posture in path.positions]

    def _furnish(self, scene: Scene, ends: Floats) -> None:
        kinematics = scene.kinematics
        names: list[str] = []

        def add(frame: str, pose: Floats, size: Floats) -> str:
            names.append(f"box {len(names)}")
            box = core.Box(*size)
            self._world.addBoxGeometry(names[-1], frame, box, np.asfortranarray(pose), COLOUR)
            return names[-1]

        pieces = {}
        for piece in scene.pieces:
            link = kinematics.links[piece.carrier - 1] if piece.carrier else WORLD
            frame = kinematics.at_zero.get(link, np.eye(4))
            pieces[add(link, invert(frame) @ piece.pose, piece.size)] = piece
        # Padding must not swallow the start or the goal. A box's corner grows by root three.
        roomy = scene.collision(ends, PADDING * math.sqrt(3)) is None
        padding = PADDING if roomy else PLANNING_CLEARANCE / math.sqrt(3)
        blocks = [add(WORLD, block.pose, block.size + 2 * padding) for block in scene.blocks]

        # The workspace becomes six walls that only a speck at the tool's tip can hit.
        probe = add(TCP, np.eye(4), np.full(3, STEP))
        walls = []
        for corner, side in zip(scene.layout.workspace, (-1, 1), strict=True):
            for axis in range(3):
                pose = np.eye(4)
                pose[axis, 3] = corner[axis] + side * WALL / 2
                walls.append(add(WORLD, pose, np.full(3, WALL)))

        wanted = [(probe, wall) for wall in walls]
        for name, piece in pieces.items():
            wanted += [(name, block) for block in blocks if piece.carrier]
            wanted += [(name, other) for other, inner in pieces.items() if can_meet(inner, piece)]
        self._world.setCollisions(list(combinations(names, 2)), False)
        self._world.setCollisions(wanted, True)


def _bare_arm(scene: Scene, start: Floats, goal: Floats) -> str:
    """The arm without shapes or moving fingers, with limits that keep it on its present branch."""
    lower, upper = corridor(scene.kinematics, start, goal)
    joints = scene.layout.config.arm.joints
    robot = ElementTree.fromstring(urdf(scene.layout.config))
    for link in robot.findall("link"):
        for shape in (*link.findall("visual"), *link.findall("collision")):
            link.remove(shape)
    for joint in robot.findall("joint"):
        name = joint.attrib["name"]
        if name in FINGER_JOINTS:
            joint.set("type", "fixed")
        elif name in joints:
            index = joints.index(name)
            joint.findall("limit")[0].attrib.update(
                lower=str(lower[index]), upper=str(upper[index])
            )
    return ElementTree.tostring(robot, encoding="unicode")
