"""A simulated cell apart from its physics: one clock, and the drivers' controllers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.moves import JointSample
from cell_core.parts import Part
from cell_core.poses import transform
from cell_geometry.kinematics import Kinematics
from cell_sim.bodies import STEP, STILL_TIME
from cell_sim.cabinets import CABINETS
from cell_sim.camera import Frame
from cell_sim.force_sensor import ForceSensor
from cell_sim.gripper_controller import Grip, GripperController, Verdict
from cell_sim.scenes import Scene, make_scene
from cell_sim.state import Collision, PartTruth, State
from cell_sim.trajectory_controller import Goal, TrajectoryController

STILL_GAP_SPEED = 0.001


class Imager(Protocol):
    intrinsics: Intrinsics

    def shoot(self, state: State, number: int, depth: bool = False) -> Frame: ...

    def close(self) -> None: ...


class Plant(ABC):
    """Starts with an empty table. Its clock never goes back, not even when a scene is loaded."""

    def __init__(self, config: CellConfig, parts: Mapping[str, Part]) -> None:
        self.config, self.parts = config, parts
        self.kinematics = Kinematics(config)
        self.time = 0.0
        self.clock_offset = 0.0
        """By which the computer's clock is ahead of the plant's, since it was stepped. Seconds."""
        arm = config.arm
        self.controller = TrajectoryController(arm.joints, np.array(arm.viewing_joints))
        self.force_sensor = ForceSensor(config, self.kinematics)
        self.cabinet = CABINETS[arm.family.vendor](self)
        self.watchers: list[Callable[[], None]] = []
        """Called at short intervals while anything moves."""
        self.followers: list[Callable[[], None]] = []
        """Called after every step, and after each stretch of rest."""
        self._gripper = GripperController(robotiq=config.tool.linkage is not None)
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
        joints = np.array(self.config.arm.viewing_joints)
        self.scene = scene
        self.time = self.loaded_at = self._stamp
        self.gap, self.gap_velocity = self.config.tool.stroke, 0.0
        self.collisions: list[Collision] = []
        """Since the scene was loaded; one entry each time a contact begins."""
        self.controller.activate(joints)
        self.cabinet.restore()
        self.force_sensor.restart(joints)
        self._gripper.end(Verdict.PREEMPTED)
        self._last_motion = -math.inf
        self._lay_out(joints)

    def advance(self, seconds: float) -> None:
        self.time += max(seconds, 0.0)
        last = math.floor(self.time / STEP + 1e-6)
        while self._steps < last:
            if self.at_rest:
                self._steps = last
                self.controller.update(self._stamp, self.joint_sample(), scaling=0.0)
            else:
                self._step()
            self._gripper.update(self._stamp, self.gap, self.gap_velocity)
            for follower in self.followers:
                follower()

    @property
    def at_rest(self) -> bool:
        """Whether nothing moves, nor will until the next command."""
        return self._stamp - self._last_motion > STILL_TIME

    def stamped(self, time: float) -> float:
        """A time of the plant's, as the drivers stamp it."""
        return time + self.clock_offset

    def follow(self, goal: Goal) -> None:
        """Raises `Rejected` where the real controller would reject the goal."""
        self.controller.accept(goal, self._stamp)
        self._wake()

    def cancel(self) -> None:
        self.controller.cancel(self.joint_sample())

    def disturb(self) -> None:
        """Something other than a command may set things moving."""
        self._wake()

    def grip(self, grip: Grip) -> None:
        """A force of 0 stands for the tool's own, which is also the most that it gives."""
        limit = self.config.tool.force
        self._gripper.accept(grip, self._stamp)
        self._drive_fingers(grip.gap, min(grip.force, limit) if grip.force > 0 else limit)
        self._wake()

    def cancel_grip(self) -> None:
        """Hold the fingers where they are."""
        self._gripper.end(Verdict.CANCELED)
        self._drive_fingers(self.gap, self.config.tool.force)
        self._wake()

    def state(self) -> State:
        joints = self.joint_sample().positions
        return State(self._stamp, self.scene, joints, self.gap, self._object_poses())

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

    def vertices(self, index: int) -> Floats:
        """In the world, of one of the scene's parts and then distractors. Like `truth`."""
        meshes = [self.parts[part.name].mesh for part in self.scene.parts]
        meshes += [other.shape.mesh for other in self.scene.distractors]
        return transform(self._poses()[index], meshes[index].vertices)

    @abstractmethod
    def joint_sample(self) -> JointSample: ...

    @abstractmethod
    def make_camera(self) -> Imager: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _lay_out(self, joints: Floats) -> None:
        """Make the physics show `scene`."""

    @abstractmethod
    def _simulate(self, reference: Floats) -> float:
        """One step, with the arm's servos told to reach these positions. Returns the gap.

        Calls `_wake` if the arm or an object moves.
        """

    @abstractmethod
    def _drive_fingers(self, gap: float, force: float) -> None: ...

    @abstractmethod
    def _object_poses(self) -> tuple[Floats | None, ...]:
        """As `State.poses`."""

    def _contact_force(self) -> Floats:
        """On the gripper from other bodies in the last step, in the world's frame."""
        return np.zeros(3)

    @property
    def _stamp(self) -> float:
        return self._steps * STEP

    def _poses(self) -> list[Floats]:
        return [np.full((4, 4), np.nan) if pose is None else pose for pose in self.state().poses]

    def _wake(self) -> None:
        self._last_motion = self._stamp

    def _step(self) -> None:
        measured = self.joint_sample()
        self._steps += 1
        self.controller.update(self._stamp, measured, self.cabinet.scaling)
        held = self.cabinet.held
        gap = self._simulate(self.controller.reference if held is None else held)
        self.force_sensor.record(self.joint_sample().positions, self._contact_force())
        self.gap, self.gap_velocity = gap, (gap - self.gap) / STEP
        if (self.controller.busy and self.cabinet.scaling) or abs(
            self.gap_velocity
        ) > STILL_GAP_SPEED:
            self._wake()

    def _note(
        self, contacts: set[tuple[str, str]], before: set[tuple[str, str]]
    ) -> set[tuple[str, str]]:
        self.collisions += [Collision(self._stamp, *pair) for pair in sorted(contacts - before)]
        return contacts
