"""Searching for the grasps that turn a part from one resting pose into another.

The fingers close along the line about which the part turns, and the tool's axis bisects the two
up directions. In the tilted frame the tool points down and closes along x, and the centre of mass
is at the origin. The two tables are then the sides of a trough that the tool must stay within.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import trimesh

from cell_core.arrays import Floats
from cell_core.config import CellConfig, ToolConfig
from cell_core.parts import POINTING_DOWN, Grasp, Part, RestingPose
from cell_core.poses import invert, transform, wrap_yaw
from cell_geometry.cad.grasps import MIN_RELATIVE_QUALITY
from cell_geometry.cad.holding import Holding
from cell_geometry.cad.pieces import Filling
from cell_geometry.cad.squeeze import MARGIN, MIN_DEPTH, UPRIGHT, Approach, Level
from cell_geometry.tool_shape import tool_corners
from cell_geometry.turns import Turn

MAX_TILT = math.radians(50)
MIN_TILT = math.radians(0.5)
ROLLS = 6
MAX_LEVELS = 8
RUNG = 0.004
"""The least distance between levels, m."""
MAX_OFFSETS = 8
PER_AXIS = 3
"""Grasps kept for each line about which the part can turn, and each way round of the tool."""


def find_turns(part: Part, config: CellConfig) -> tuple[Turn, ...]:
    """A few for each pair of poses, best first. Copies under the source's symmetry are left out."""
    poses = part.resting_poses
    if len(poses) < 2:
        return ()
    holding = Holding(part, config)
    filling = Filling(part.pieces, holding.tool)
    no_touch = [holding.no_touch(pose) for pose in poses]
    turns = []
    for source, destination in itertools.combinations(range(len(poses)), 2):
        start = poses[source].rest_from_mesh
        ends = holding.likeness.frames(poses[destination], ROLLS, start[2, :3])
        for end in _within_a_turn(poses[source], ends):
            frames = {source: start, destination: end}
            # With the poses taken in the other order, the tool is the other way round.
            for pair in list(itertools.permutations(frames))[
                : 1 if config.tool.is_symmetric else 2
            ]:
                tilted = _tilted_frame(*(frames[index][2, :3] for index in pair))
                tables = {index: frames[index] @ invert(tilted) for index in pair}
                faces = np.vstack([transform(invert(tables[i]), no_touch[i]) for i in pair])
                grasps = list(_grasps(holding, tilted, list(tables.values()), faces))
                for grasp in _varied(filling.without_buried(grasps, [tilted]), holding.tool):
                    turns += _both_ways(grasp, tables)
    return tuple(sorted(turns, key=lambda turn: -round(turn.quality, 6)))


def _within_a_turn(source: RestingPose, ends: Sequence[Floats]) -> list[Floats]:
    """Those that need no more than the greatest tilt, less copies under the source's symmetry."""
    kept: list[tuple[Floats, float, float]] = []
    for end in ends:
        x, y, z = source.rest_from_mesh[:3, :3] @ end[2, :3]
        tilt, heading = math.atan2(math.hypot(x, y), z) / 2, math.atan2(y, x)
        if MIN_TILT < tilt <= MAX_TILT and all(
            math.hypot(tilt - other_tilt, wrap_yaw(heading - other_heading, source.symmetry))
            > MIN_TILT
            for _, other_tilt, other_heading in kept
        ):
            kept.append((end, tilt, heading))
    return [end for end, _, _ in kept]


def _tilted_frame(first_up: Floats, last_up: Floats) -> Floats:
    """From the mesh's frame."""
    x, z = trimesh.unitize(np.array([np.cross(first_up, last_up), first_up + last_up]))
    frame = np.eye(4)
    frame[:3, :3] = x, np.cross(z, x), z
    return frame


def _grasps(
    holding: Holding, tilted: Floats, tables: Sequence[Floats], no_touch: Floats
) -> Iterator[Grasp]:
    """In the tilted frame, as `no_touch` is. `tables` take that to each resting frame."""
    placed, tool = holding.mesh.copy().apply_transform(tilted), holding.tool
    # Each table's up in (y, z): the first leans to +y, and the second as far to -y.
    ups = np.array([table[2, 1:3] for table in tables])
    sin, cos = ups[0]
    passed = np.vstack([ups, UPRIGHT])
    (_, left, _), (_, right, top) = placed.bounds
    step = max(tool.pad_size[0] / 4, (right - left) / MAX_OFFSETS)
    corners = transform(POINTING_DOWN, tool_corners(tool))[:, 1:]
    if tool.is_symmetric:  # It may then be used either way round, and its bracket with it.
        corners = np.vstack([corners, corners * (-1, 1)])
    # The tips at (y, z) keep the whole tool off a table where up . (y, z) is at least this.
    floors = MARGIN - np.array([table[2, 3] for table in tables]) - (corners @ ups.T).min(axis=0)
    lowest = max(floors.sum() / (2 * cos), top + MARGIN - holding.free_length)
    count = min(MAX_LEVELS, math.ceil((top - MIN_DEPTH - lowest) / RUNG))
    for tip in np.linspace(lowest, top - MIN_DEPTH, max(count, 0), endpoint=False):
        low, high = (floors[0] - tip * cos) / sin, (tip * cos - floors[1]) / sin
        level = Level(placed, float(tip), no_touch)
        approach = Approach(level, 0.0, np.zeros(3), holding.mass, tool, passed)
        for y in np.unique(approach.offsets(step).clip(low, high)):
            yield from (got for _, got in approach.squeezes(y) if isinstance(got, Grasp))


def _varied(grasps: Sequence[Grasp], tool: ToolConfig) -> list[Grasp]:
    """The best, then the best that stand apart from those."""
    ranked = sorted(grasps, key=lambda grasp: -round(grasp.quality, 6))
    kept: list[Grasp] = []
    for grasp in ranked:
        gaps = [math.dist((grasp.x, grasp.y, grasp.z), (k.x, k.y, k.z)) for k in kept]
        if (
            len(kept) < PER_AXIS
            and grasp.quality >= MIN_RELATIVE_QUALITY * ranked[0].quality
            and min(gaps, default=math.inf) > tool.pad_size[0] / 2
        ):
            kept.append(grasp)
    return kept


def _both_ways(grasp: Grasp, tables: Mapping[int, Floats]) -> list[Turn]:
    tools = {index: table @ grasp.rest_from_tool for index, table in tables.items()}
    sizes = grasp.width, grasp.opening, grasp.quality
    return [Turn(a, b, tools[a], tools[b], *sizes) for a, b in itertools.permutations(tables)]
