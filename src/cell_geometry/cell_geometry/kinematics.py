"""Forward and inverse kinematics of the arm. Poses are in the world, which is ``base_link``."""

import math
from xml.etree import ElementTree

import numpy as np
from eaik.IK_HP import HPRobot

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.poses import from_rpy, invert
from cell_geometry.robot import ARM_JOINTS, FLANGE, TCP, attribute, numbers, urdf

# Metres, and radians. eaik also returns least-squares answers to poses that are out of reach.
EXACT = 1e-6


class Kinematics:
    def __init__(self, config: CellConfig) -> None:
        self._config = config
        robot = ElementTree.fromstring(urdf(config))
        by_child = {attribute(joint, "child", "link"): joint for joint in robot.findall("joint")}
        by_name = {joint.attrib["name"]: joint for joint in by_child.values()}
        joints = [by_name[name] for name in ARM_JOINTS]

        def at_zero(link: str) -> Floats:
            if link not in by_child:
                return np.eye(4)
            joint = by_child[link]
            origin = from_rpy(numbers(joint, "origin", "xyz"), numbers(joint, "origin", "rpy"))
            return at_zero(attribute(joint, "parent", "link")) @ origin

        self.lower, self.upper = (
            np.array([numbers(joint, "limit", bound)[0] for joint in joints])
            for bound in ("lower", "upper")
        )
        self.links = tuple(attribute(joint, "child", "link") for joint in joints)
        """The link that each joint turns."""
        self.at_zero = {link: at_zero(link) for link in by_child}
        """Each link's pose when all joints are at zero."""

        frames = np.array([self.at_zero[link] for link in self.links])
        axes = np.einsum(
            "jab,jb->ja", frames[:, :3, :3], [numbers(j, "axis", "xyz") for j in joints]
        )
        pivots = frames[:, :3, 3]
        tcp = self.at_zero[TCP]
        # The description's right angles are rounded, and eaik recognises an arm by exact ones.
        self._solver = HPRobot(axes.round(8), np.diff([np.zeros(3), *pivots, tcp[:3, 3]], axis=0))
        self._unturn = np.eye(4)
        self._unturn[:3, :3] = tcp[:3, :3].T
        self._tcp_from_flange = invert(tcp) @ self.at_zero[FLANGE]

        self._twists = np.zeros((len(joints), 4, 4))
        self._twists[:, :3, :3] = np.cross(np.eye(3), axes[:, None])
        self._twists[:, :3, 3] = np.cross(pivots, axes)
        self._twists_squared = self._twists @ self._twists

    def displacements(self, joints: Floats) -> Floats:
        """For joints (..., 6), the motion (..., 6, 4, 4) of each of `links` from `at_zero`."""
        angles = np.asarray(joints, float)[..., None, None]
        moved: Floats = (
            np.eye(4) + np.sin(angles) * self._twists + (1 - np.cos(angles)) * self._twists_squared
        )
        for joint in range(1, len(self.links)):
            moved[..., joint, :, :] = moved[..., joint - 1, :, :] @ moved[..., joint, :, :]
        return moved

    def tool_pose(self, joints: Floats) -> Floats:
        """Of ``tcp``. Takes one joint vector or an array of them."""
        return self.displacements(joints)[..., -1, :, :] @ self.at_zero[TCP]

    def flange_pose(self, joints: Floats) -> Floats:
        """Of ``tool0``."""
        return self.tool_pose(joints) @ self._tcp_from_flange

    def camera_pose(self, joints: Floats) -> Floats:
        """Of the optical frame, whether the camera is fixed or on the wrist."""
        camera = self._config.camera
        if camera.mount == "fixed":
            return camera.pose.matrix
        return self.flange_pose(joints) @ camera.pose.matrix

    def solutions(self, tool_pose: Floats, near: Floats) -> list[Floats]:
        """Every posture with the tool at this pose, nearest first.

        Each joint is given at the turn nearest to `near` that its limits allow.
        """
        if not np.isfinite(tool_pose).all():
            return []
        found = np.reshape(self._solver.IK(tool_pose @ self._unturn).Q, (-1, len(self.links)))
        turns = np.clip(
            np.round((near - found) / math.tau),
            np.ceil((self.lower - found) / math.tau),
            np.floor((self.upper - found) / math.tau),
        )
        found = found + math.tau * turns
        exact = np.abs(self.tool_pose(found) - tool_pose).max(axis=(1, 2), initial=0) < EXACT
        found = found[exact & ((self.lower <= found) & (found <= self.upper)).all(axis=1)]
        return list(found[np.argsort(np.square(found - near).sum(axis=1))])

    def travel_time(self, start: Floats, end: Floats) -> float:
        """Seconds from rest to rest for the joint that has furthest to go."""
        arm = self._config.arm
        distance = float(np.abs(np.subtract(end, start)).max())
        if distance == 0:
            return 0.0
        peak = min(arm.max_speed, math.sqrt(distance * arm.max_acceleration))
        return distance / peak + peak / arm.max_acceleration + arm.max_acceleration / arm.max_jerk
