"""The gripper as a physical body, pulled along by the arm."""

import math
from collections.abc import Container

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.moves import Block
from cell_core.poses import from_quaternion, from_rpy, invert
from cell_geometry.robot import FINGERS, GRIPPER_BODY
from cell_geometry.tool_shape import tool_blocks
from cell_sim.bodies import BOX_MARGIN, GRAVITY, STEP, Group, LooseObject
from cell_sim.bullet import Client, child_links, placement, with_margin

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
MIN_ITERATIONS, MAX_ITERATIONS = 90, 250
ITERATIONS_PER_SQUARE_METRE = 3e5
"""The solver settles a grip the more slowly, the further the part's mass lies from the pads."""
PAD_PATCH = 0.003
"""Radius, m, of the patch to which a rubber pad spreads a point of contact."""
PAD_STIFFNESS = 1e7
PAD_RECOVERY = 0.4
"""Seconds in which a pad pushes out what has sunk into it. Done quickly, that push fights the
friction at the other points of contact, and the part creeps."""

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

    def __init__(self, client: Client, tool: ToolConfig, pose: Floats, gap: float) -> None:
        self._client, self._tool = client, tool
        self.blocked = False
        """Whether the last step pressed the hand into something, hard enough to stop the arm."""
        self.force: Floats = np.zeros(3)
        """On the hand from what it touched in the last step."""
        self._goal = self._previous_goal = pose
        self._turned = 0.0
        self._near: tuple[float, ...] | None = None
        """The centre of mass of a loose body that the hand touches or nearly does."""
        body = self.body = _create(client, tool, pose)
        client.changeDynamics(body, -1, linearDamping=0, angularDamping=0)
        client.changeDynamics(body, -1, localInertiaDiagonal=[INERTIA] * 3)
        for link in LINK_NAMES:
            client.changeDynamics(body, link, lateralFriction=tool.friction)
            client.changeVisualShape(body, link, rgbaColor=(0, 0, 0, 0))
            self._restart_collisions(link)
        for link in _FINGER_LINKS:
            client.changeDynamics(
                body,
                link,
                spinningFriction=PAD_PATCH * tool.friction,
                contactStiffness=PAD_STIFFNESS,
                contactDamping=PAD_STIFFNESS * PAD_RECOVERY,
            )
            client.resetJointState(body, link, gap / 2)
        coupling = client.createConstraint(
            body, 0, body, 1, client.JOINT_GEAR, (1, 0, 0), (0, 0, 0), (0, 0, 0)
        )
        client.changeConstraint(coupling, gearRatio=-1, erp=1, maxForce=PROTECTIVE_STOP_FORCE)
        self.drive_fingers(gap, tool.force, None)

    @property
    def gap(self) -> float:
        left, right = self._client.getJointStates(self.body, _FINGER_LINKS)
        return float(left[0] + right[0])

    def drive_fingers(self, gap: float, force: float, payload: LooseObject | None) -> None:
        """`payload` is what the fingers may meet."""
        client, speed = self._client, self._tool.speed / 2
        iterations = MIN_ITERATIONS
        if payload:
            force = min(force, MAX_FORCE_PER_WEIGHT * payload.mass * GRAVITY)
            needed = ITERATIONS_PER_SQUARE_METRE * payload.radius_of_gyration**2
            iterations = min(max(round(needed), MIN_ITERATIONS), MAX_ITERATIONS)
        client.setPhysicsEngineParameter(numSolverIterations=iterations)
        self._finger_mass = force * STEP / (speed * SATURATION_ITERATIONS)
        for link in _FINGER_LINKS:
            client.changeDynamics(self.body, link, mass=self._finger_mass)
            client.setJointMotorControl2(
                self.body,
                link,
                client.POSITION_CONTROL,
                targetPosition=min(max(gap, 0), self._tool.stroke) / 2,
                positionGain=1,
                maxVelocity=speed,
                force=force,
            )

    def head_for(self, goal: Floats, closing: bool) -> None:
        """Be at this pose after the next step."""
        client = self._client
        self._previous_goal, self._goal = self._goal, goal
        position, orientation = client.getBasePositionAndOrientation(self.body)
        rotation = np.array(client.getMatrixFromQuaternion(orientation)).reshape(3, 3)
        turn = (goal[:3, :3] @ rotation.T).tolist()
        angles = np.array([(turn[a][b] - turn[b][a]) / 2 for a, b in ((2, 1), (0, 2), (1, 0))])
        angle = math.hypot(*angles.tolist())
        self._turned += angle
        if self._near is not None and (closing or angle > MIN_TURN):
            # In a step Bullet moves each centre of mass along its tangent. So in a turn a part
            # drifts outwards, unless the hand is moved off its arc by as much.
            lever = np.subtract(self._near, position)
            position = position + (angle**2 * lever - (angles @ lever) * angles) / 2
            if closing or self._turned > MAX_STALE_TURN:
                self._renew_contacts(from_quaternion(position, orientation))
            client.resetBasePositionAndOrientation(self.body, position, orientation)
        linear = ((goal[:3, 3] - position) / STEP).tolist()
        linear[2] += GRAVITY * STEP
        client.resetBaseVelocity(self.body, linear, (angles / STEP).tolist())

    def feel(self, fixtures: Container[int]) -> set[tuple[str, int]]:
        """Call after each step. Gives each link that touches a body, with that body."""
        points = self._client.getContactPoints(self.body)
        self.force = self._spring_force() if points else np.zeros(3)
        self.blocked = bool(points) and self._is_pressed()
        loose = [(point[8], point[2]) for point in points if point[2] not in fixtures]
        self._near = self._client.getBasePositionAndOrientation(min(loose)[1])[0] if loose else None
        return {
            (LINK_NAMES[point[3]], point[2])
            for point in points
            if point[8] <= 0 or point[9] > 0  # distance, normal force
        }

    def _spring_force(self) -> Floats:
        lag = self._goal[:3, 3] - self._client.getBasePositionAndOrientation(self.body)[0]
        force: Floats = -lag * (MASS + 2 * self._finger_mass) / STEP**2
        return force

    def _is_pressed(self) -> bool:
        """Backing away from an obstacle is allowed, however hard it still pushes."""
        onwards = self.force @ (self._goal[:3, 3] - self._previous_goal[:3, 3]) < 0
        return bool(onwards and np.linalg.norm(self.force) > PROTECTIVE_STOP_FORCE)

    def _renew_contacts(self, pose: Floats) -> None:
        """Find the corners of each patch of contact afresh.

        Bullet finds one point a step and keeps the older ones, with normals that stay fixed in the
        world. So closing fingers would tip a part over their first point, and after a half turn of
        the wrist they would pull instead of push.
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
        meets = Group.FIXTURE | Group.FITTING | Group.PIECES
        self._client.setCollisionFilterGroupMask(self.body, link, Group.HAND, meets)


def _create(client: Client, tool: ToolConfig, pose: Floats) -> int:
    blocks = tool_blocks(tool, 0.0)
    housing, *fingers = (
        [block for block in blocks if block.name == name] for name in LINK_NAMES.values()
    )
    # A finger's link lies at the middle of its tip's box, where it bears the grip.
    tips = [boxes[0].pose for boxes in fingers]
    links = child_links(
        -1,
        client.JOINT_PRISMATIC,
        positions=[tip[:3, 3].tolist() for tip in tips],
        axes=[(1, 0, 0), (-1, 0, 0)],
    )
    links["linkCollisionShapeIndices"] = [
        with_margin(client, _shape(client, boxes, tip), BOX_MARGIN)
        for boxes, tip in zip(fingers, tips, strict=True)
    ]
    base = _shape(client, housing, np.eye(4))
    body: int = client.createMultiBody(MASS, base, -1, *placement(pose), **links)
    return body


def _shape(client: Client, blocks: list[Block], link: Floats) -> int:
    """`link` is the frame in which the shape is wanted."""
    places = [placement(invert(link) @ block.pose) for block in blocks]
    shape: int = client.createCollisionShapeArray(
        [client.GEOM_BOX] * len(blocks),
        halfExtents=[(block.size / 2).tolist() for block in blocks],
        collisionFramePositions=[position for position, _ in places],
        collisionFrameOrientations=[orientation for _, orientation in places],
    )
    return shape
