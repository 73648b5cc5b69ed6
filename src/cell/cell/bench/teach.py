"""The small detector's training against stock `YOLO.train`."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from cell.commands import progress
from cell_core.config import CellConfig
from cell_core.parts import Part
from cell_geometry.vantage import vantage_of
from cell_teach import jobs
from cell_teach.course import Course
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.export.writer import Order, write_dataset
from cell_teach.synthetic.generator import ImageGenerator
from cell_teach.synthetic.recipe import DEFAULT_RECIPE


def measure(
    parts: Sequence[Part], config: CellConfig, seed: int, images: int, seconds: float
) -> dict[str, Any]:
    course = Course(parts, vantage_of(config), DEFAULT_RECIPE, seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        progress("Drawing pictures")
        order = Order(parts, course.vantage, course.recipe, seed, images + 1, 1, ["yolo"])
        write_dataset(order, folder / "yolo", jobs.GENERATORS)
        pictures = Dataset(folder / "pictures")
        with closing(ImageGenerator(parts, course.vantage, seed)) as generator:
            for number in range(images):
                pictures.write(number, *generator.picture(number))
        progress("Timing")
        with jobs.workers(1) as pool:
            paces = pool.submit(_time, course, pictures, folder, seconds).result()
    return {key: round(value, 1) for key, value in paces.items()}


def _time(course: Course, pictures: Dataset, folder: Path, seconds: float) -> dict[str, float]:
    # Ultralytics downloads a font for its plots unless it finds one with its settings.
    os.environ["YOLO_CONFIG_DIR"] = str(folder)
    (folder / "Ultralytics").mkdir()
    for font in ("Arial.ttf", "Arial.Unicode.ttf"):
        (folder / "Ultralytics" / font).touch()

    from cell_teach.training.pace import paces

    return paces(course, pictures, folder / "yolo" / "data.yaml", seconds)
