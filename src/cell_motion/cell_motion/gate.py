"""The one gate. It sees only the request and the samples to be sent, and trusts no planner."""

import math

import numpy as np

from cell_core.arrays import Floats, Mask
from cell_core.errors import Code, Failure
from cell_core.moves import JointSample, Move, Trajectory
from cell_core.poses import invert
from cell_motion.scene import CLEARANCE, Layout, Scene
from cell_motion.spline import PERIOD, Spline

START_TOLERANCE = 0.002
"""Radians from the measured position."""
AT_REST = 0.02
"""Measured rad/s."""
ON_LINE = 0.0002
"""Metres from a straight section or a goal."""
ALIGNED = 0.001
"""Radians from its orientation."""
LONGEST = 600.0
"""Seconds."""
# A controller refuses an end velocity above 1.19e-7.
STILL = 1e-7
RATES = (("speed", "rad/s"), ("acceleration", "rad/s^2"), ("jerk", "rad/s^3"))


def check(scene: Scene, move: Move, trajectory: Trajectory, measured: JointSample) -> None:
    """Fail as UNSAFE unless the trajectory carries out the move safely from where the arm is."""
    check_limits(scene.layout, trajectory)
    check_start(trajectory, measured)
    _check_path(scene, move, trajectory)


def check_course(scene: Scene, move: Move, trajectory: Trajectory) -> None:
    """The same ahead of time, wherever the arm is now."""
    check_limits(scene.layout, trajectory)
    _check_path(scene, move, trajectory)


def check_stream(scene: Scene, trajectory: Trajectory) -> None:
    """The same for the rest of a streamed trajectory, all of which counts as a straight section."""
    check_limits(scene.layout, trajectory)
    _check_room(scene, _Sampled(scene, trajectory), math.inf, math.inf)


def check_limits(layout: Layout, trajectory: Trajectory, *, jerk: bool = True) -> None:
    """Well formed, ending at rest, and within the joints' limits at and between the samples."""
    times, joints = trajectory.times, layout.config.arm.joints
    states = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
    if (
        times.ndim != 1
        or len(times) < 2
        or any(s.shape != (len(times), len(joints)) for s in states)
    ):
        raise _refusal(f"it needs two or more samples of {len(joints)} joints")
    if not all(np.isfinite(values).all() for values in (times, *states)):
        raise _refusal("it holds a value that is not finite")
    if times[0] != 0 or np.diff(times).min() < 1e-4 or times[-1] > LONGEST:
        raise _refusal(f"its times must rise from zero to at most {LONGEST:g} s")
    if max(np.abs(rates[-1]).max() for rates in states[1:]) > STILL:
        raise _refusal("it does not end at rest")

    spline, limits = Spline(trajectory), layout.kinematics.limits
    positions = spline.throughout(0)
    outside = (positions.min(axis=0) < limits.lower) | (positions.max(axis=0) > limits.upper)
    if outside.any():
        raise _refusal(f"{joints[outside.argmax()]} would pass its position limit")
    for order, (name, unit) in enumerate(RATES if jerk else RATES[:-1], start=1):
        rates = spline.throughout(order)
        allowed = limits.speed_at(positions, rates) if order == 1 else limits.rates[order - 1]
        rates, allowed = np.broadcast_arrays(np.abs(rates), allowed)
        worst = np.unravel_index(np.argmax(rates / allowed), rates.shape)
        if rates[worst] > allowed[worst]:
            raise _refusal(
                f"{joints[worst[1]]} would reach {rates[worst]:.3g} {unit}, "
                f"over the {name} limit of {allowed[worst]:.3g}"
            )


def check_start(trajectory: Trajectory, measured: JointSample) -> None:
    offset = np.abs(trajectory.positions[0] - measured.positions).max()
    if not offset <= START_TOLERANCE:
        raise _refusal(f"it starts {offset:.3g} rad from where the arm is")
    if (
        max(np.abs(trajectory.velocities[0]).max(), np.abs(trajectory.accelerations[0]).max())
        > STILL
    ):
        raise _refusal("it does not start from rest")
    if not is_at_rest(measured):
        raise _refusal("the arm is still moving")


def is_at_rest(measured: JointSample) -> bool:
    return bool(np.abs(measured.velocities).max() <= AT_REST)


class _Sampled:
    """A trajectory's postures and tool poses, at most a period apart."""

    def __init__(self, scene: Scene, trajectory: Trajectory) -> None:
        self.spline, self.duration = Spline(trajectory), trajectory.times[-1]
        count = int(self.duration / PERIOD) + 2
        clock, self.tick = np.linspace(0, self.duration, count, retstep=True)
        self.postures = self.spline.at(clock)
        self.tools = scene.kinematics.tool_pose(self.postures)


def _check_path(scene: Scene, move: Move, trajectory: Trajectory) -> None:
    sampled = _Sampled(scene, trajectory)
    tools, tick = sampled.tools, sampled.tick
    goal = move.goal if np.ndim(move.goal) == 2 else scene.kinematics.tool_pose(move.goal)
    if not _on_line(goal, tools[-1:], 0.0)[0]:
        raise _refusal("it does not end at the goal")
    leaves = _straight_for(tools, move.retreat, "retreat") * tick
    joins = sampled.duration - _straight_for(tools[::-1], move.approach, "approach") * tick
    _check_room(
        scene, sampled, leaves if move.retreat else -math.inf, joins if move.approach else math.inf
    )


def _check_room(scene: Scene, sampled: _Sampled, leaves: float, joins: float) -> None:
    """Contacts are permitted until the time `leaves`, and from `joins` on."""
    times = scene.steps(sampled.postures) * sampled.tick
    postures = sampled.spline.at(times)
    tips = np.concatenate([sampled.tools, scene.kinematics.tool_pose(postures)])[:, :3, 3]
    if not scene.layout.in_workspace(tips).all():
        raise _refusal("the tool would be outside the workspace")
    straight = (times <= leaves) | (times >= joins)
    hit = scene.collision_on_straight(postures[straight]) or scene.collision(
        postures[~straight], CLEARANCE
    )
    if hit:
        raise _refusal(str(hit))


def _straight_for(tools: Floats, length: float, name: str) -> int:
    """The last index up to which the tool keeps to the straight section from its first pose."""
    on_line = np.append(_on_line(tools[0], tools, length), False)
    count = int(on_line.argmin())
    # The section ends between two ticks, so the first tick beyond it counts towards its length.
    backed_off = (tools[0, :3, 3] - tools[: count + 1, :3, 3]) @ tools[0, :3, 2]
    if backed_off.max() < length - ON_LINE:
        raise _refusal(f"its {name} is not straight for {length * 1000:.0f} mm")
    return count - 1


def _on_line(origin: Floats, tools: Floats, length: float) -> Mask:
    """Which poses lie on the line that runs back from `origin` along the tool's axis."""
    local = invert(origin) @ tools
    offsets = local[:, :3, 3].copy()
    offsets[:, 2] -= np.clip(offsets[:, 2], -length, 0)
    aligned = np.abs(local[:, :3, :3] - np.eye(3)).max(axis=(1, 2)) <= ALIGNED
    return np.asarray(aligned & (np.linalg.norm(offsets, axis=1) <= ON_LINE))


def _refusal(reason: str) -> Failure:
    return Failure(Code.UNSAFE, f"The safety gate refused the trajectory: {reason}.")
