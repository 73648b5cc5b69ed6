"""The arm: servos that lag behind their reference, and links that notice what they hit."""

import itertools
import math
import tempfile
from pathlib import Path

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_geometry.robot import FINGER_JOINTS, urdf
from cell_sim.bodies import STEP
from cell_sim.bullet import Client
from cell_sim.hand import LINK_NAMES

SETTLED = 1e-7
"""Rad. Any closer to its reference, a joint is taken to be there."""
NEIGHBOURS = 2
"""Links with no more joints than this between them are built not to meet."""


class Servos:
    """Follow their reference with a first-order lag."""

    def __init__(self, positions: Floats, lag: float, top_speed: Floats) -> None:
        self.positions = positions
        self.velocities: Floats = np.zeros(len(positions))
        self.moving = False
        self.halted = False
        """After a collision, until the next command."""
        self._top_speed = top_speed
        self._gain = 1 - math.exp(-STEP / lag)

    def step(self, reference: Floats) -> None:
        error = reference - self.positions
        self.moving = not self.halted and SETTLED < float(np.abs(error).max()) < math.inf
        if self.moving:
            wanted = error * (self._gain / STEP)
            self.velocities = np.minimum(np.maximum(wanted, -self._top_speed), self._top_speed)
            self.positions = self.positions + self.velocities * STEP
        else:
            self.velocities = np.zeros(len(error))


class Links:
    """The robot's shapes, which take no part in the dynamics and are only tested for overlap."""

    def __init__(self, client: Client, config: CellConfig, visible: bool) -> None:
        self._client = client
        flags = 0 if visible else client.URDF_IGNORE_VISUAL_SHAPES
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "robot.urdf")
            path.write_text(urdf(config))
            self.body: int = client.loadURDF(str(path), useFixedBase=True, flags=flags)
        for state in ("ENABLE_SLEEPING", "SLEEP", "DISABLE_WAKEUP"):
            activation = getattr(client, f"ACTIVATION_STATE_{state}")
            client.changeDynamics(self.body, -1, activationState=activation)

        joints: dict[str, int] = {}
        self._names: dict[int, str] = {}
        depth = {-1: 0}  # how many of the arm's joints move each link
        names = {-1: config.arm.family.base_frame}
        for link in range(client.getNumJoints(self.body)):
            info = client.getJointInfo(self.body, link)
            joint, parent = info[1].decode(), info[16]
            joints[joint] = link
            depth[link] = depth[parent] + (joint in config.arm.joints)
            names[link] = info[12].decode()
        for link, name in names.items():
            client.setCollisionFilterGroupMask(self.body, link, 0, 0)
            if client.getCollisionShapeData(self.body, link):
                self._names[link] = name
        self._joints = [joints[name] for name in (*config.arm.joints, *FINGER_JOINTS)]
        # The base stands on the table, and the hand has shapes of its own in the dynamics.
        self._exposed = [
            link
            for link, name in self._names.items()
            if depth[link] and name not in LINK_NAMES.values()
        ]
        self._pairs = [
            (a, b)
            for a, b in itertools.combinations(self._names, 2)
            if abs(depth[a] - depth[b]) > NEIGHBOURS
        ]

    def pose(self, joints: Floats, gap: float) -> None:
        values = [[value] for value in (*joints.tolist(), gap / 2, gap / 2)]
        self._client.resetJointStatesMultiDof(self.body, self._joints, values)

    def touching(self, names: dict[int, str]) -> set[tuple[str, str]]:
        """Each link that overlaps another link or one of these bodies, with what it overlaps."""
        client = self._client
        boxes = {link: client.getAABB(self.body, link) for link in self._names}
        found = {
            (self._names[a], self._names[b])
            for a, b in self._pairs
            if _overlap(boxes[a], boxes[b])
            and client.getClosestPoints(self.body, self.body, 0, a, b)
        }
        for link in self._exposed:
            for body, _ in client.getOverlappingObjects(*boxes[link]) or ():
                if body in names and client.getClosestPoints(self.body, body, 0, link, -1):
                    found.add((self._names[link], names[body]))
        return found


_Box = tuple[tuple[float, ...], tuple[float, ...]]


def _overlap(a: _Box, b: _Box) -> bool:
    return all(a[0][axis] < b[1][axis] and b[0][axis] < a[1][axis] for axis in range(3))
