"""Reaching for a block and carrying it by its part's policy, on the pose that was perceived."""

import math
from dataclasses import replace

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.moves import TABLE, Block, Move
from cell_core.policies import Policy
from cell_core.poses import invert, planar, transform, yaw_of
from cell_core.protocols import StreamingArm
from cell_core.streams import PickRun, Stream
from cell_geometry.block_state import OBSERVATIONS
from cell_geometry.kinematics import Kinematics
from cell_geometry.tool_shape import CORNERS
from cell_policy.block_play import BlockPlay
from cell_policy.feeding import feed

SPEED, TURN_SPEED = 0.2, 0.3
"""m/s and rad/s."""
HEADROOM = 0.06
"""Over the tallest object, m. The policy comes only within a block's height of its goal."""
BEARINGS = np.array([0, 4, 2, 6, 1, 3, 5, 7]) * math.tau / 8
"""Of the starts that are tried in turn."""


def load_policies(config: CellConfig) -> dict[str, Policy]:
    """By part."""
    parts = config.parts.items()
    return {name: Policy(part.policy, OBSERVATIONS) for name, part in parts if part.policy}


class BlockPicker:
    def __init__(self, config: CellConfig, arm: StreamingArm) -> None:
        self._config, self._arm, self._kinematics = config, arm, Kinematics(config)
        self._policies = load_policies(config)

    def pick(self, run: PickRun) -> None:
        if run.part not in self._policies:
            known = ", ".join(self._policies) or "none"
            reason = f"'{run.part}' has no policy. The parts with one are: {known}."
            raise Failure(Code.UNKNOWN_PART, reason)
        scene = _BlockScene(run, self._policies[run.part], self._config)
        if run.carry:
            grip = self._kinematics.tool_pose(self._arm.joints())
            way = scene.carry(grip)
            self._stream(scene, way, Stream(SPEED, TURN_SPEED, run.seen, run.held, (TABLE,)))
            return
        way = self._free_reach(scene)
        self._arm.grip(self._config.tool.stroke)
        self._arm.move(Move(scene.poses(way)[0], seen=scene.seen))
        self._stream(scene, way, Stream(SPEED, TURN_SPEED, scene.seen))

    def _free_reach(self, scene: "_BlockScene") -> Floats:
        """The policy sees no neighbours, so it starts from a side where none is in its way."""
        run, stroke, cause = scene.run, self._config.tool.stroke, "It never closes on the part."
        width = min(float(scene.play.size[1]), stroke)
        for bearing in BEARINGS:
            if (way := scene.play.reach(scene.play.start(bearing), scene.lift)) is None:
                continue
            poses = scene.poses(way)
            held = replace(run.held, pose=invert(poses[-1]) @ scene.block.pose)
            try:
                carried = scene.poses(scene.carry(poses[-1]))
                lifted = carried[carried[:, 2, 3] > poses[-1, 2, 3] + 0.01]
                self._arm.check([Move(pose, gap=stroke, seen=scene.seen) for pose in poses])
                self._arm.check(
                    [Move(pose, gap=width, seen=run.seen, held=held) for pose in lifted]
                )
            except Failure as failure:
                if failure.code not in (Code.BLOCKED, Code.UNREACHABLE):
                    raise
                cause = failure.message
            else:
                return way
        raise Failure(Code.BLOCKED, f"The policy of '{run.part}' has no free way. {cause}")

    def _stream(self, scene: "_BlockScene", way: Floats, stream: Stream) -> None:
        if len(way) > 1:
            self._arm.stream(stream, feed(scene.poses(way[1:]), way, SPEED))


class _BlockScene:
    """One run, between the world and the block's frame."""

    def __init__(self, run: PickRun, policy: Policy, config: CellConfig) -> None:
        self.run, self.block = run, replace(run.held, pose=run.grasp @ run.held.pose)
        self.seen = (*run.seen, self.block)
        usable = np.isfinite(np.stack([run.grasp, run.seated, run.held.pose])).all()
        if not (usable and run.held.size.min() > 0 and run.grasp[2, 2] < -0.999):
            raise Failure(Code.BAD_REQUEST, "Give a grasp from straight above, a seat and a box.")
        # The fingers close along the tool's x.
        turn = planar(0, 0, 0, yaw_of(run.grasp) - math.pi / 2)
        corners = transform(invert(turn) @ self.block.pose, CORNERS * run.held.size)
        low, high = corners.min(axis=0), corners.max(axis=0)
        x, y, _ = (low + high) / 2
        self._frame = turn @ planar(x, y, low[2], 0)
        self.play = BlockPlay(policy, config.tool, high - low)
        tallest = max(_top(each) for each in self.seen)
        self.lift = tallest + HEADROOM - low[2]

    def poses(self, way: Floats) -> Floats:
        poses = np.tile(self.run.grasp, (len(way), 1, 1))
        poses[:, :3, 3] = transform(self._frame, way)
        return poses

    def carry(self, grip: Floats) -> Floats:
        tips, seat = transform(invert(self._frame), np.array([grip, self.run.seated])[:, :3, 3])
        if (way := self.play.carry(tips, self.lift, seat)) is None:
            raise Failure(Code.BLOCKED, "It does not bring the part to its target.")
        return way


def _top(block: Block) -> float:
    return float(transform(block.pose, CORNERS * block.size)[:, 2].max())
