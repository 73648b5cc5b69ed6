"""The perception benchmark: a whole frame, and the detector beside stock Ultralytics."""

import itertools
import time
from collections.abc import Callable
from statistics import median
from typing import Any

from cell.bench.pick import SCENES_PER_SEED
from cell.in_process import SimulatedCell
from cell_core.bundle import Bundle
from cell_core.config import CellConfig, Mode
from cell_sim.scenes import make_scene
from cell_teach.peer import StockDetector

PARTS = 6
SCENES = 30
REPEATS = 3


def measure(config: CellConfig, bundle: Bundle, mode: Mode, seed: int) -> dict[str, Any]:
    """From a decoded image to poses in the world, on scenes of six parts and the distractors."""
    cell = SimulatedCell(config, bundle, mode)
    parts = list(itertools.islice(itertools.cycle(bundle.parts.values()), PARTS))
    frames = []
    for number in range(SCENES):
        cell.world.load(make_scene(config, parts, seed * SCENES_PER_SEED + number))
        frames.append(cell.capture(cell.clock.now()))
    images = [(image,) for _, image, _ in frames]

    detector = cell.pipeline.detector
    stock = StockDetector(bundle, detector.input_size, config.perception.min_score)
    frame_ms, sightings = _time(cell.pipeline.see, frames)
    detector_ms, ours = _time(detector.detect, images)
    peer_ms, theirs = _time(stock.detect, images)
    return {
        "frame_ms_median": frame_ms,
        "detector_ms": detector_ms,
        "peer_detector_ms": peer_ms,
        "parts_shown": PARTS * SCENES,
        "parts_placed": sum(len(sighting.parts) for sighting in sightings),
        "detections": sum(map(len, ours)),
        "peer_detections": sum(map(len, theirs)),
    }


def _time(work: Callable[..., Any], inputs: list[Any]) -> tuple[float, list[Any]]:
    """The median in milliseconds, and the results of a first pass that warms up and is not timed."""
    results = [work(*arguments) for arguments in inputs]
    times = []
    for arguments in inputs * REPEATS:
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return round(median(times) * 1000, 2), results
