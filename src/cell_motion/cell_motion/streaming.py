"""Splicing a policy's segments into one trajectory, which always ends at rest."""

import math
from collections import deque
from itertools import pairwise

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.moves import Move, Trajectory
from cell_core.poses import from_quaternion, quaternion_of
from cell_core.streams import Headway, Segment, Source, Stream
from cell_motion import gate
from cell_motion.pacing import Paced
from cell_motion.route import check_request
from cell_motion.scene import Scene
from cell_motion.spline import PERIOD

SPACING, TURN_SPACING = 0.002, 0.02
"""Between the poses that are solved for, m and rad."""
MAX_POSES = 300
"""In one segment, once they are that close. The arm is not watched while they are solved."""
MAX_JOINT_STEP = 0.15
"""Radians between two of them. More means a singularity, or another branch."""
SPEEDS = {"speed": (0.001, 0.5, "m/s"), "turn_speed": (0.01, math.pi, "rad/s")}


class Course:
    """One run. A segment that is refused ends it, where the segment before does."""

    def __init__(self, scene: Scene, stream: Stream, source: Source, start: Floats) -> None:
        for name, (low, high, unit) in SPEEDS.items():
            if not low <= (value := getattr(stream, name)) <= high:
                reason = f"The {name} is {value:g} {unit}; use {low:g} to {high:g}."
                raise Failure(Code.BAD_REQUEST, reason)
        self._scene, self._stream, self._source = scene, stream, source
        self._waiting: deque[Segment] = deque()
        self._taken, self._closed = 0, False
        self._refusal: Failure | None = None
        self._sent = self._known = Paced.at_rest(scene.kinematics.limits, start)
        """The path that the controller has, and the same with what it has yet to get."""
        self._offer: tuple[Trajectory, Paced] | None = None

    def begin(self) -> Trajectory | None:
        """None until there is a segment. Raises if the first is refused."""
        self._take(Headway())
        if self._refusal:
            raise self._refusal
        if not self._taken:
            return None
        self._sent = self._known = self._known.retimed(0)
        return self._checked(self._sent, 0)

    def revise(self, trajectory: Trajectory, phase: float) -> Trajectory | None:
        """For the executor, which asks again with a later phase if an answer came too late."""
        if self._offer and self._offer[0] is not trajectory:
            self._sent = self._known = self._offer[1]
        self._offer = None
        if self._known is self._sent:
            self._take(Headway(self._taken, max(0.0, self._sent.braking_time - phase)))
        if self._known is self._sent:
            return None
        period = math.ceil(phase / PERIOD)
        paced = self._known.retimed(period)
        try:
            whole = self._checked(paced, period)
        except Failure as refusal:
            self._refusal, self._known = refusal, self._sent
            return None
        self._offer = trajectory, paced
        return whole.part(slice(period, None), phase)

    def check_complete(self) -> None:
        """Once the arm is at rest."""
        if self._refusal:
            raise self._refusal
        if not self._closed or self._known is not self._sent:
            raise Failure(
                Code.TIMEOUT,
                "The policy's next segment came too late, or never, so the arm has stopped.",
            )

    def _take(self, headway: Headway) -> None:
        """One segment at most, so that the arm is watched in between."""
        self._waiting += self._source(headway)
        if self._closed or self._refusal or not self._waiting:
            return
        segment = self._waiting.popleft()
        try:
            if segment.number != self._taken:
                reason = f"Segment {segment.number} came where {self._taken} was due."
                raise Failure(Code.BAD_REQUEST, reason)
            if len(segment.poses):
                self._known = self._known.extended(*self._solve(segment.poses))
            self._taken, self._closed = self._taken + 1, segment.last
        except Failure as refusal:
            self._refusal = refusal

    def _solve(self, poses: Floats) -> tuple[Floats, Floats]:
        """Postures close together, and the least time from each to the next."""
        kinematics, start = self._scene.kinematics, self._known.postures[-1]
        too_long = Failure(
            Code.BAD_REQUEST,
            f"A segment may have {MAX_POSES} poses, counting one at least every "
            f"{SPACING * 1000:g} mm and {TURN_SPACING:g} rad. Send it in parts.",
        )
        if len(poses) > MAX_POSES:
            raise too_long
        dense: list[Floats] = []
        seconds: list[float] = []
        for before, after in pairwise([kinematics.tool_pose(start), *poses]):
            check_request(Move(after), 0)
            shift = after[:3, 3] - before[:3, 3]
            first, second = quaternion_of(before), quaternion_of(after)
            second *= math.copysign(1, first @ second)
            distance, turn = math.hypot(*shift), 2 * math.acos(min(first @ second, 1))
            count = math.ceil(min(max(distance / SPACING, turn / TURN_SPACING, 1), MAX_POSES + 1))
            if len(dense) + count > MAX_POSES:
                raise too_long
            dense += [
                from_quaternion(before[:3, 3] + share * shift, first + share * (second - first))
                for share in np.arange(1, count + 1) / count
            ]
            least = max(distance / self._stream.speed, turn / self._stream.turn_speed)
            seconds += [least / count] * count
        postures = kinematics.follow(np.array(dense), start)
        if postures is None or np.abs(np.diff([start, *postures], axis=0)).max() > MAX_JOINT_STEP:
            raise Failure(
                Code.UNREACHABLE,
                "The arm cannot follow the policy: it would meet a joint limit, a singularity or "
                "the edge of its reach.",
            )
        return np.array(postures), np.array(seconds)

    def _checked(self, paced: Paced, period: int) -> Trajectory:
        whole = paced.trajectory()
        gate.check_stream(self._scene, whole.part(slice(period, None), whole.times[period]))
        return whole
