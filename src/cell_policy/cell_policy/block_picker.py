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
from cell_geometry.tool_shape import CORNERS
from cell_policy.block_play import HEADROOM, BlockPlay
from cell_policy.feeding import feed

SPEED, TURN_SPEED = 0.2, 0.3
"""m/s and rad/s."""
OPENINGS = (1.0, 0.6, 0.35)
"""Tried in turn: shares of the room that the stroke leaves beside the part."""


def load_policies(config: CellConfig) -> dict[str, Policy]:
    """By part."""
    parts = config.parts.items()
    return {name: Policy(part.policy, OBSERVATIONS) for name, part in parts if part.policy}


class BlockPicker:
    def __init__(self, config: CellConfig, arm: StreamingArm) -> None:
        self._config, self._arm = config, arm
        self._policies = load_policies(config)

    def pick(self, run: PickRun) -> None:
        if run.part not in self._policies:
            known = ", ".join(self._policies) or "none"
            reason = f"'{run.part}' has no policy. The parts with one are: {known}."
            raise Failure(Code.UNKNOWN_PART, reason)
        scene = _BlockScene(run, self._policies[run.part], self._config)
        if run.carry:
            way = scene.carry()
            # Boxes are coarser than the outlines by which this grasp was found to be free.
            near = (TABLE, *(each.name for each in run.seen))
            rise = float(way[0, 2] - scene.grasp[2])
            self._arm.move(
                Move(scene.poses(way)[0], rise, seen=run.seen, held=run.held, contacts=near)
            )
            self._stream(scene, way, Stream(SPEED, TURN_SPEED, run.seen, run.held))
            return
        gap, way = self._free_reach(scene)
        self._arm.grip(gap)
        self._arm.move(Move(scene.poses(way)[0], seen=scene.seen))
        # Fingers that close off the planned grasp drag the part, and turn it by a few degrees.
        self._stream(scene, np.vstack([way, scene.grasp]), Stream(SPEED, TURN_SPEED, scene.seen))

    def _free_reach(self, scene: "_BlockScene") -> tuple[float, Floats]:
        """The policy sees no neighbours, so this finds an opening and a start that avoid them."""
        run, tool, play = scene.run, self._config.tool, scene.play
        width, cause = min(float(play.size[1]), tool.stroke), "It never closes on the part."
        carried = scene.poses(scene.carry())
        carrying = [Move(pose, gap=width, seen=run.seen, held=run.held) for pose in carried]
        refusal = self._refusal(carrying)
        for share in () if refusal else OPENINGS[: 1 if tool.opens_fully else None]:
            gap = width + share * (tool.stroke - width)
            for start in play.starts():
                if (way := replace(play, gap=gap).reach(start, scene.lift)) is None:
                    continue
                reaching = [Move(pose, gap=gap, seen=scene.seen) for pose in scene.poses(way)]
                if not (cause := self._refusal(reaching)):
                    return gap, way
        raise Failure(
            Code.BLOCKED, f"The policy of '{run.part}' has no free way. {refusal or cause}"
        )

    def _refusal(self, moves: list[Move]) -> str:
        try:
            self._arm.check(moves)
        except Failure as failure:
            if failure.code not in (Code.BLOCKED, Code.UNREACHABLE):
                raise
            return failure.message
        return ""

    def _stream(self, scene: "_BlockScene", way: Floats, stream: Stream) -> None:
        if len(way) > 1:
            self._arm.stream(stream, feed(scene.poses(way[1:]), way, SPEED))


class _BlockScene:
    """One run, between the world and the block's frame."""

    def __init__(self, run: PickRun, policy: Policy, config: CellConfig) -> None:
        self.run, self.block = run, replace(run.held, pose=run.grasp @ run.held.pose)
        self.seen = (*run.seen, self.block)
        values = (run.grasp, run.seated, run.held.pose, run.held.size)
        usable = all(np.isfinite(each).all() for each in values)
        if not (usable and run.held.size.min() > 0 and run.grasp[2, 2] < -0.999):
            raise Failure(Code.BAD_REQUEST, "Give a grasp from straight above, a seat and a box.")
        # The fingers close along the tool's x.
        turn = planar(0, 0, 0, yaw_of(run.grasp) - math.pi / 2)
        corners = transform(invert(turn) @ self.block.pose, CORNERS * run.held.size)
        low, high = corners.min(axis=0), corners.max(axis=0)
        x, y, _ = (low + high) / 2
        self._frame = turn @ planar(x, y, low[2], 0)
        self.play = BlockPlay(policy, config.tool, high - low, config.tool.stroke)
        self.grasp, self._seat = transform(
            invert(self._frame), np.array([run.grasp, run.seated])[:, :3, 3]
        )
        tallest = max(_top(each) for each in self.seen)
        self.lift = tallest + HEADROOM - low[2]

    def poses(self, way: Floats) -> Floats:
        poses = np.tile(self.run.grasp, (len(way), 1, 1))
        poses[:, :3, 3] = transform(self._frame, way)
        return poses

    def carry(self) -> Floats:
        if (way := self.play.carry(self.grasp, self.lift, self._seat)) is None:
            raise Failure(Code.BLOCKED, "The policy does not bring the part to its target.")
        return way


def _top(block: Block) -> float:
    return float(transform(block.pose, CORNERS * block.size)[:, 2].max())
