"""A robot's description as screw axes: where its links are, and Newton's method for its tool."""

from typing import Literal
from xml.etree import ElementTree

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_geometry.robot import TCP, attribute, numbers, origin_of, urdf

MAX_STEPS = 40
MAX_STEP = 0.3
"""Radians."""
CONVERGED = 1e-7
# These only keep a step defined at a singularity. They do not move the answer.
JOINT_DAMPING = 1e-4
POSE_DAMPING = 1e-9
_SKEWS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)
"""Takes a vector to the matrix of its cross product."""

Kept = Literal["pose", "axis", "position"]
"""What matters of the tool: its whole pose, its position and z axis, or its position alone."""


class Chain:
    """Poses are in the world, which is the arm's base frame."""

    def __init__(self, config: CellConfig) -> None:
        robot, arm = ElementTree.fromstring(urdf(config)), config.arm
        self.at_zero = {arm.family.base_frame: np.eye(4)}
        """Each link's pose when all joints are at zero."""
        self.carriers = {arm.family.base_frame: 0}
        """How many of the arm's joints move each link."""
        by_name = {joint.attrib["name"]: joint for joint in robot.findall("joint")}
        # The description lists parents first.
        for name, joint in by_name.items():
            parent, child = (attribute(joint, end, "link") for end in ("parent", "child"))
            self.at_zero[child] = self.at_zero[parent] @ origin_of(joint)
            self.carriers[child] = self.carriers[parent] + (name in arm.joints)

        joints = [by_name[name] for name in arm.joints]
        self.links = tuple(attribute(joint, "child", "link") for joint in joints)
        """The link that each joint turns."""
        frames = np.array([self.at_zero[link] for link in self.links])
        self.axes: Floats = np.einsum(
            "jab,jb->ja", frames[:, :3, :3], [numbers(j, "axis", "xyz") for j in joints]
        )
        self.pivots: Floats = frames[:, :3, 3]

        twists = np.zeros((len(joints), 4, 4))
        twists[:, :3, :3] = np.cross(np.eye(3), self.axes[:, None])
        twists[:, :3, 3] = np.cross(self.pivots, self.axes)
        squares = twists @ twists
        self._terms = np.stack([np.eye(4) + squares, twists, -squares], axis=1).reshape(-1, 3, 16)
        """Of Rodrigues's formula for each joint: the factors of 1, the sine and the cosine."""

    def displacements(self, joints: Floats) -> Floats:
        """For joints (..., n), the motion (..., n, 4, 4) of each of `links` from `at_zero`."""
        joints, count = np.asarray(joints, float), len(self.links)
        angles = joints.reshape(-1, joints.shape[-1]).T
        # With the joints first, each product is over contiguous matrices.
        factors = np.ones((*angles.shape, 3))
        factors[..., 1], factors[..., 2] = np.sin(angles), np.cos(angles)
        moved: Floats = (factors @ self._terms).reshape(count, -1, 4, 4)
        for joint in range(1, count):
            moved[joint] = moved[joint - 1] @ moved[joint]
        return moved.swapaxes(0, 1).reshape(*joints.shape, 4, 4)

    def tool_pose(self, joints: Floats) -> Floats:
        """Of ``tcp``. Takes one joint vector or an array of them."""
        return np.asarray(self.displacements(joints)[..., -1, :, :] @ self.at_zero[TCP])

    def refine(
        self,
        seeds: Floats,
        tool_pose: Floats,
        rest: Floats,
        weights: Floats,
        *,
        kept: Kept = "pose",
        max_steps: int = MAX_STEPS,
        converged: float = CONVERGED,
    ) -> Floats:
        """From each seed (m, n), the posture near it that has the tool at this pose, if any.

        Where that leaves freedom, it goes to the least weighted square distance from `rest`.
        The seeds may share one pose, or each have their own.
        """
        postures, count = seeds.copy(), len(self.links)
        system = np.zeros((len(seeds), count + 6, count + 6))
        system[:] = np.diag([*(weights + JOINT_DAMPING), *[-POSE_DAMPING] * 6])
        for _ in range(max_steps):
            jacobians, errors = self.linearised(postures, tool_pose, kept)
            system[:, count:, :count] = jacobians
            system[:, :count, count:] = jacobians.transpose(0, 2, 1)
            wanted = np.concatenate([weights * (rest - postures), errors], axis=1)
            steps = np.linalg.solve(system, wanted[..., None])[:, :count, 0]
            sizes = np.abs(steps).max(axis=1, keepdims=True)
            postures += steps * (MAX_STEP / np.maximum(sizes, MAX_STEP))
            if sizes.max(initial=0) < converged:
                break
        return postures

    def linearised(self, postures: Floats, goal: Floats, kept: Kept) -> tuple[Floats, Floats]:
        """The tool's Jacobians (m, 6, n), and the small shift and turn (m, 6) left to the goal.

        Both are zero in the directions that are not kept.
        """
        moved = self.displacements(postures)
        tools = moved[:, -1] @ self.at_zero[TCP]
        axes = (moved[..., :3, :3] @ self.axes[..., None])[..., 0]
        shifts = _cross(axes, tools[:, None, :3, 3] - self.pivots_after(moved))
        angles: Floats
        if kept == "pose":
            turns = goal[..., :3, :3] @ tools[:, :3, :3].transpose(0, 2, 1)
            angles = (turns - turns.transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]] / 2
        elif kept == "axis":
            along = tools[:, :3, 2]
            angles = _cross(along, goal[..., :3, 2])
            axes -= (axes @ along[..., None]) * along[:, None]
        else:
            angles = np.zeros((len(tools), 3))
            axes[:] = 0
        errors = np.concatenate([goal[..., :3, 3] - tools[:, :3, 3], angles], axis=1)
        return np.concatenate([shifts, axes], axis=2).transpose(0, 2, 1), errors

    def pivots_after(self, displacements: Floats) -> Floats:
        """Where the joints are (..., n, 3), given their links' `displacements`."""
        turned = (displacements[..., :3, :3] @ self.pivots[..., None])[..., 0]
        pivots: Floats = turned + displacements[..., :3, 3]
        return pivots


def _cross(a: Floats, b: Floats) -> Floats:
    """On small arrays `np.cross` takes several times as long, most of it over its arguments."""
    product: Floats = np.einsum("...ij,...j->...i", (a @ _SKEWS).reshape(*a.shape, 3), b)
    return product
