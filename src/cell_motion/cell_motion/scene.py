"""What the robot must not hit during one move, and where its tool may go."""

from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats, Ints, Mask
from cell_core.config import CellConfig, Tray
from cell_core.moves import Block, Move
from cell_geometry.fixtures import fixtures
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import FINGERS
from cell_motion.body import HELD, Body, can_meet
from cell_motion.boxes import CORNERS, extents, separation

STEP = 0.004
"""No point of the robot moves further than this between two checked postures, m."""
CLEARANCE = 0.003
"""Kept from everything, outside the straight sections. Over half a step, so nothing is jumped."""
TOUCH_DEPTH = 0.003
"""How far a permitted contact may reach into a fixture: touching is not ramming."""
WORKSPACE_SLACK = 0.0005
BATCH = 128


@dataclass(frozen=True)
class Collision:
    piece: str
    other: str

    def __str__(self) -> str:
        return f"the {self.piece.replace('_', ' ')} would hit '{self.other}'"


class Layout:
    """What never changes: the robot, the fixtures and the workspace."""

    def __init__(self, config: CellConfig) -> None:
        self.config = config
        self.kinematics = Kinematics(config)
        self.body = Body(config, self.kinematics)
        self.fixtures = fixtures(config)
        self.touch_depths = [
            # A tray's box holds its pockets. The grasp is chosen against its mesh.
            TOUCH_DEPTH + box.size[2] * isinstance(config.targets.get(box.name), Tray)
            for box in self.fixtures
        ]
        """For each fixture."""
        space = config.workspace
        self.workspace = np.array([space.x, space.y, space.z]).T
        """Lower and upper corner."""

    def in_workspace(self, points: Floats) -> Mask:
        low, high = self.workspace
        inside = (points >= low - WORKSPACE_SLACK) & (points <= high + WORKSPACE_SLACK)
        return np.asarray(inside.all(axis=-1))


class Scene:
    """The layout with one move's loose objects, held part, finger gap and permitted contacts."""

    def __init__(self, layout: Layout, move: Move) -> None:
        self.layout = layout
        self.kinematics = layout.kinematics
        self.pieces = layout.body.pieces(move.gap, move.held)
        self.blocks: tuple[Block, ...] = (*layout.fixtures, *move.seen)

        count = len(self.pieces)
        self._names = [box.name for box in self.pieces] + [box.name for box in self.blocks]
        self._carriers = np.array([piece.carrier for piece in self.pieces])
        self._poses = np.array([box.pose for box in self.pieces] + [b.pose for b in self.blocks])
        self._halves = (
            np.array([box.size for box in self.pieces] + [b.size for b in self.blocks]) / 2
        )

        # A pair collides if it is closer than its entry here, on a straight section. A loose
        # object's box says little about its shape, so permitted contact with one has no limit.
        pairs: list[tuple[int, int, float]] = []
        for index, piece in enumerate(self.pieces):
            pairs += [
                (index, n, 0.0) for n, inner in enumerate(self.pieces) if can_meet(inner, piece)
            ]
            may_touch = move.contacts if piece.name in (*FINGERS, HELD) else ()
            for number, block in enumerate(self.blocks if piece.carrier else ()):
                depth = layout.touch_depths[number] if number < len(layout.fixtures) else np.inf
                pairs.append((index, count + number, -depth if block.name in may_touch else 0.0))
        self._first, self._second, self._least_on_straight = map(np.array, zip(*pairs, strict=True))

    def collision(self, postures: Floats, clearance: float) -> Collision | None:
        """The first thing that comes closer than `clearance` in these postures (n, joints)."""
        return self._search(postures, np.where(self._second < len(self.pieces), 0.0, clearance))

    def collision_on_straight(self, postures: Floats) -> Collision | None:
        """The first contact that the move does not permit."""
        return self._search(postures, self._least_on_straight)

    def steps(self, postures: Floats) -> Floats:
        """Fractional indices into a finely sampled path that lie at most `STEP` apart."""
        poses = self._piece_poses(postures)
        corners = CORNERS.T * self._halves[: len(self.pieces), :, None]
        change = np.diff(poses[..., :3, :], axis=0)
        shifts = change[..., :3] @ corners + change[..., 3:]
        furthest = np.sqrt(np.einsum("npic,npic->npc", shifts, shifts).max(axis=(1, 2)))
        travel = np.concatenate([[0.0], np.cumsum(furthest)])
        stations = np.linspace(0, travel[-1], int(travel[-1] / STEP) + 2)
        return np.asarray(np.interp(stations, travel, np.arange(len(postures))))

    def along(self, start: Floats, end: Floats) -> Floats:
        """Postures on the straight joint line, at most `STEP` apart."""
        coarse = np.linspace(start, end, 2 + int(np.abs(end - start).max() / 0.1))
        postures: Floats = start + np.outer(self.steps(coarse) / (len(coarse) - 1), end - start)
        return postures

    def _piece_poses(self, postures: Floats) -> Floats:
        moved = self.kinematics.displacements(postures)[:, self._carriers - 1]
        moved[:, self._carriers == 0] = np.eye(4)
        return np.asarray(moved @ self._poses[: len(self.pieces)])

    def _search(self, postures: Floats, least: Floats) -> Collision | None:
        for begin in range(0, len(postures), BATCH):
            if found := self._search_batch(postures[begin : begin + BATCH], least):
                return found
        return None

    def _search_batch(self, postures: Floats, least: Floats) -> Collision | None:
        poses = np.repeat(self._poses[None], len(postures), axis=0)
        poses[:, : len(self.pieces)] = self._piece_poses(postures)
        reach = extents(poses, self._halves)
        low, high = poses[..., :3, 3] - reach, poses[..., :3, 3] + reach

        # Axis-aligned bounds rule out most pairs: first over the whole batch, then by posture.
        def near(low: Floats, high: Floats, pairs: Ints) -> Mask:
            a, b = self._first[pairs], self._second[pairs]
            apart = np.maximum(low[..., a, :] - high[..., b, :], low[..., b, :] - high[..., a, :])
            return np.asarray((apart < least[pairs, None]).all(axis=-1))

        pairs = np.arange(len(least))
        pairs = pairs[near(low.min(axis=0), high.max(axis=0), pairs)]
        when, which = np.nonzero(near(low, high, pairs))
        a, b = self._first[pairs[which]], self._second[pairs[which]]
        gaps = separation(poses[when, a], self._halves[a], poses[when, b], self._halves[b])
        hits = np.flatnonzero(gaps < least[pairs[which]])
        return Collision(self._names[a[hits[0]]], self._names[b[hits[0]]]) if len(hits) else None
