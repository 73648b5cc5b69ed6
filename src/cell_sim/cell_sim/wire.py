"""A random wire for the cell's rig: from its start to its goal, and within the arm's reach."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Failure, UserError
from cell_core.parts import Mesh
from cell_core.poses import planar, transform
from cell_geometry.kinematics import Kinematics
from cell_geometry.rig import GOAL_RADIUS, Rig
from cell_geometry.wires import BEND_RADIUS, LEAD, LENGTH, THICKNESS, Wire, has_room, random_draft
from cell_sim.surfaces import Colour, Surface, draw_colour

COLOURS = (
    (0.8, 0.45, 0.25),
    (0.8, 0.68, 0.3),
    (0.8, 0.81, 0.82),
    (0.8, 0.15, 0.12),
    (0.15, 0.35, 0.8),
    (0.2, 0.6, 0.3),
)
"""Copper, brass, steel and three insulations."""
MIN_CONTRAST = 0.35
"""The distance in RGB from the table's colour."""
STRAY = 0.015
"""The most that a loop's centre can lie off the wire."""
LEAD_IN = np.linspace(-2.6, 2.6, 600)
"""The angles that are tried for a first bend, which turns the wire towards the goal."""
MAX_RUN, STRAIGHT = 0.08, 1e-3
"""The length and the curvature of the run before that bend."""
AIM = 0.003
"""By which it may miss."""
WRIST_ROOM = 0.8
"""That the last joint keeps from its limits along the centre line, rad."""
SIDES = 12
DRAWS = 40_000


@dataclass(frozen=True, eq=False)
class LaidWire:
    wire: Wire
    world_from_wire: Floats
    table_height: float
    colour: Colour

    @cached_property
    def rings(self) -> Floats:
        """Its surface, as circles (n, SIDES, 3) in the world. Both ends stand on the table."""
        points, headings = self.wire.at(np.arange(-LEAD, self.wire.length + LEAD, 0.005))
        around = np.linspace(0, math.tau, SIDES, endpoint=False)
        level = points[:, None] + 0.5j * THICKNESS * np.outer(np.exp(1j * headings), np.cos(around))
        up = np.broadcast_to(THICKNESS / 2 * np.sin(around), level.shape)
        rings = transform(self.world_from_wire, np.stack([level.real, level.imag, up], -1))
        feet = rings[[0, -1]].copy()
        for foot, onward in zip(feet, (rings[0] - rings[1], rings[-1] - rings[-2]), strict=True):
            foot += onward / np.linalg.norm(onward, axis=1, keepdims=True) * up[0, :, None]
        mitres = feet.copy()
        feet[..., 2] = self.table_height
        return np.concatenate([feet[:1], mitres[:1], rings[1:-1], mitres[1:], feet[1:]])

    @property
    def mesh(self) -> Mesh:
        here = np.arange((len(self.rings) - 1) * SIDES)
        beside = here - here % SIDES + (here + 1) % SIDES
        faces = [[here, beside, beside + SIDES], [here, beside + SIDES, here + SIDES]]
        return Mesh(self.rings.reshape(-1, 3), np.concatenate(faces, axis=1).T)


def lay_wire(config: CellConfig, table: Surface, random: np.random.Generator) -> LaidWire:
    kinematics = Kinematics(config)
    rig = Rig(config, kinematics)
    try:
        start = rig.start_posture()
    except Failure as failure:
        raise UserError(failure.message) from failure
    settings, (x, y, heading) = rig.settings, rig.start
    while math.dist(colour := draw_colour(random, COLOURS), table.colour) < MIN_CONTRAST:
        pass
    goal = (complex(*settings.goal) - complex(x, y)) * np.exp(-1j * heading)
    for _ in range(DRAWS):
        if not (wire := _aimed(goal, random)):
            continue
        points, headings = wire.at(np.arange(-LEAD, wire.length + LEAD, 0.01))
        points = complex(x, y) + points * np.exp(1j * heading)
        poses = np.stack([points.real, points.imag, headings + heading], -1)
        low, high = np.transpose([settings.region.x, settings.region.y])
        if np.minimum(poses[:, :2] - low, high - poses[:, :2]).min() < STRAY:
            continue
        postures = kinematics.follow(rig.tool_poses(poses[round(LEAD / 0.01) :]), start)
        wrist = np.array(postures or [start + np.inf])[:, -1]
        if min(wrist.min() - kinematics.lower[-1], kinematics.upper[-1] - wrist.max()) > WRIST_ROOM:
            return LaidWire(
                wire, planar(x, y, settings.height, heading), config.table.height, colour
            )
    raise UserError(
        f"No wire of {LENGTH:g} m was found that leads from wire_loop.start to goal, within region "
        "and the arm's reach. Enlarge region, or put the goal 0.3 to 0.6 m from the start."
    )


def _aimed(goal: complex, random: np.random.Generator) -> Wire | None:
    """One whose end lies just short of the goal, if this draw gives such a wire."""
    arcs, neck = random_draft(random)
    (end,), _ = Wire(arcs).at(np.array([LENGTH + GOAL_RADIUS + 2 * AIM]))
    radius, turned = BEND_RADIUS[1], np.exp(1j * LEAD_IN)
    short = goal - 1j * radius * np.sign(LEAD_IN) * (1 - turned) - end * turned
    (fitting,) = np.nonzero((np.abs(short.imag) < AIM) & (short.real > 0) & (short.real < MAX_RUN))
    if not len(fitting):
        return None
    run, angle = short.real[fitting[0]], LEAD_IN[fitting[0]]
    lead_in = [(run, STRAIGHT), (radius * abs(angle), np.sign(angle) / radius)]
    wire, length = Wire([*lead_in, *arcs]), sum(length for length, _ in lead_in)
    return wire if has_room(wire, neck[0] + length, neck[1] + length) else None
