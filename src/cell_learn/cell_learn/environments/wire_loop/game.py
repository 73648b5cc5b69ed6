"""The wire-loop game as a Gymnasium environment, synchronous or asynchronous (Bitter, 5.2).

One step is one segment of motion. Stepped asynchronously, it returns what the tool sees shortly
before the segment's end, and the next action takes effect a latency later. No later action can
change a segment, so its reward is settled over its whole length and returned by its own step.
"""

import math
from collections.abc import Collection, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cell_core.arrays import Floats
from cell_core.documents import validate
from cell_geometry.action_spaces import relative
from cell_geometry.steering import IMAGE, MOTION, Trail, trailing
from cell_geometry.wires import LEAD, LENGTH, Wire, random_wire
from cell_learn.environments.wire_loop.camera import ToolCamera
from cell_learn.environments.wire_loop.contact import clearances, first_contact, neck_places
from cell_learn.environments.wire_loop.examples import examples
from cell_learn.environments.wire_loop.rules import Referee, Turn
from cell_learn.environments.wire_loop.settings import WireLoopSettings
from cell_learn.environments.wire_loop.timeline import Timeline, ToolLimits
from cell_learn.experience import Arrays

DRILL_RUN_UP, DRILL_RUN_OUT = (0.06, 0.11), 0.04
"""Of wire, before and after the bottleneck."""
CENTRE_LINE_STEP = 0.005
"""The widest spacing of a curve's waypoints, at which corners are taken fastest."""


class WireLoop(gymnasium.Env[Arrays, Floats]):
    """`wire`, `timeline` and `trail` hold the truth, of which a policy sees nothing."""

    def __init__(self, **options: Any) -> None:
        self.settings = settings = validate(options, WireLoopSettings, "The wire loop's options")
        self._blends = settings.actions != "straight"
        self.actions = settings.action_space()
        self._limits = ToolLimits(
            settings.speed, settings.acceleration, settings.turn_speed, settings.turn_acceleration
        )
        self.action_space = spaces.Box(-1, 1, (self.actions.size,))
        image, motion = (settings.observations[name].shape for name in (IMAGE, MOTION))
        seen: spaces.Space[Any] = spaces.Dict(
            {
                IMAGE: spaces.Box(0, 255, image, np.uint8),
                MOTION: spaces.Box(-np.inf, np.inf, motion),
            }
        )
        self.observation_space = seen
        self.traces = False
        """Whether each game's timeline keeps its trace."""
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
        start, goal, pose = 0.0, LENGTH, np.zeros(3)
        self._is_drill = shape.random() < settings.drills
        if self._is_drill:
            necks = neck_places(self.wire)
            start = max(necks[0] - shape.uniform(*DRILL_RUN_UP), 0.0)
            goal, pose = (
                min(necks[-1] + DRILL_RUN_OUT, LENGTH),
                self.wire.poses(np.array([start]))[0],
            )
        self.trail = Trail(settings, pose)
        self.timeline = Timeline(pose, self._limits, blends=self._blends)
        self.timeline.trace = [] if self.traces else None
        self._referee = Referee(settings, start, goal)
        return self._observe(), {}

    def step(self, action: Floats) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        if not (referee := self._referee) or referee.ending:
            raise gymnasium.error.ResetNeeded("No game is under way. Call reset first.")
        timeline = self.timeline
        poses = self.trail.extend(action)
        latency = self._delays.uniform(self.settings.latency[0], self._worst_latency)
        due = timeline.time_at(math.inf)
        timeline.run_until(timeline.time + latency)
        distances = timeline.extend(poses)

        contact = first_contact(self.wire, poses)
        _, places = self.wire.nearest(poses[:, 0] + 1j * poses[:, 1])
        ahead, seconds = relative(poses[-1], poses[0])[0], timeline.time_at(math.inf) - due
        gap = float(clearances(self.wire, poses).min())
        reward = referee.judge(
            Turn(places[-1], ahead, seconds, timeline.slowest(), gap, contact is not None)
        )
        row: float = len(poses) - 1 if contact is None else contact
        if referee.ending == "goal":
            beyond = int(np.argmax(places >= referee.goal))
            row = beyond - (places[beyond] - referee.goal) / (places[beyond] - places[beyond - 1])
        rows = np.arange(len(poses))
        arrival = timeline.time_at(float(np.interp(row, rows, distances)))

        info: dict[str, Any] = {
            "is_success": referee.ending == "goal",
            "ending": referee.ending,
            "progress": float(np.interp(row, rows, places)),
            "latency": latency,
        }
        if referee.ending:
            info |= self._finish(arrival, won=referee.ending == "goal" and not self._is_drill)
        elif self.settings.asynchronous:
            timeline.run_until(self._picture_time(distances[0], distances[-1]))
        else:
            timeline.run_until(arrival)
        # The goal looks like any other stretch, so to a learner it is a time limit and no end.
        lost, won = referee.ending not in (None, "goal"), referee.ending == "goal"
        return self._observe(), float(reward), lost, won, info

    def examples(self, seed: int, labels: Collection[str]) -> Iterator[Arrays]:
        """For `network.perception`. They are of random wires, whichever is played."""
        return examples(self.settings, np.random.default_rng([2, seed]), labels)

    def recorded_rewards(self, actions: Floats, *, touched: bool) -> list[float]:
        """For a game on an arm, where nobody measured the wire: the path stands in for it."""
        trail, referee = Trail(self.settings, np.zeros(3)), Referee(self.settings)
        timeline, rewards = Timeline(np.zeros(3), self._limits, blends=self._blends), []
        for number, action in enumerate(actions, start=1):
            poses, due = trail.extend(action), timeline.time_at(math.inf)
            place = timeline.extend(poses)[-1]
            ahead, seconds = relative(poses[-1], poses[0])[0], timeline.time_at(math.inf) - due
            slowest, last = timeline.slowest(), number == len(actions)
            timeline.run_until(timeline.braking_begins())
            rewards.append(
                referee.judge(Turn(place, ahead, seconds, slowest, math.inf, touched and last))
            )
        return rewards

    def _finish(self, time: float, *, won: bool) -> dict[str, float]:
        """Run to the moment at which the game ends, and give its figures."""
        # The last braking is for want of another action, and is no stop on the way.
        self.timeline.run_until(min(time, self.timeline.braking_begins()))
        figures = {"least_speed": self.timeline.least_speed}
        self.timeline.run_until(time)
        if won:
            best = centre_line_time(self.wire, self._limits, self.settings.turn_lag)
            figures["traversal_time"] = time
            figures["speed_ratio"] = best / time
        return figures

    def _picture_time(self, begin: float, end: float) -> float:
        """As late as lets the slowest decision arrive before the braking, within this segment."""
        timeline = self.timeline
        due = max(timeline.braking_begins(), timeline.time_at(end - self.settings.braking_distance))
        return max(
            due - self._worst_latency, timeline.time_at(max(begin, end - self.settings.lead))
        )

    def _observe(self) -> Arrays:
        pose = self.timeline.pose
        return {IMAGE: self._camera.picture(pose), MOTION: self.trail.motion(pose)}


def centre_line_time(wire: Wire, limits: ToolLimits, turn_lag: float) -> float:
    """From rest at the start to the goal, for a centred loop that knows the whole wire."""
    poses = trailing(wire.poses(np.arange(0, LENGTH + LEAD, CENTRE_LINE_STEP)), turn_lag)
    timeline = Timeline(poses[0], limits)
    return timeline.time_at(timeline.extend(poses)[round(LENGTH / CENTRE_LINE_STEP)])
