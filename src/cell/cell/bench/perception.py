"""The perception benchmark: a whole frame, and the detector beside stock Ultralytics."""

import itertools
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import shapely

from cell.bench.judge import pose_error
from cell.bench.pick import SCENES_PER_SEED
from cell.in_process import SimulatedCell
from cell_core.bundle import Bundle
from cell_core.camera import View
from cell_core.config import CellConfig, Mode
from cell_core.errors import UserError
from cell_core.poses import transform
from cell_core.sightings import Detection, Sighting
from cell_geometry.vantage import vantage_of
from cell_sim.scenes import make_scene
from cell_sim.state import PartTruth
from cell_teach.peer import StockDetector

PARTS = 6
SCENES = 30
REPEATS = 3


def measure(config: CellConfig, bundle: Bundle, mode: Mode, seed: int) -> dict[str, Any]:
    """From a decoded image and its depth to poses, on scenes of six parts and distractors."""
    if bundle.has_large_detector:
        raise UserError("Ultralytics cannot run the large detector. Give a bundle with the small.")
    cell = SimulatedCell(config, bundle, mode)
    parts = list(itertools.islice(itertools.cycle(bundle.parts.values()), PARTS))
    frames, truths = [], []
    for number in range(SCENES):
        cell.world.load(make_scene(config, parts, seed * SCENES_PER_SEED + number))
        frames.append(cell.capture_with_depth(cell.clock.now()))
        truths.append(cell.world.truth())
    images, views = [(image,) for _, image, *_ in frames], [view for *_, view, _ in frames]

    detector = cell.pipeline.detector
    stock = StockDetector(bundle, detector.input_size, config.perception.min_score)
    frame_ms, sightings = _time(cell.pipeline.see, frames)
    detector_ms, ours = _time(detector.detect, images)
    peer_ms, theirs = _time(stock.detect, images)
    metres_per_pixel = vantage_of(config).metres_per_pixel
    return {
        "frame_ms_median": frame_ms,
        "detector_ms": detector_ms,
        "peer_detector_ms": peer_ms,
        "detector_input": detector.input_size[::-1],
        "parts_shown": PARTS * SCENES,
        "parts_located": sum(
            _is_located(bundle, metres_per_pixel, truth, sighting)
            for scene, sighting in zip(truths, sightings, strict=True)
            for truth in scene
        ),
        "parts_detected": _count_detected(bundle, truths, views, ours),
        "peer_parts_detected": _count_detected(bundle, truths, views, theirs),
    }


def _is_located(bundle: Bundle, pixel: float, truth: PartTruth, sighting: Sighting) -> bool:
    pose = bundle.parts[truth.name].resting_poses[truth.resting_pose]
    return any(
        (found.part, found.resting_pose) == (truth.name, truth.resting_pose)
        and pose_error(pose, truth.world_from_mesh, found.world_from_rest).is_seated(pose, pixel)
        for found in sighting.parts
    )


def _count_detected(
    bundle: Bundle, truths: list[list[PartTruth]], views: list[View], found: list[list[Detection]]
) -> int:
    """Parts that have a box of their own class, with an overlap of at least a half."""
    count = 0
    for scene, view, detections in zip(truths, views, found, strict=True):
        for name, _, world_from_mesh in scene:
            pixels = view.project(transform(world_from_mesh, bundle.parts[name].mesh.vertices))
            true = shapely.multipoints(pixels).envelope
            boxes = [shapely.box(*each.box) for each in detections if each.part == name]
            count += any((true & box).area >= (true | box).area / 2 for box in boxes)
    return count


def _time(work: Callable[..., Any], inputs: list[Any]) -> tuple[float, list[Any]]:
    """The median in milliseconds, and the results of an untimed first pass."""
    results = [work(*arguments) for arguments in inputs]
    times = []
    for arguments in inputs * REPEATS:
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return round(median(times) * 1000, 2), results
