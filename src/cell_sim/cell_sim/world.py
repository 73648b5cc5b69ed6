"""The simulated cell: one clock, the controllers, and the physics that they drive."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.moves import JointSample
from cell_core.parts import Mesh, Part
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import FINGERS, fixtures
from cell_sim.arm import Links, Servos
from cell_sim.bodies import GRAVITY, STEP, STILL_TIME, LooseObject, add_fixture
from cell_sim.bullet import Client
from cell_sim.gripper_controller import Grip, GripperController, Verdict
from cell_sim.hand import Hand
from cell_sim.scenes import Scene, make_scene
from cell_sim.surfaces import Colour
from cell_sim.trajectory_controller import Goal, TrajectoryController

STILL_GAP_SPEED = 0.001
WATCH_STEPS = 5
"""Steps between looks at the arm's links and at which objects move."""


class PartTruth(NamedTuple):
    name: str
    resting_pose: int
    """In which it was laid out."""
    world_from_mesh: Floats


@dataclass(frozen=True)
class Collision:
    """The arm or the gripper's body met anything, or a finger met a fixture."""

    time: float
    link: str
    other: str


@dataclass(frozen=True, eq=False)
class State:
    """All that is needed to draw one moment."""

    time: float
    scene: Scene
    joints: Floats
    gap: float
    poses: tuple[Floats | None, ...]
    """Of the meshes of the scene's parts and then its distractors; None once out of the cell."""


class World:
    """Starts with an empty table. Its clock never goes back, not even when a scene is loaded."""

    def __init__(self, config: CellConfig, parts: Mapping[str, Part], gui: bool = False) -> None:
        self.config, self.parts = config, parts
        self.kinematics = Kinematics(config)
        self.time = 0.0
        self.controller = TrajectoryController(np.array(config.arm.viewing_joints))
        self.watchers: list[Callable[[], None]] = []
        """Called at short intervals while anything moves."""
        self._gripper = GripperController()
        self._gui = gui
        self._client = Client(gui)
        self._steps = 0
        bare = config.simulation.model_copy(update={"distractors": 0})
        self.load(make_scene(config.model_copy(update={"simulation": bare}), (), seed=0))

    def load(self, scene: Scene) -> None:
        """Lay a scene out, with the arm at its viewing joints and the fingers open."""
        unknown = {part.name for part in scene.parts} - set(self.parts)
        if unknown:
            raise UserError(
                f"The scene has unknown parts: {', '.join(sorted(unknown))}. "
                f"Choose from {', '.join(self.parts)}."
            )
        config, client = self.config, self._client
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
        joints = np.array(config.arm.viewing_joints)
        self.scene = scene
        self.time = self.loaded_at = self._stamp
        self.gap, self.gap_velocity = config.tool.stroke, 0.0
        self.collisions: list[Collision] = []
        """Since the scene was loaded; one entry each time a contact begins."""
        self.controller.hold(joints)
        self._gripper.end(Verdict.PREEMPTED)
        self._servos = Servos(joints, config.simulation.servo_lag)
        self._tool_pose = self.kinematics.tool_pose(joints)
        self._fixtures = {add_fixture(client, block): block.name for block in fixtures(config)}
        self._links = Links(client, config, visible=self._gui)
        self._links.pose(joints, self.gap)
        self._hand = Hand(client, config.tool, self._tool_pose, self.gap)
        self._hand_contacts: set[tuple[str, str]] = set()
        self._link_contacts: set[tuple[str, str]] = set()
        self._last_motion = -math.inf
        self._first_step = self._steps

        self._objects: list[LooseObject] = []
        height = config.table.height
        for item in scene.parts:
            part = self.parts[item.name]
            pose = item.spot.pose(height) @ part.resting_poses[item.resting_pose].rest_from_mesh
            self._add(item.name, part.mesh, part.pieces, item.colour, pose)
        for other in scene.distractors:
            self._add(other.shape.kind, other.shape.mesh, (), other.colour, other.spot.pose(height))
        self._names = self._fixtures | {item.body: item.name for item in self._objects}
        if self._gui:
            client.configureDebugVisualizer(client.COV_ENABLE_GUI, False)
            client.resetDebugVisualizerCamera(1.1, 60, -30, self._tool_pose[:3, 3] * (1, 0, 0.5))

    def close(self) -> None:
        self._client.close()

    def advance(self, seconds: float) -> None:
        self.time += max(seconds, 0.0)
        last = math.floor(self.time / STEP + 1e-6)
        while self._steps < last:
            if self.at_rest:
                self._steps = last
            else:
                self._step()
            self._gripper.update(self._stamp, self.gap, self.gap_velocity)

    @property
    def at_rest(self) -> bool:
        """Whether nothing moves, nor will until the next command."""
        return self._stamp - self._last_motion > STILL_TIME

    def joint_sample(self) -> JointSample:
        return JointSample(self._stamp, self._servos.positions, self._servos.velocities)

    def follow(self, goal: Goal) -> None:
        """Raises `Rejected` where the real controller would reject the goal."""
        self.controller.accept(goal, self.joint_sample())
        self._servos.halted = False
        self._wake()

    def cancel(self) -> None:
        self.controller.cancel(self.joint_sample())

    def grip(self, grip: Grip) -> None:
        """A force of 0 stands for the tool's own, which is also the most that it gives."""
        limit = self.config.tool.force
        self._gripper.accept(grip, self._stamp)
        self._drive_fingers(grip.gap, min(grip.force, limit) if grip.force > 0 else limit)

    def cancel_grip(self) -> None:
        """Hold the fingers where they are."""
        self._gripper.end(Verdict.CANCELED)
        self._drive_fingers(self.gap, self.config.tool.force)

    def state(self) -> State:
        poses = tuple(item.pose if item.present else None for item in self._objects)
        return State(self._stamp, self.scene, self._servos.positions, self.gap, poses)

    def truth(self) -> list[PartTruth]:
        """For judges only. In the scene's order, with NaN poses for parts that left the cell."""
        poses = self._poses()[: len(self.scene.parts)]
        return [
            PartTruth(part.name, part.resting_pose, pose)
            for part, pose in zip(self.scene.parts, poses, strict=True)
        ]

    def distractor_poses(self) -> list[Floats]:
        """For judges only, like `truth`."""
        return self._poses()[len(self.scene.parts) :]

    def move_part(self, index: int, world_from_mesh: Floats) -> None:
        """Put one of the scene's parts elsewhere, as a passing hand might, and let go of it."""
        self._objects[index].put(world_from_mesh, resting=False)
        self._wake()

    def remove_part(self, index: int) -> None:
        self._objects[index].remove()
        self._wake()

    @property
    def _stamp(self) -> float:
        return self._steps * STEP

    def _poses(self) -> list[Floats]:
        return [np.full((4, 4), np.nan) if pose is None else pose for pose in self.state().poses]

    def _add(
        self, name: str, mesh: Mesh, pieces: Sequence[Floats], colour: Colour, pose: Floats
    ) -> None:
        density = self.config.simulation.density
        item = LooseObject(self._client, name, mesh, pieces, density, colour if self._gui else None)
        item.put(pose, resting=True)
        self._objects.append(item)

    def _wake(self) -> None:
        self._last_motion = self._stamp

    def _drive_fingers(self, gap: float, force: float) -> None:
        nearest = min(
            (item for item in self._objects if item.present),
            key=lambda item: math.dist(item.pose[:3, 3], self._tool_pose[:3, 3]),
            default=None,
        )
        self._hand.drive_fingers(gap, force, nearest)
        self._wake()

    def _step(self) -> None:
        servos, measured = self._servos, self.joint_sample()
        self._steps += 1
        self.controller.update(self._stamp, measured)
        servos.step(self.controller.reference)
        if servos.moving:
            self._tool_pose = self.kinematics.tool_pose(servos.positions)
        self._hand.head_for(
            self._tool_pose, closing=self.gap_velocity < -self.config.tool.speed / 2
        )
        self._client.stepSimulation()

        gap = self._hand.gap
        self.gap, self.gap_velocity = gap, (gap - self.gap) / STEP
        touching = self._hand.feel(self._fixtures)
        if servos.moving and self._hand.blocked:
            servos.positions, servos.halted = measured.positions, True
            self._tool_pose = self.kinematics.tool_pose(servos.positions)
        forbidden = {
            (link, self._names[body])
            for link, body in touching
            if link not in FINGERS or body in self._fixtures
        }
        self._hand_contacts = self._note(forbidden, self._hand_contacts)
        if servos.moving or self.controller.busy or abs(self.gap_velocity) > STILL_GAP_SPEED:
            self._wake()
        if (self._steps - self._first_step) % WATCH_STEPS == 0:
            self._watch()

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
        self._link_contacts = self._note(touching, self._link_contacts)
        for watcher in self.watchers:
            watcher()

    def _note(
        self, contacts: set[tuple[str, str]], before: set[tuple[str, str]]
    ) -> set[tuple[str, str]]:
        self.collisions += [Collision(self._stamp, *pair) for pair in sorted(contacts - before)]
        return contacts
