"""One game of the wire loop, decided segment by segment while the arm moves."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats
from cell_core.camera import Shot
from cell_core.errors import Code, Failure
from cell_core.streams import Headway, Segment
from cell_geometry.bezier import Spacing
from cell_geometry.games import RecordedGame
from cell_geometry.rig import GOAL_RADIUS, level
from cell_geometry.steering import Trail
from cell_policy.pilot import Pilot

NOTICE = 0.2
"""Seconds before the arm must brake, at which the next segment is decided."""
SPACING = Spacing(length=0.002, turn=0.05)
"""Finer than in training, since the arm slows down at each waypoint where its turning changes."""
ON_PLANE = 0.002

Eye = Callable[[], Shot | None]
"""The newest frame, without waiting for one. It fails if the camera is frozen."""
Show = Callable[[float, Floats], None]
"""Is given the stamp of each frame that is decided on, and the curve's control points (n, 3)."""


class Game:
    """A `Source`. It raises nothing: a failure ends the path, and is kept."""

    def __init__(self, pilot: Pilot, eye: Eye, show: Show) -> None:
        self._pilot, self._eye, self._show = pilot, eye, show
        self._rig, self._settings = pilot.rig, pilot.rig.settings
        self._trail = Trail(pilot.steering, pilot.rig.start, SPACING)
        self._observations: list[dict[str, NDArray[Any]]] = []
        self._actions: list[Floats] = []
        self._paths: list[Floats] = []
        self._is_closed = False
        self.length = 0.0
        self.failure: Failure | None = None
        self.is_blind = False
        """Whether a decision is due, and waits for a frame."""

    def __call__(self, headway: Headway) -> Sequence[Segment]:
        number = len(self._paths)
        if self._is_closed or headway.segments < number or headway.seconds_left > NOTICE:
            return []
        try:
            shot = self._eye()
            self.is_blind = shot is None or not self._is_recent(shot)
            if shot is None or self.is_blind:
                return []
            poses = self._next_poses(shot)
        except Exception as error:
            self.failure = (
                error
                if isinstance(error, Failure)
                else Failure(Code.INTERNAL, f"The policy failed: {error!r}.")
            )
            self._is_closed = True
            return [Segment(number, np.zeros((0, 4, 4)), last=True)]
        return [Segment(number, self._rig.tool_poses(poses[1:]), last=self._is_closed)]

    def record(self, *, touched: bool, at: Floats | None) -> RecordedGame | None:
        """`at` is where the loop stopped, if that is known. None if there is nothing to learn from.

        Only the path says how far the loop got, which is of no worth once it has lost the wire.
        """
        if self.failure and self.failure.code is Code.MISSED and not touched:
            return None
        count, observations = len(self._actions) - 1, self._observations
        if touched and self._paths:
            count += 1
            if at is not None:  # The next segment may have been decided, and is not to blame.
                gaps = [
                    np.linalg.norm(path[:, :2] - at[:2, 3], axis=1).min()
                    for path in self._paths[-3:]
                ]
                count += int(np.argmin(gaps)) + 1 - len(gaps)
            observations = [*observations[:count], observations[count - 1]]
        if count < 1:
            return None
        frames = {name: np.stack([each[name] for each in observations]) for name in observations[0]}
        actions = np.array(self._actions[:count], np.float32)
        return RecordedGame(self._pilot.steering, frames, actions, touched)

    def _is_recent(self, shot: Shot) -> bool:
        """The wire stands still, so a frame ages by how far the path has gone on since."""
        loop = self._pilot.loop_pose(shot)
        is_near = math.dist(loop[:2, 3], self._trail.end[:2]) <= self._pilot.steering.lead
        return is_near and abs(loop[2, 3] - self._settings.height) <= ON_PLANE

    def _next_poses(self, shot: Shot) -> Floats:
        settings, trail = self._settings, self._trail
        if self.length > settings.max_length:
            reason = f"The loop has gone {self.length:.1f} m, over wire_loop.max_length."
            raise Failure(Code.MISSED, f"{reason} Check that the wire leads to the goal.")
        loop = level(self._pilot.loop_pose(shot), trail.end[2])
        observation = self._pilot.observe(shot, trail.motion(loop))
        action = self._pilot.decide(observation)
        controls, poses = trail.controls(action), trail.extend(action)
        arrived = np.linalg.norm(poses[:, :2] - settings.goal, axis=1) <= GOAL_RADIUS
        if arrived.any():
            poses, self._is_closed = poses[: max(int(arrived.argmax()), 1) + 1], True
        if not all(settings.region.contains(x, y) for x, y, _ in poses.tolist()):
            reason = "The policy would lead the loop out of wire_loop.region."
            raise Failure(Code.MISSED, f"{reason} Check the wire, and the light.")
        self._observations.append(observation)
        self._actions.append(action)
        self._paths.append(poses)
        self.length += float(np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1).sum())
        self._show(shot.stamp, np.column_stack([controls, np.full(len(controls), settings.height)]))
        return poses
