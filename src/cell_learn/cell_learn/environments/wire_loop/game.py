"""The wire-loop game as a Gymnasium environment, synchronous or asynchronous (Bitter, 5.2).

One step is one segment of motion. Stepped asynchronously, it returns what the tool sees shortly
before the segment's end, and the next action takes effect a latency later. No later action can
change a segment, so its reward is settled over its whole length and returned by its own step.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cell_core.arrays import Floats
from cell_core.documents import validate
from cell_geometry.action_spaces import ActionSpace, Cartesian, Polar, Straight, relative
from cell_learn.environments.wire_loop.camera import ToolCamera
from cell_learn.environments.wire_loop.contact import first_contact
from cell_learn.environments.wire_loop.rules import Referee
from cell_learn.environments.wire_loop.settings import WireLoopSettings
from cell_learn.environments.wire_loop.timeline import Timeline, ToolLimits
from cell_learn.environments.wire_loop.wire import LEAD, LENGTH, Wire, random_wire
from cell_learn.experience import Arrays

CENTRE_LINE_STEP = 0.005
"""The widest spacing of a curve's waypoints, at which corners are taken fastest."""


class WireLoop(gymnasium.Env[Arrays, Floats]):
    """`wire`, `timeline` and `segment_end` hold the truth, of which a policy sees nothing."""

    def __init__(self, **options: Any) -> None:
        self.settings = settings = validate(options, WireLoopSettings, "The wire loop's options")
        curves = Cartesian if settings.actions == "cartesian" else Polar
        self._straight = settings.actions == "straight"
        self.actions: ActionSpace = Straight() if self._straight else curves(settings.degree)
        self._limits = ToolLimits(
            settings.speed, settings.acceleration, settings.turn_speed, settings.turn_acceleration
        )
        self.action_space = spaces.Box(-1, 1, (self.actions.size,))
        image = spaces.Box(0, 255, (settings.pixels, settings.pixels, 3), np.uint8)
        seen: spaces.Space[Any] = spaces.Dict(image=image, motion=spaces.Box(-np.inf, np.inf, (5,)))
        self.observation_space = seen
        self._spread = 1.0
        self._referee: Referee | None = None

    def set_spread(self, spread: float) -> None:
        """For a curriculum: scales the variation in appearance, from the next episode on."""
        self._spread = spread

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        settings = self.settings
        # Separate streams, so that a seed gives the same wire and look whatever else is set.
        shape, look, self._delays = map(
            np.random.default_rng, self.np_random.integers(2**63, size=3)
        )
        fixed = settings.wire
        self.wire = random_wire(shape if fixed is None else np.random.default_rng(fixed))
        self._camera = ToolCamera(
            self.wire, settings.pixels, settings.appearance, self._spread, look
        )
        self._worst_latency = self._delays.uniform(*settings.latency)
        self.segment_end: Floats = np.zeros(3)
        self.timeline = Timeline(self.segment_end, self._limits, blends=not self._straight)
        self._referee = Referee(settings.beta, settings.patience)
        return self._observe(), {}

    def step(self, action: Floats) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        if not (referee := self._referee) or referee.ending:
            raise gymnasium.error.ResetNeeded("No game is under way. Call reset first.")
        timeline = self.timeline
        poses = self.actions.waypoints(action, self.segment_end)
        forward = min(max(relative(poses[-1], poses[0])[0] / Straight.reach, 0.0), 1.0)
        latency = self._delays.uniform(self.settings.latency[0], self._worst_latency)
        timeline.run_until(timeline.time + latency)
        distances = timeline.extend(poses)
        self.segment_end = poses[-1]

        contact = first_contact(self.wire, poses)
        _, places = self.wire.nearest(poses[:, 0] + 1j * poses[:, 1])
        reward = referee.judge(places[-1], forward, touched=contact is not None)
        row: float = len(poses) - 1 if contact is None else contact
        if referee.ending == "goal":
            beyond = int(np.argmax(places >= LENGTH))
            row = beyond - (places[beyond] - LENGTH) / (places[beyond] - places[beyond - 1])
        rows = np.arange(len(poses))
        arrival = timeline.time_at(float(np.interp(row, rows, distances)))

        info: dict[str, Any] = {
            "is_success": referee.ending == "goal",
            "ending": referee.ending,
            "progress": float(np.interp(row, rows, places)),
            "latency": latency,
        }
        if referee.ending:
            info |= self._finish(arrival, won=referee.ending == "goal")
        elif self.settings.asynchronous:
            timeline.run_until(self._picture_time(distances[0], distances[-1]))
        else:
            timeline.run_until(arrival)
        return self._observe(), float(reward), bool(referee.ending), False, info

    def _finish(self, time: float, *, won: bool) -> dict[str, float]:
        """Run to the moment at which the game ends, and give its figures."""
        # The last braking is for want of another action, and is no stop on the way.
        self.timeline.run_until(min(time, self.timeline.braking_begins()))
        figures = {"least_speed": self.timeline.least_speed}
        self.timeline.run_until(time)
        if won:
            figures["traversal_time"] = time
            figures["speed_ratio"] = centre_line_time(self.wire, self._limits) / time
        return figures

    def _picture_time(self, begin: float, end: float) -> float:
        """As late as lets the slowest decision arrive before the braking, within this segment."""
        timeline = self.timeline
        due = max(timeline.braking_begins(), timeline.time_at(end - self.settings.braking_distance))
        return max(due - self._worst_latency, timeline.time_at(begin))

    def _observe(self) -> Arrays:
        pose = self.timeline.pose
        motion = [*relative(self.segment_end, pose), *self.timeline.speeds]
        return {"image": self._camera.picture(pose), "motion": np.array(motion, np.float32)}


def centre_line_time(wire: Wire, limits: ToolLimits) -> float:
    """From rest at the start to the goal, for a centred loop that knows the whole wire."""
    poses = wire.poses(np.arange(0, LENGTH + LEAD, CENTRE_LINE_STEP))
    timeline = Timeline(poses[0], limits)
    return timeline.time_at(timeline.extend(poses)[round(LENGTH / CENTRE_LINE_STEP)])
