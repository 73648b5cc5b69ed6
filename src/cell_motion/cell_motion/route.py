"""From a move to joint space: the goal's posture and the two straight sections."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.moves import Block, Move
from cell_geometry.kinematics import LIMIT_MARGIN, Kinematics
from cell_motion.scene import CLEARANCE, STEP, Layout, Scene

PLANNING_CLEARANCE = CLEARANCE + STEP / 2
"""A path this clear at the planner's postures is still clear at those that the gate picks."""
STRAIGHTNESS = 5e-5
"""Metres, and radians."""
SAME_POSTURE = 3e-4
"""Radians: a little more than the error with which the arm settles."""
MAX_WRIST_TURN = 1.5 * math.pi
"""Of the last joint from home. Beyond it the wrist goes the long way round, for the cable."""
MIN_PACE = 0.02
MAX_STRAIGHT = 0.5
DETOUR, WRIST_DETOUR = 0.8, 0.4
"""How far a joint, and each of the last two, may stray beyond its start and goal, rad."""


@dataclass(frozen=True, eq=False)
class Line:
    """The joints as polynomials of the distance that the tool has backed off along its axis."""

    coefficients: Floats
    length: float

    def at(self, distance: Floats | float, derivative: int = 0) -> Floats:
        terms = (
            polynomial.polyder(self.coefficients, derivative) if derivative else self.coefficients
        )
        return np.asarray(polynomial.polyval(distance, terms)).T

    @property
    def inner(self) -> Floats:
        """The posture at which a move starts or ends."""
        return self.at(0.0)

    @property
    def outer(self) -> Floats:
        """The posture at which it meets the free section."""
        return self.at(self.length)

    def stations(self) -> Floats:
        return np.linspace(0, self.length, math.ceil(self.length / STEP) + 1)


@dataclass(frozen=True, eq=False)
class Route:
    retreat: Line
    approach: Line

    @property
    def has_free_section(self) -> bool:
        return not same_posture(self.retreat.outer, self.approach.outer)


def same_posture(a: Floats, b: Floats) -> bool:
    return bool(np.abs(a - b).max() <= SAME_POSTURE)


def standing(posture: Floats) -> Line:
    """A straight section of no length."""
    return Line(posture[None], 0.0)


def check_request(move: Move, stroke: float) -> None:
    """Refuse a malformed move. A NaN compares as clear of everything, so none may get further."""
    if (np.ndim(move.goal) != 1 and np.shape(move.goal) != (4, 4)) or not np.isfinite(
        move.goal
    ).all():
        raise Failure(Code.BAD_REQUEST, "The goal must be a pose or finite joint positions.")
    if np.ndim(move.goal) == 2 and not _is_rigid(move.goal):
        raise Failure(Code.BAD_REQUEST, "The goal's orientation is not a rotation.")
    bounds = {"retreat": MAX_STRAIGHT, "approach": MAX_STRAIGHT, "probe": move.approach}
    for name, most in (*bounds.items(), ("gap", stroke)):
        if not 0 <= (value := getattr(move, name)) <= most:
            raise Failure(Code.BAD_REQUEST, f"The {name} is {value:g} m; use 0 to {most:g} m.")
    if not MIN_PACE <= move.pace <= 1:
        raise Failure(Code.BAD_REQUEST, f"The pace is {move.pace:g}; use {MIN_PACE:g} to 1.")
    for block in (*move.seen, move.held):
        if block is not None and not _is_box(block):
            raise Failure(
                Code.BAD_REQUEST, f"The box '{block.name}' needs a rigid pose and three sizes."
            )


def goal_posture(layout: Layout, goal: Floats, start: Floats) -> Floats:
    kinematics = layout.kinematics
    if np.ndim(goal) == 1:
        if len(goal) != len(start):
            raise Failure(
                Code.BAD_REQUEST,
                f"The goal has {len(goal)} joint positions, and this arm has {len(start)} joints.",
            )
        if ((goal < kinematics.lower) | (goal > kinematics.upper)).any():
            raise Failure(Code.UNREACHABLE, "The goal lies outside the arm's joint limits.")
        return np.array(goal, float)
    posture = posture_on_branch(kinematics, goal, start)
    if posture is None:
        raise Failure(
            Code.UNREACHABLE,
            f"The arm cannot reach {_point(goal[:3, 3])} in that orientation from its posture.",
        )
    wound = posture[-1] - layout.config.arm.home[-1]
    unwound = posture[-1] - math.copysign(math.tau, wound)
    can_unwind = kinematics.lower[-1] < unwound < kinematics.upper[-1]
    if abs(wound) > MAX_WRIST_TURN and can_unwind and not same_posture(posture, start):
        posture[-1] = unwound
    return posture


def posture_on_branch(kinematics: Kinematics, pose: Floats, near: Floats) -> Floats | None:
    """The nearest posture for a tool pose that keeps the shoulder, elbow and wrist as they are."""
    branch = kinematics.branch(near)
    for posture in kinematics.solutions(pose, near):
        # At a singularity a term is about zero, and the arm may leave it to either side.
        if (kinematics.branch(posture) * branch > -1e-3).all():
            return posture
    return None


def corridor(kinematics: Kinematics, start: Floats, goal: Floats) -> tuple[Floats, Floats]:
    """Lower and upper bounds for a search, which keep the arm near its way and on its branch."""
    low, high = np.minimum(start, goal), np.maximum(start, goal)
    detours = np.array([DETOUR] * (len(start) - 2) + [WRIST_DETOUR] * 2)
    lower = np.maximum(low - detours, np.minimum(low, kinematics.lower + LIMIT_MARGIN))
    upper = np.minimum(high + detours, np.maximum(high, kinematics.upper - LIMIT_MARGIN))
    for index in kinematics.family.flips:
        lower[index] = max(lower[index], math.floor(low[index] / math.pi) * math.pi)
        upper[index] = min(upper[index], math.ceil(high[index] / math.pi) * math.pi)
    return lower, upper


def find_route(scene: Scene, move: Move, start: Floats, goal: Floats) -> Route:
    """The straight sections, checked for reach, and for room where the free section meets them.

    What they touch on the way is for `Planner.check_straights` to judge.
    """
    route = Route(
        straight_line(scene, start, move.retreat), straight_line(scene, goal, move.approach)
    )
    lines = {"leave": route.retreat, "reach the goal": route.approach}
    for purpose, line in lines.items() if route.has_free_section else ():
        if hit := scene.collision(line.outer[None], PLANNING_CLEARANCE):
            raise Failure(Code.BLOCKED, f"The arm cannot {purpose}: {hit}.")
    return route


def straight_line(scene: Scene, posture: Floats, length: float) -> Line:
    kinematics = scene.kinematics
    pose = kinematics.tool_pose(posture)
    for point in _backed_off(pose, np.array([0, length]))[:, :3, 3]:
        if not scene.layout.in_workspace(point):
            raise Failure(
                Code.UNREACHABLE, f"The tool at {_point(point)} is outside the workspace."
            )
    if length <= STRAIGHTNESS:
        return standing(posture)

    crooked = Failure(
        Code.UNREACHABLE,
        f"The arm cannot move {length * 1000:.0f} mm in a straight line at {_point(pose[:3, 3])}: "
        "it would meet a joint limit, a singularity or the edge of its reach.",
    )
    # Chebyshev nodes keep the polynomial close to the line between them.
    degree = min(3 + int(length / 0.04), 9)
    nodes = length * (1 - np.cos(np.linspace(0, math.pi, degree + 1))) / 2
    postures = kinematics.follow(_backed_off(pose, nodes[1:]), posture)
    if postures is None:
        raise crooked
    line = Line(polynomial.polyfit(nodes, np.array([posture, *postures]), degree), length)
    probes = np.union1d(line.stations(), (nodes[1:] + nodes[:-1]) / 2)
    errors = kinematics.tool_pose(line.at(probes)) - _backed_off(pose, probes)
    if np.abs(errors).max() > STRAIGHTNESS:
        raise crooked
    return line


def _backed_off(pose: Floats, distances: Floats) -> Floats:
    poses = np.repeat(pose[None], len(distances), axis=0)
    poses[:, :3, 3] -= np.outer(distances, pose[:3, 2])
    return poses


def _is_rigid(pose: Floats) -> bool:
    if np.shape(pose) != (4, 4) or not np.isfinite(pose).all():
        return False
    rotation = pose[:3, :3]
    return bool(np.abs(rotation.T @ rotation - np.eye(3)).max() < 1e-6 < np.linalg.det(rotation))


def _is_box(block: Block) -> bool:
    sizes = np.shape(block.size) == (3,) and all(0 <= size < math.inf for size in block.size)
    return sizes and _is_rigid(block.pose)


def _point(point: Floats) -> str:
    return "({:.3f}, {:.3f}, {:.3f})".format(*point)
