"""The simulated cell in PyBullet."""

import math
from collections.abc import Mapping, Sequence

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.moves import Block, JointSample
from cell_core.parts import Mesh, Part
from cell_core.poses import invert, planar, transform
from cell_core.slots import Slot, slots_of
from cell_geometry.fixtures import fixtures, tray_meshes
from cell_geometry.robot import FINGERS
from cell_sim.arm import Links, Servos
from cell_sim.bodies import (
    BOX_MARGIN,
    GRAVITY,
    HULL_MARGIN,
    STEP,
    Group,
    LooseObject,
    add_fixture,
    forget_contacts,
)
from cell_sim.bullet import Client
from cell_sim.camera import Camera
from cell_sim.columns import columns
from cell_sim.hand import Hand
from cell_sim.plant import Plant
from cell_sim.surfaces import Colour
from cell_sim.trajectory_controller import Goal
from cell_sim.wire_body import WireBody

WATCH_STEPS = 5
"""Steps between looks at the arm's links and at which objects move."""
LINKAGE_PLAY = 0.0005
"""Of the gap. With none, the solver's jitter would shake the hand, and that the part."""
PRESSING, STILL_FORCE = 10.0, 0.05
"""Newtons. A pad that is pressed into something builds its force up slowly, with no motion."""


class World(Plant):
    def __init__(self, config: CellConfig, parts: Mapping[str, Part], gui: bool = False) -> None:
        self._gui = gui
        self._client = Client(gui)
        self._trays = {
            name: columns(mesh, BOX_MARGIN) for name, mesh in tray_meshes(config).items()
        }
        self._learned = [slot for slot in slots_of(config).values() if slot.policy]
        self._inserted = {slot.part: slot for slot in self._learned}
        super().__init__(config, parts)

    def make_camera(self) -> Camera:
        return Camera(self.config, self.parts)

    def close(self) -> None:
        self._client.close()

    def joint_sample(self) -> JointSample:
        return JointSample(self._stamp, self._servos.positions, self._servos.velocities)

    def follow(self, goal: Goal) -> None:
        super().follow(goal)
        self._servos.halted = False

    def move_part(self, index: int, world_from_mesh: Floats) -> None:
        """Put one of the scene's parts elsewhere, as a passing hand might, and let go of it."""
        self._objects[index].put(world_from_mesh, resting=False)
        self._wake()

    def remove_part(self, index: int) -> None:
        self._objects[index].remove()
        self._wake()

    def _lay_out(self, joints: Floats) -> None:
        config, client, scene = self.config, self._client, self.scene
        client.resetSimulation()
        # This empties PyBullet's cache of mesh files, which every scene adds to.
        for caching in (False, True):
            client.setPhysicsEngineParameter(enableFileCaching=caching)
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=STEP,
            solverResidualThreshold=1e-8,
            contactERP=0.15,
            contactSlop=0,
            deterministicOverlappingPairs=True,
        )
        self._servos = Servos(joints, config.simulation.servo_lag, self.kinematics.limits.top_speed)
        self._tool_pose = self.kinematics.tool_pose(joints)
        self._fixtures: dict[int, str] = {}
        self._chamfers: dict[int, Group] = {}
        for block in fixtures(config):
            self._add_fixture(block)
        self._links = Links(client, config, visible=self._gui)
        self._links.pose(joints, self.gap)
        self._linked_gap = self.gap
        self._hand = Hand(client, config.tool, self._hand_pose(), self.gap)
        self._hand_contacts: set[tuple[str, str]] = set()
        self._link_contacts: set[tuple[str, str]] = set()
        self._first_step = self._steps

        self._objects: list[LooseObject] = []
        height = config.table.height
        for item in scene.parts:
            part = self.parts[item.name]
            pose = item.spot.pose(height) @ part.resting_poses[item.resting_pose].rest_from_mesh
            exact = _exact_pieces(part, slot) if (slot := self._inserted.get(part.name)) else ()
            self._add(item.name, part.mesh, part.pieces, item.colour, pose, exact)
        for other in scene.distractors:
            self._add(other.shape.kind, other.shape.mesh, (), other.colour, other.spot.pose(height))
        self._wire = scene.wire and WireBody(client, scene.wire, self._hand.body)
        self._names = self._fixtures | {item.body: item.name for item in self._objects}
        if self._gui:
            client.configureDebugVisualizer(client.COV_ENABLE_GUI, False)
            client.resetDebugVisualizerCamera(1.1, 60, -30, self._tool_pose[:3, 3] * (1, 0, 0.5))

    def _add_fixture(self, block: Block) -> None:
        client = self._client
        level, sloping = self._trays.get(block.name, ((), ()))
        if not level:
            self._fixtures[add_fixture(client, block, (), Group.FIXTURE)] = block.name
        floor = self._floor(block.name)
        for pieces in (level, sloping):
            # On a floor, a part's hull does as well as its hundreds of exact pieces.
            low = [piece for piece in pieces if piece[:, 2].max() <= floor]
            high = [piece for piece in pieces if piece[:, 2].max() > floor]
            for group, some in ((Group.FIXTURE, low), (Group.FITTING, high)):
                if some:
                    body = add_fixture(client, block, some, group)
                    self._fixtures[body] = block.name
                    if pieces is sloping:
                        self._chamfers[body] = group

    def _floor(self, target: str) -> float:
        """The height of the lowest seat that a policy takes a part to. Endless if none does."""
        seats = [
            slot.seat(part, slot.poses(part)[0])[2, 3]
            for slot in self._learned
            if slot.target == target and (part := self.parts.get(slot.part))
        ]
        return float(min(seats, default=math.inf))

    def _object_poses(self) -> tuple[Floats | None, ...]:
        return tuple(item.pose if item.present else None for item in self._objects)

    def _add(
        self,
        name: str,
        mesh: Mesh,
        pieces: Sequence[Floats],
        colour: Colour,
        pose: Floats,
        exact: Sequence[Floats] = (),
    ) -> None:
        density = self.config.simulation.density
        shown = colour if self._gui else None
        item = LooseObject(self._client, name, mesh, pieces, density, shown, exact)
        item.put(pose, resting=True)
        self._objects.append(item)

    def _drive_fingers(self, gap: float, force: float) -> None:
        nearest = min(
            (item for item in self._objects if item.present),
            key=lambda item: math.dist(item.pose[:3, 3], self._tool_pose[:3, 3]),
            default=None,
        )
        self._hand.drive_fingers(gap, force, nearest)

    def _simulate(self, reference: Floats) -> float:
        servos, before = self._servos, self._servos.positions
        servos.step(reference)
        if servos.moving:
            self._tool_pose = self.kinematics.tool_pose(servos.positions)
        self._hand.head_for(
            self._hand_pose(), closing=self.gap_velocity < -self.config.tool.speed / 2
        )
        # A contact that Bullet kept would carry a chamfer on into its pocket.
        for chamfers, group in self._chamfers.items():
            forget_contacts(self._client, chamfers, group)
        self._client.stepSimulation()

        pressed = math.hypot(*self._hand.force)
        touching = self._hand.feel(self._fixtures)
        if math.hypot(*self._hand.force) > max(pressed, PRESSING) + STILL_FORCE:
            self._wake()
        if servos.moving and self._hand.blocked:
            servos.positions, servos.halted = before, True
            self.cabinet.collide()
            self._tool_pose = self.kinematics.tool_pose(servos.positions)
        forbidden = {
            (link, self._names[body])
            for link, body in touching
            if link not in FINGERS or body in self._fixtures
        }
        if self._wire:
            forbidden |= self._wire.feel()
        self._hand_contacts = self._note(forbidden, self._hand_contacts)
        if servos.moving:
            self._wake()
        if (self._steps - self._first_step) % WATCH_STEPS == 0:
            self._watch()
        return self._hand.gap

    def _hand_pose(self) -> Floats:
        """A Robotiq's fingers draw back as they open. Here the whole hand does."""
        if abs(self.gap - self._linked_gap) > LINKAGE_PLAY:
            self._linked_gap = self.gap
        shortfall = self.config.tool.shortfall(self._linked_gap)
        return self._tool_pose @ planar(0, 0, -shortfall, 0) if shortfall else self._tool_pose

    def _contact_force(self) -> Floats:
        return self._hand.force + self._wire.force if self._wire else self._hand.force

    def _watch(self) -> None:
        for item in self._objects:
            if item.present:
                item.watch(WATCH_STEPS * STEP)
        if not all(item.still for item in self._objects):
            self._wake()
        self._links.pose(self._servos.positions, self.gap)
        touching = self._links.touching(self._names)
        if touching - self._link_contacts:
            self._servos.halted = True
            self.cabinet.collide()
        self._link_contacts = self._note(touching, self._link_contacts)
        for watcher in self.watchers:
            watcher()


def _exact_pieces(part: Part, slot: Slot) -> list[Floats]:
    """In its mesh's frame. They stand upright when it is seated."""
    rest_from_mesh = part.resting_poses[slot.poses(part)[0]].rest_from_mesh
    upright = Mesh(transform(rest_from_mesh, part.mesh.vertices), part.mesh.faces)
    level, sloping = columns(upright, HULL_MARGIN)
    return [transform(invert(rest_from_mesh), piece) for piece in level + sloping]
