"""The fixtures and the loose objects, as PyBullet bodies."""

import math
import tempfile
from collections.abc import Sequence
from enum import IntFlag
from pathlib import Path
from typing import Any

import numpy as np

from cell_core.arrays import Floats
from cell_core.moves import Block
from cell_core.parts import Mesh
from cell_core.poses import from_quaternion, invert, transform
from cell_sim.bullet import Client, child_links, placement, with_margin
from cell_sim.skins import skin_of
from cell_sim.surfaces import Colour

STEP = 0.004
"""Of the physics and of the controllers, s."""
GRAVITY = 9.81

# Bullet pads a convex hull by its margin, 1 mm unless told otherwise. A box keeps its size and has
# its edges rounded instead, so the boxes carry most of the margin that contact finding needs.
HULL_MARGIN = 0.00001
BOX_MARGIN = 0.0002
FIXTURE_FRICTION = 0.4
ROLLING_RESISTANCE = 0.0002
"""The lever arm, m, by which weight must lie off a line of contact to start an object rolling."""

STILL_SHIFT = 0.00005
STILL_TURN = 0.002
STILL_TIME = 0.1
CHATTER_SHIFT, CHATTER_TURN, CHATTER_TIME = 0.0002, 0.02, 1.0
"""Bullet can rock an object for ever, as it drops and finds a contact. Within these it is still."""
LOST_HEIGHT = -1.0
"""An object that falls below this has left the cell."""


class Group(IntFlag):
    """What a shape is, for choosing which shapes collide. Two do if either names the other."""

    FIXTURE = 1
    HAND = 2
    PIECES = 4
    OUTLINE = 8
    FITTING = 16
    """What stands above the floor of a fixture that a policy inserts a part into."""
    EXACT = 32


def add_fixture(client: Client, block: Block, columns: Sequence[Floats], group: Group) -> int:
    """A box, or else a tray's columns, which are in the world and leave room for `BOX_MARGIN`."""
    pose: Floats
    if columns:
        shape, pose = convex_shapes(client, columns, BOX_MARGIN), np.eye(4)
    else:
        shape = client.createCollisionShape(client.GEOM_BOX, halfExtents=block.size / 2)
        pose = block.pose
    body: int = client.createMultiBody(0, shape, -1, *placement(pose), useMaximalCoordinates=True)
    client.changeDynamics(body, -1, lateralFriction=FIXTURE_FRICTION, collisionMargin=BOX_MARGIN)
    forget_contacts(client, body, group)
    return body


def forget_contacts(client: Client, fixture: int, group: Group) -> None:
    """Setting a body's filter does that too."""
    meets = Group.HAND | (Group.EXACT if group is Group.FITTING else Group.OUTLINE)
    client.setCollisionFilterGroupMask(fixture, -1, group, meets)


class LooseObject:
    """A part or a distractor.

    It has two shapes. Its convex pieces meet the fingers and other objects. Its exact convex hull
    meets the fixtures: on a flat surface that is the same as the mesh, so it rests as the CAD
    analysis says it does, however rough the pieces are. A part that a policy inserts has a third,
    which is the mesh itself in many pieces, and meets the fittings in the hull's place.
    """

    def __init__(
        self,
        client: Client,
        name: str,
        mesh: Mesh,
        pieces: Sequence[Floats],
        density: float,
        colour: Colour | None,
        exact: Sequence[Floats] = (),
    ) -> None:
        """`colour` is for the window; without one the body is never drawn."""
        self._client = client
        self.name = name
        self.mass, moments, self._mesh_from_body = mass_properties(mesh, density)
        self.radius_of_gyration = math.sqrt(moments.max() / self.mass)
        self._body_from_mesh = invert(self._mesh_from_body)
        vertices = transform(self._body_from_mesh, mesh.vertices)
        pieces = [transform(self._body_from_mesh, piece) for piece in pieces] or [vertices]
        outlines = [convex_shapes(client, [vertices])]
        filters = [(Group.PIECES, Group.HAND | Group.PIECES)]
        filters.append((Group.OUTLINE, Group.FIXTURE if exact else Group.FIXTURE | Group.FITTING))
        if exact:
            outlines.append(
                convex_shapes(client, [transform(self._body_from_mesh, e) for e in exact])
            )
            filters.append((Group.EXACT, Group.FITTING))
        count = len(outlines)
        links = child_links(-1, client.JOINT_FIXED, [(0, 0, 0)] * count, [(0, 0, 1)] * count)
        self.body: int = client.createMultiBody(
            self.mass,
            convex_shapes(client, pieces),
            -1 if colour is None else skin_of(Mesh(vertices, mesh.faces)).upload(client, colour),
            **(links | {"linkCollisionShapeIndices": outlines}),
        )
        for link, (group, meets) in enumerate(filters, -1):
            if colour is not None and link >= 0:
                client.changeVisualShape(self.body, link, rgbaColor=(0, 0, 0, 0))
            # Bullet multiplies the friction of two shapes, so the other one decides.
            client.changeDynamics(self.body, link, lateralFriction=1)
            client.setCollisionFilterGroupMask(self.body, link, group, meets)
        client.changeDynamics(self.body, 0, rollingFriction=ROLLING_RESISTANCE / FIXTURE_FRICTION)
        client.changeDynamics(
            self.body,
            -1,
            localInertiaDiagonal=moments,
            linearDamping=0,
            angularDamping=0,
            # Bullet's own rule would freeze a part that rolls slowly, and wake one that chatters.
            sleepThreshold=1e-12,
            activationState=client.ACTIVATION_STATE_ENABLE_SLEEPING
            | client.ACTIVATION_STATE_DISABLE_WAKEUP,
        )
        self.present = True
        self._anchor = self._spot = placement(np.eye(4))
        self._still_for = self._chattering_for = 0.0

    @property
    def still(self) -> bool:
        return self._still_for >= STILL_TIME

    @property
    def pose(self) -> Floats:
        """Of the mesh, in the world."""
        body = from_quaternion(*self._client.getBasePositionAndOrientation(self.body))
        return np.asarray(body @ self._body_from_mesh)

    def put(self, world_from_mesh: Floats, resting: bool) -> None:
        """An object that is said to be resting stays asleep until something comes near it."""
        client = self._client
        pose = world_from_mesh @ self._mesh_from_body
        self._anchor = placement(pose)
        client.resetBasePositionAndOrientation(self.body, *self._anchor)
        self._chattering_for = 0.0
        self._set_still_for(STILL_TIME if resting else 0.0)

    def remove(self) -> None:
        self._client.removeBody(self.body)
        self.present, self._still_for = False, STILL_TIME

    def watch(self, elapsed: float) -> None:
        """Send the object to sleep once it has been still for a while, so that it cannot creep.

        Bullet keeps it awake regardless for as long as it is near the hand or a moving object.
        """
        now = self._client.getBasePositionAndOrientation(self.body)
        if now[0][2] < LOST_HEIGHT:
            self.remove()
            return
        if self.still or _apart(now, self._spot, CHATTER_SHIFT, CHATTER_TURN):
            self._spot, self._chattering_for = now, 0.0
        self._chattering_for += elapsed
        # Contacts make a resting object's velocity chatter, so go by how far it gets.
        if self._chattering_for >= CHATTER_TIME:
            self._anchor = now
            self._set_still_for(STILL_TIME)
        elif _apart(now, self._anchor, STILL_SHIFT, STILL_TURN):
            self._anchor = now
            self._set_still_for(0.0)
        elif not self.still:
            self._set_still_for(self._still_for + elapsed)

    def _set_still_for(self, seconds: float) -> None:
        client, was_still = self._client, self.still
        self._still_for = seconds
        if self.still != was_still:
            state = client.ACTIVATION_STATE_SLEEP if self.still else client.ACTIVATION_STATE_WAKE_UP
            client.changeDynamics(self.body, -1, activationState=state)


def _apart(now: Any, then: Any, shift: float, turn: float) -> bool:
    """Of two positions with their quaternions, which Bullet may give with either sign."""
    angle = 2 * min(math.dist(now[1], then[1]), math.dist([-each for each in now[1]], then[1]))
    return math.dist(now[0], then[0]) > shift or angle > turn


def mass_properties(mesh: Mesh, density: float) -> tuple[float, Floats, Floats]:
    """Mass, principal moments, and the pose in the mesh's frame of the axes they are about."""
    corners = mesh.vertices[mesh.faces]
    masses = density * np.linalg.det(corners) / 6  # of the tetrahedra from the origin to each face
    sums = corners.sum(1)
    mass = float(masses.sum())
    centre = masses @ sums / (4 * mass)
    points = np.concatenate([corners, sums[:, None]], 1)
    spread = np.einsum("f,fpi,fpj->ij", masses, points, points) / 20
    variances, axes = np.linalg.eigh(spread - mass * np.outer(centre, centre))
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = axes * np.sign(np.linalg.det(axes)), centre
    return mass, variances.sum() - variances, frame


def convex_shapes(client: Client, pieces: Sequence[Floats], margin: float = HULL_MARGIN) -> int:
    """PyBullet takes a set of hulls only as an OBJ file, and a vertex only if a face names it."""
    lines, first = [], 1
    for number, piece in enumerate(pieces):
        lines.append(f"o piece_{number}")
        lines += [f"v {x:.8f} {y:.8f} {z:.8f}" for x, y, z in piece.tolist()]
        triples = np.resize(np.arange(len(piece)), (-(-len(piece) // 3), 3)) + first
        lines += [f"f {a} {b} {c}" for a, b, c in triples.tolist()]
        first += len(piece)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pieces.obj")
        path.write_text("\n".join(lines) + "\n")
        shape = client.createCollisionShape(client.GEOM_MESH, fileName=str(path))
    return with_margin(client, shape, margin)
