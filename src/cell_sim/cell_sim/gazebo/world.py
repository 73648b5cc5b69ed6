"""The simulated cell in Gazebo."""

import math
import shutil
from collections import deque
from collections.abc import Mapping

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.moves import JointSample
from cell_core.parts import Part
from cell_core.poses import from_quaternion
from cell_geometry.fixtures import fixtures
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import FINGER_JOINTS
from cell_sim.arm import Servos
from cell_sim.bodies import GRAVITY, LOST_HEIGHT, STILL_SHIFT, STILL_TURN, mass_properties
from cell_sim.gazebo.camera import GazeboCamera
from cell_sim.gazebo.contacts import HAND, force_on_hand, to_touch
from cell_sim.gazebo.fingers import Fingers
from cell_sim.gazebo.objects import loose_objects
from cell_sim.gazebo.process import Gazebo
from cell_sim.gazebo.protocol import Contact, Locate, Reading, Start, Step
from cell_sim.gazebo.robot import Robot
from cell_sim.gazebo.scenery import FIXTURES, make_world, write_world
from cell_sim.hand import PROTECTIVE_STOP_FORCE
from cell_sim.plant import Plant
from cell_sim.trajectory_controller import Goal
from cell_sim.world import WATCH_STEPS

STILL_JOINT_SHIFT = 2e-5
MAX_FORCE_PER_WEIGHT = 30.0
"""A light part is squeezed less than commanded. Nothing in DART gives, so a held part that so much
as brushes the table passes on all of the grip's friction. With half of this, parts slide down."""


class GazeboWorld(Plant):
    """Each scene gets a new server."""

    def __init__(self, config: CellConfig, parts: Mapping[str, Part]) -> None:
        if config.simulation.board:
            raise UserError("Gazebo has no calibration board. Calibrate with sim pybullet.")
        if config.tool.linkage:
            raise UserError(
                f"Gazebo has no model of the {config.tool.driver}'s linkage. Use sim pybullet."
            )
        self._gazebo = Gazebo()
        self._robot = Robot(config, Kinematics(config))
        self._camera = GazeboCamera(config, self._gazebo)
        self._fixtures = [block.name for block in fixtures(config)]
        super().__init__(config, parts)

    def make_camera(self) -> GazeboCamera:
        return self._camera

    def close(self) -> None:
        self._gazebo.close()

    def joint_sample(self) -> JointSample:
        return JointSample(self._stamp, self._positions[:-2], self._velocities[:-2])

    def follow(self, goal: Goal) -> None:
        super().follow(goal)
        self._servos.halted = False

    def _lay_out(self, joints: Floats) -> None:
        self._gazebo.stop()
        self._started = False
        self._objects = loose_objects(self.config, self.parts, self.scene)
        self._anchors = [item.pose for item in self._objects.values()]
        self._positions = self._still_at = np.append(joints, [self.gap / 2] * 2)
        # Contacts are found before a step moves anything, and reported after the next one.
        self._postures = deque([self._positions], maxlen=3)
        self._velocities = np.zeros(len(self._positions))
        self._servos = Servos(
            joints, self.config.simulation.servo_lag, self.kinematics.limits.top_speed
        )
        self._fingers = Fingers(self.config.tool)
        self._contacts: set[tuple[str, str]] = set()
        self._force: Floats = np.zeros(3)
        # A new plant's empty table is usually replaced at once.
        if self._objects:
            self._start()

    def _start(self) -> None:
        if self._started:
            return
        config, gazebo = self.config, self._gazebo
        gazebo.launch()
        folder = gazebo.folder / "scene"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        world = make_world(config, self.scene, self._objects, folder)
        wrist = self._robot.add_to(world, folder)
        still = world.findall(f"model[@name='{FIXTURES}']/link")[0]
        self._camera.add_to(
            wrist if config.camera.mount == "wrist" else still,
            self.kinematics.camera_pose(np.zeros(len(config.arm.joints))),
        )
        path = folder / "cell.sdf"
        write_world(world, path)
        joints = zip((*config.arm.joints, *FINGER_JOINTS), self._positions.tolist(), strict=True)
        gazebo.ask(Start(str(path), dict(joints), list(self._objects)))
        self._started = True

    def _object_poses(self) -> tuple[Floats | None, ...]:
        self._start()
        rows = self._gazebo.ask(Locate())
        return tuple(
            from_quaternion(row[:3], row[3:]) if row[2] > LOST_HEIGHT else None for row in rows
        )

    def _drive_fingers(self, gap: float, force: float) -> None:
        tool = self.kinematics.tool_pose(self._positions[:-2])[:3, 3]
        distances = [math.dist(pose[:3, 3], tool) for pose in self._anchors]
        if distances:
            nearest = list(self._objects.values())[np.argmin(distances)]
            mass = mass_properties(nearest.mesh, self.config.simulation.density)[0]
            force = min(force, MAX_FORCE_PER_WEIGHT * mass * GRAVITY)
        self._fingers.drive(gap, force)

    def _simulate(self, reference: Floats) -> float:
        self._start()
        servos = self._servos
        servos.positions = self._positions[:-2]
        servos.step(reference)
        speeds, forces = self._fingers.command(self._positions[-2:], self._velocities[-2:])
        efforts = dict(zip(FINGER_JOINTS, forces.tolist(), strict=True))
        sunk = self._fingers.sunk(self._positions[-2:])
        step = Step(np.append(servos.velocities, speeds).tolist(), efforts, sunk)
        reading: Reading = self._gazebo.ask(step)
        self._positions = np.array(reading.positions)
        self._postures.append(self._positions)
        self._velocities = np.array(reading.velocities)
        # Contacts make the joints' velocities chatter, so go by how far they get.
        if np.abs(self._positions - self._still_at).max() > STILL_JOINT_SHIFT:
            self._still_at = self._positions
            self._wake()
        self._feel(reading.contacts)
        if self._steps % WATCH_STEPS == 0:
            self._watch()
        return float(self._positions[-2:].sum())

    def _feel(self, contacts: list[Contact]) -> None:
        names = {model: item.name for model, item in self._objects.items()}
        touches = [to_touch(contact, self._fixtures, names) for contact in contacts]
        forbidden = {(touch.link, touch.other) for touch in touches if touch.forbidden}
        hit = any(link not in HAND for link, _ in forbidden - self._contacts)
        self._contacts = self._note(forbidden, self._contacts)
        self._force = np.zeros(3)
        if touches:
            then = self._postures[0]
            pose = self.kinematics.tool_pose(then[:-2])
            self._force = force_on_hand(touches, self.config.tool, pose, then[-2:].sum())
            hit = hit or self._is_pressed(pose)
        if hit:
            self._servos.halted = True
            self.cabinet.collide()

    def _is_pressed(self, pose: Floats) -> bool:
        """Backing away from an obstacle is allowed, however hard it still pushes."""
        if np.linalg.norm(self._force) < PROTECTIVE_STOP_FORCE:
            return False
        wanted = self.kinematics.tool_pose(self.controller.reference)
        return bool((wanted - pose)[:3, 3] @ self._force < 0)

    def _contact_force(self) -> Floats:
        return self._force

    def _watch(self) -> None:
        for index, pose in enumerate(self._object_poses()):
            if pose is None:
                continue
            change = np.abs(pose - self._anchors[index])
            if change[:3, 3].max() > STILL_SHIFT or change[:3, :3].max() > STILL_TURN:
                self._anchors[index] = pose
                self._wake()
        for watcher in self.watchers:
            watcher()
