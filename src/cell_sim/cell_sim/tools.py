"""Each gripper's driver, with its quirks. Each is the port of its adapter."""

from cell_core.config.tool import Wiring
from cell_core.linkage import COUNTS
from cell_motion.adapters.digital import Pins
from cell_sim.gripper_controller import Grip
from cell_sim.plant import STILL_GAP_SPEED, Plant

HAND_PERIOD = 1 / 15
HAND_QUIET = 0.1
"""Seconds for which the Franka Hand's fingers stand still before it answers."""
SLACK = 0.0002
"""By which its fingers part when they stop squeezing."""
SWITCH_RANGE = 0.0005
"""Of the gap, within which a switch at the end of the stroke is on."""


class _Driver:
    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._silent_at: float | None = None

    def unplug(self) -> None:
        self._silent_at = self._stamp

    @property
    def _stamp(self) -> float:
        return self._plant.joint_sample().stamp if self._silent_at is None else self._silent_at


class JointDriver(_Driver):
    """A Robotiq moves and reports in whole counts of its knuckle, and reports no velocity."""

    def position(self) -> tuple[float, float]:
        linkage, gap = self._plant.config.tool.linkage, self._plant.gap
        if linkage is None:
            return self._stamp, gap / 2
        count = linkage.closed_angle / COUNTS
        return self._stamp, round(linkage.angle(gap) / count) * count

    def velocity(self) -> float:
        return 0.0 if self._plant.config.tool.linkage else self._plant.gap_velocity / 2

    def send(self, position: float, effort: float, velocity: float) -> None:
        self.start(position, effort)

    def start(self, position: float, effort: float) -> Grip:
        gap = 2 * position
        if linkage := self._plant.config.tool.linkage:
            counts = int(min(max(position / linkage.closed_angle, 0), 1) * COUNTS + 1e-6)
            gap = linkage.gap(counts * linkage.closed_angle / COUNTS)
        grip = Grip(gap, effort)
        self._plant.grip(grip)
        return grip


class HandTask:
    def __init__(self, width: float, epsilon: float | None) -> None:
        """A move has no epsilon."""
        self.width, self.epsilon = width, epsilon
        self.outcome: bool | None = None
        """Whether it succeeded, once it has ended."""


class HandDriver(_Driver):
    """franka_gripper. A grasp closes all the way, and stops squeezing if the width is wrong."""

    def __init__(self, plant: Plant) -> None:
        super().__init__(plant)
        self.error = ""
        """If set, the hand does nothing, and the driver answers every goal with this."""
        self.task: HandTask | None = None
        self._moved_at = self._stamp
        self._reading = self._stamp, plant.gap / 2
        plant.followers.append(self._update)

    def position(self) -> tuple[float, float]:
        return self._reading

    def grasp(self, width: float, epsilon: float, speed: float, force: float) -> None:
        self._start(HandTask(width, epsilon), Grip(0.0, force))

    def move(self, width: float, speed: float) -> None:
        self._start(HandTask(width, None), Grip(width, 0.0))

    def outcome(self) -> str | None:
        return None if self.task and self.task.outcome is None else self.error

    def _start(self, task: HandTask, grip: Grip) -> None:
        if self.task and self.task.outcome is None:
            self.task.outcome = False
        self.task, self._moved_at = task, self._stamp
        if self.error:
            task.outcome = False
        else:
            self._plant.grip(grip)

    def _update(self) -> None:
        plant, task, now = self._plant, self.task, self._stamp
        if now - self._reading[0] >= HAND_PERIOD:
            self._reading = now, plant.gap / 2
        if abs(plant.gap_velocity) > STILL_GAP_SPEED:
            self._moved_at = now
        elif task and task.outcome is None and now - self._moved_at >= HAND_QUIET:
            task.outcome = abs(plant.gap - task.width) <= (task.epsilon or SWITCH_RANGE)
            if not task.outcome:
                plant.grip(Grip(plant.gap + SLACK, 0.0))


class Valve(_Driver):
    """With two coils it stays as it is unless exactly one is on."""

    def __init__(self, plant: Plant, wiring: Wiring) -> None:
        super().__init__(plant)
        self.has_air = True
        self._wiring = wiring
        self._outputs = frozenset(wiring.outputs) - {wiring.close_output}

    def pins(self) -> Pins:
        plant, wiring = self._plant, self._wiring
        opened = plant.gap > plant.config.tool.stroke - SWITCH_RANGE
        closed = plant.gap < SWITCH_RANGE
        switches = (
            (wiring.opened_input, opened),
            (wiring.closed_input, closed),
            # A reed switch on the cylinder, so also on while the fingers pass.
            (wiring.gripped_input, not (opened or closed)),
        )
        inputs = frozenset(pin for pin, on in switches if on and pin is not None)
        return Pins(self._stamp, self._outputs, inputs)

    def set_output(self, pin: int, high: bool) -> None:
        self._outputs = self._outputs | {pin} if high else self._outputs - {pin}
        close, opens = (
            each in self._outputs for each in (self._wiring.close_output, self._wiring.open_output)
        )
        if self.has_air and (close != opens or len(self._wiring.outputs) == 1):
            closing = not opens if self._wiring.close_output is None else close
            self._plant.grip(Grip(0.0 if closing else self._plant.config.tool.stroke, 0.0))
