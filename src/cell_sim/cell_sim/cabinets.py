"""Each maker's control cabinet and driver: how it stops, what it reports and how it recovers.

A cabinet is the port of its maker's adapter. Its other methods are what a person does to it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.moves import ForceSample, JointSample
from cell_core.protocols import Clock, Robot
from cell_motion.adapters.franka import FrankaArm, FrankaStatus, Mode, reaction
from cell_motion.adapters.ur import RUNNING, WORKING, Safety, UrArm, UrStatus

if TYPE_CHECKING:
    from cell_sim.plant import Plant

IDLE = 5
"""A UR's robot mode with the brakes on."""
FRANKA_HAND_MASS = 0.73


class Cabinet(ABC):
    def __init__(self, plant: "Plant") -> None:
        self._plant, self._controller = plant, plant.controller
        self.guarding = False
        """Whether a collision stops the robot. Only a client that can recover it turns this on."""
        self.payload = plant.config.tool.mass
        self.held: Floats | None = None
        """Where the robot itself holds the arm, deaf to the trajectory controller."""

    @property
    def scaling(self) -> float:
        return 1.0

    def joint_sample(self) -> JointSample:
        """The last that the driver published."""
        return self._plant.joint_sample()

    def force(self) -> ForceSample:
        return self._plant.force_sensor.read(self.joint_sample().stamp, self.payload)

    def collide(self) -> None:
        if self.guarding and self.held is None:
            self.trip()

    def guide(self, joints: Floats) -> None:
        """Move a stopped arm by hand."""
        if self.held is not None:
            self.held = joints
            self._plant.disturb()

    @abstractmethod
    def adapter(self, clock: Clock) -> Robot: ...

    @abstractmethod
    def restore(self) -> None:
        """To working order, for a new scene."""

    @abstractmethod
    def press_stop(self) -> None:
        """The emergency or user stop."""

    @abstractmethod
    def release_stop(self) -> None: ...

    @abstractmethod
    def trip(self) -> None:
        """A protective stop or a reflex."""

    def _hold(self) -> None:
        if self.held is None:
            self.held = self._plant.joint_sample().positions

    def _let_go(self) -> None:
        if not self._controller.active:
            self._controller.activate(self._plant.joint_sample().positions)
        self.held = None
        self._plant.disturb()


class UrCabinet(Cabinet):
    """Any stop only pauses the program. The controller keeps its goal, with its clock at zero."""

    def __init__(self, plant: "Plant") -> None:
        super().__init__(plant)
        self._slider = 1.0
        self.remote_control = True

    @property
    def scaling(self) -> float:
        return self._slider if self.held is None else 0.0

    def adapter(self, clock: Clock) -> Robot:
        return UrArm(self._plant.config.tool, self, clock)

    def restore(self) -> None:
        self._safety, self._mode, self.held = Safety.NORMAL, RUNNING, None

    def slide(self, share: float) -> None:
        self._slider = share
        self._plant.disturb()

    def pause(self) -> None:
        self._hold()

    def press_stop(self) -> None:
        self._hold()
        self._safety, self._mode = Safety.ROBOT_EMERGENCY_STOP, IDLE

    def release_stop(self) -> None:
        self._safety = Safety.NORMAL

    def open_guard(self) -> None:
        self._hold()
        self._safety = Safety.SAFEGUARD_STOP

    def close_guard(self) -> None:
        """A paused program goes on by itself."""
        self._safety = Safety.NORMAL
        if self._controller.active:
            self._let_go()

    def play(self) -> None:
        """On the pendant: unlock, release the brakes, and continue or start the program."""
        self._safety, self._mode = Safety.NORMAL, RUNNING
        self._let_go()

    def status(self) -> UrStatus:
        return UrStatus(int(self._safety), self._mode, self._controller.active, 100 * self.scaling)

    def stop_program(self) -> None:
        self._require_remote_control()
        self._hold()
        self._controller.deactivate()

    def set_mode(self, mode: int, *, stop_program: bool, play_program: bool) -> None:
        self._require_remote_control()
        if stop_program:
            self.stop_program()
        if mode != RUNNING or self._safety not in (*WORKING, Safety.PROTECTIVE_STOP):
            raise Failure(Code.ARM_FAULT, "Transition to target mode failed.")
        self._safety, self._mode = Safety.NORMAL, RUNNING
        if play_program:
            self._let_go()

    def set_payload(self, mass: float, centre: Sequence[float]) -> None:
        self.payload = mass

    def trip(self) -> None:
        self._hold()
        self._safety = Safety.PROTECTIVE_STOP

    def _require_remote_control(self) -> None:
        if not self.remote_control:
            raise Failure(Code.ARM_FAULT, "The robot is in local control.")


class FrankaCabinet(Cabinet):
    """A reflex or a user stop takes the driver's hardware down, and nothing more is published."""

    def __init__(self, plant: "Plant") -> None:
        super().__init__(plant)
        has_hand = plant.config.tool.driver == "franka_hand"
        self.hand_mass = min(FRANKA_HAND_MASS, self.payload) if has_hand else 0.0

    def adapter(self, clock: Clock) -> Robot:
        return FrankaArm(self._plant.config.tool, self, clock)

    def restore(self) -> None:
        self._pressed = self._error = self._hardware_down = False
        self._last: JointSample | None = None
        """Set while the broadcasters are inactive."""
        self.held = None

    def press_stop(self) -> None:
        self._pressed = True
        self.trip()

    def release_stop(self) -> None:
        self._pressed = False

    def joint_sample(self) -> JointSample:
        return self._last or self._plant.joint_sample()

    def force(self) -> ForceSample:
        return reaction(super().force())

    def status(self) -> FrankaStatus:
        mode = Mode.MOVE if self._controller.active or self._last else Mode.IDLE
        return FrankaStatus(self.joint_sample().stamp, int(mode), (), self.hand_mass, self.payload)

    def clear_errors(self) -> None:
        if self._pressed:
            raise Failure(Code.ARM_FAULT, "Its error recovery failed.")
        self._error = False

    def activate_hardware(self) -> None:
        if self._error:
            raise Failure(Code.ARM_FAULT, "The hardware cannot be activated with an error.")
        self._hardware_down = False

    def activate_controllers(self) -> None:
        if self._hardware_down:
            raise Failure(Code.ARM_FAULT, "The controllers have no active hardware.")
        self._last = None
        self._let_go()

    def deactivate_arm_controller(self) -> None:
        self._hold()
        self._controller.deactivate()

    def set_load(self, mass: float, centre: Sequence[float], inertia: Floats) -> None:
        if self._controller.active:
            raise Failure(Code.ARM_FAULT, "A load cannot be set while the arm is controlled.")
        self.payload = self.hand_mass + mass

    def trip(self) -> None:
        self._last = self.joint_sample()
        self._error = self._hardware_down = True
        self.deactivate_arm_controller()


CABINETS: dict[str, type[Cabinet]] = {"ur": UrCabinet, "franka": FrankaCabinet}
