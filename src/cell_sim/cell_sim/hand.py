"""The gripper as a physical body, pulled along by the arm."""

import math
from xml.etree import ElementTree

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.poses import from_quaternion, from_rpy
from cell_geometry.robot import FINGER_JOINTS, FINGERS, GRIPPER_BODY, urdf
from cell_sim.bodies import BOX_MARGIN, GRAVITY, STEP, Group
from cell_sim.bullet import Client, placement

# Each step the hand is given the velocity that takes it to the arm's pose. That makes it a spring
# of stiffness MASS / STEP^2, 0.6 kN/mm, and its lag a measure of the force against it.
MASS = 10.0
INERTIA = 0.2
PROTECTIVE_STOP_FORCE = 250.0

MAX_FORCE_PER_WEIGHT = 15.0
"""What the solver leaves unbalanced of a squeeze makes the part creep, in proportion to force over
mass. So a light part is squeezed less than commanded, which errs towards dropping it."""
SATURATION_ITERATIONS = 6
"""The fingers get the mass at which the solver builds up the full force in this many iterations,
which leaves it the others to balance that force."""
PAD_PATCH = 0.003
"""Radius, m, of the patch to which a rubber pad spreads a point of contact."""

MIN_TURN = 0.0005
"""Rad. A step with less turn than this needs no correction."""
MAX_STALE_TURN = 0.1
PROBE_TILT = 0.002
_PROBES = [
    from_rpy((0, 0, 0), (0, pitch * PROBE_TILT, yaw * PROBE_TILT))
    for pitch, yaw in ((1, 1), (-1, -1), (1, -1), (-1, 1))
]

LINK_NAMES = {-1: GRIPPER_BODY, 0: FINGERS[0], 1: FINGERS[1]}
_FINGER_LINKS = (0, 1)


class Hand:
    """Its frame is the tool's: midway between the finger tips."""

    def __init__(self, client: Client, config: CellConfig, pose: Floats, gap: float) -> None:
        tool = config.tool
        self._client, self._tool = client, tool
        self._goal, self._turned = pose, 0.0
        body = client.load_robot(_gripper_alone(config), flags=client.URDF_IGNORE_VISUAL_SHAPES)
        self.body = body
        client.resetBasePositionAndOrientation(body, *placement(pose))
        client.changeDynamics(body, -1, mass=MASS, linearDamping=0, angularDamping=0)
        client.changeDynamics(body, -1, localInertiaDiagonal=[INERTIA] * 3)
        for link in LINK_NAMES:
            client.changeDynamics(
                body, link, lateralFriction=tool.friction, collisionMargin=BOX_MARGIN
            )
            client.changeVisualShape(body, link, rgbaColor=(0, 0, 0, 0))
            self._restart_collisions(link)
        for link in _FINGER_LINKS:
            client.changeDynamics(body, link, spinningFriction=PAD_PATCH * tool.friction)
            client.resetJointState(body, link, gap / 2)
        coupling = client.createConstraint(
            body, 0, body, 1, client.JOINT_GEAR, (1, 0, 0), (0, 0, 0), (0, 0, 0)
        )
        client.changeConstraint(coupling, gearRatio=-1, erp=1, maxForce=PROTECTIVE_STOP_FORCE)
        self.drive_fingers(gap, tool.force, math.inf)

    @property
    def gap(self) -> float:
        left, right = self._client.getJointStates(self.body, _FINGER_LINKS)
        return float(left[0] + right[0])

    @property
    def blocked(self) -> bool:
        """Whether something held the hand back in the last step, hard enough to stop the arm."""
        position = self._client.getBasePositionAndOrientation(self.body)[0]
        return math.dist(position, self._goal[:3, 3]) * MASS / STEP**2 > PROTECTIVE_STOP_FORCE

    def drive_fingers(self, gap: float, force: float, payload: float) -> None:
        """`payload` is the mass, kg, of what the fingers may meet."""
        client, speed = self._client, self._tool.speed / 2
        force = min(force, MAX_FORCE_PER_WEIGHT * payload * GRAVITY)
        mass = force * STEP / (speed * SATURATION_ITERATIONS)
        for link in _FINGER_LINKS:
            client.changeDynamics(self.body, link, mass=mass)
            client.setJointMotorControl2(
                self.body,
                link,
                client.POSITION_CONTROL,
                targetPosition=min(max(gap, 0), self._tool.stroke) / 2,
                positionGain=1,
                maxVelocity=speed,
                force=force,
            )

    def head_for(self, goal: Floats, touched: int | None) -> None:
        """Be at this pose after the next step. `touched` is a loose body that the hand touches."""
        client = self._client
        self._goal = goal
        position, orientation = client.getBasePositionAndOrientation(self.body)
        rotation = np.array(client.getMatrixFromQuaternion(orientation)).reshape(3, 3)
        turn = (goal[:3, :3] @ rotation.T).tolist()
        angles = np.array([(turn[a][b] - turn[b][a]) / 2 for a, b in ((2, 1), (0, 2), (1, 0))])
        angle = math.hypot(*angles.tolist())
        self._turned += angle
        if touched is not None and angle > MIN_TURN:
            # In a step Bullet moves each centre of mass along its tangent. So in a turn a part
            # drifts outwards, unless the hand is moved off its arc by as much.
            lever = np.subtract(client.getBasePositionAndOrientation(touched)[0], position)
            position = position + (angle**2 * lever - (angles @ lever) * angles) / 2
            if self._turned > MAX_STALE_TURN:
                self._renew_contacts(from_quaternion(position, orientation))
            client.resetBasePositionAndOrientation(self.body, position, orientation)
        linear = ((goal[:3, 3] - position) / STEP).tolist()
        linear[2] += GRAVITY * STEP
        client.resetBaseVelocity(self.body, linear, (angles / STEP).tolist())

    def touching(self) -> set[tuple[str, int]]:
        """Each of the hand's links that touches a body, with that body."""
        return {
            (LINK_NAMES[point[3]], point[2])
            for point in self._client.getContactPoints(self.body)
            if point[8] <= 0 or point[9] > 0  # distance, normal force
        }

    def _renew_contacts(self, pose: Floats) -> None:
        """Find the corners of each patch of contact afresh.

        Bullet finds one point a step and keeps the older ones, with normals that stay fixed in the
        world. After a half turn of the wrist those would pull instead of push.
        """
        client = self._client
        self._turned = 0.0
        for link in _FINGER_LINKS:
            self._restart_collisions(link)
        for probe in _PROBES:
            client.resetBasePositionAndOrientation(self.body, *placement(pose @ probe))
            client.performCollisionDetection()

    def _restart_collisions(self, link: int) -> None:
        """Setting a link's filter also makes Bullet forget its contacts."""
        meets = Group.FIXTURE | Group.PIECES
        self._client.setCollisionFilterGroupMask(self.body, link, Group.HAND, meets)


def _gripper_alone(config: CellConfig) -> str:
    """The robot's description without the arm, and with the gripper's mass at the finger tips."""
    robot = ElementTree.fromstring(urdf(config))
    for element in list(robot):
        if element.get("name") not in (*LINK_NAMES.values(), *FINGER_JOINTS):
            robot.remove(element)
    origin = robot.findall(f"link[@name='{GRIPPER_BODY}']/inertial/origin")[0]
    origin.set("xyz", f"0 0 {config.tool.body[2] + config.tool.finger[2]}")
    return ElementTree.tostring(robot, encoding="unicode")
