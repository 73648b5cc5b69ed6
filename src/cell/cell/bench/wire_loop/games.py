"""An exported policy in the game that trains it, on wires and looks that no training draws."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

import cv2
import numpy as np
from tqdm import trange

from cell.bench.statistics import percentile, wilson_interval
from cell.bench.wire_loop import STOP
from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics, Shot, View
from cell_core.config import CellConfig
from cell_core.errors import Failure
from cell_geometry.steering import IMAGE, MOTION, Trail
from cell_geometry.wires import LENGTH
from cell_learn.environments.wire_loop.game import WireLoop
from cell_learn.experience import Arrays
from cell_policy.game import SPACING
from cell_policy.pilot import Pilot

FIRST_SEED, GAMES_PER_SEED = 2**31, 10**6
"""Training's seeds all lie below."""
LATENCY = (0.01, 0.05)
"""From picture to waypoints, before any is added. The thesis's is at most 50 ms."""
LENS = Intrinsics(640, 480, 480, 480, 319.5, 239.5)
TIMED = 2000


def steps(
    game: WireLoop, policy: Callable[[Arrays], Floats], seed: int
) -> Iterator[tuple[Arrays, dict[str, Any]]]:
    """Each observation and its info, from the first to the last."""
    seen, info = game.reset(seed=FIRST_SEED + seed)
    yield seen, info
    while not info.get("ending"):
        seen, *_, info = game.step(policy(seen))
        yield seen, info


def measure(config: CellConfig, seed: int, episodes: int, added_latency: float) -> dict[str, Any]:
    pilot = Pilot(config)
    speed = pilot.rig.settings.speed
    latency = [each + added_latency for each in LATENCY]
    game = WireLoop(**pilot.steering.model_dump(), speed=speed, latency=latency)
    ends, milliseconds = list[dict[str, Any]](), list[float]()
    for number in trange(episodes, unit="game", disable=None):
        try:
            played = list(steps(game, pilot.decide, seed * GAMES_PER_SEED + number))
        except Failure:  # The node would stop the arm for such a picture.
            ends.append({"is_success": False, "ending": "refused", "least_speed": 0})
            continue
        ends.append(played[-1][1])
        if len(milliseconds) < TIMED:
            milliseconds += [
                _decision_ms(pilot, seen[IMAGE], seen[MOTION]) for seen, _ in played[:-1]
            ]
    won = [each for each in ends if each["is_success"]]
    return {
        "episodes": episodes,
        "successes": len(won),
        "success_interval_95": wilson_interval(len(won), episodes),
        "endings": dict(Counter(each["ending"] for each in ends)),
        "stops": sum(each["least_speed"] < STOP * speed for each in ends),
        "mean_speed_ratio": _mean([each["speed_ratio"] for each in won]),
        "mean_share_of_limit": _mean([LENGTH / each["traversal_time"] / speed for each in won]),
        "decision_ms_p99": percentile(milliseconds, 99),
    }


def _decision_ms(pilot: Pilot, picture: Image, motion: Floats) -> float:
    """The policy node's work, from a frame of a real camera's size to the tool's poses."""
    frame = np.asarray(cv2.resize(picture, (LENS.width, LENS.height)), np.uint8)
    shot = Shot(0.0, frame, View(LENS, pilot.rig.loop_from_camera))
    trail = Trail(pilot.steering, pilot.rig.start, SPACING)
    began = time.perf_counter()
    pilot.observe(shot, motion)
    pilot.rig.tool_poses(trail.extend(pilot.decide({IMAGE: picture, MOTION: motion})))
    return 1000 * (time.perf_counter() - began)


def _mean(values: list[float]) -> float | None:
    return round(fmean(values), 3) if values else None
