"""The generator against itself with PyBullet's TinyRenderer drawing the same scenes."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cell.commands import progress
from cell.commands.generate import DEFAULT_FORMATS
from cell.resources import PICTURE_RECIPES
from cell_core.config import CellConfig
from cell_core.parts import Part
from cell_geometry.vantage import vantage_of
from cell_teach import jobs
from cell_teach.synthetic.export.writer import Order, write_dataset
from cell_teach.synthetic.framing import at_recipe_size, check_sizes
from cell_teach.synthetic.recipe import load_recipe
from cell_teach.synthetic.tiny_renderer import TinyRenderer

SIZE = ("image.width=640", "image.height=480")


def measure(parts: Sequence[Part], config: CellConfig, seed: int, images: int) -> dict[str, Any]:
    """Both drop the same objects, label and degrade alike, and write the same kinds of file."""
    recipe = load_recipe("dropped", PICTURE_RECIPES, SIZE)
    vantage = vantage_of(config)
    check_sizes(recipe, parts, at_recipe_size(recipe, vantage))
    ours = Order(parts, vantage, recipe, seed, images, 0, DEFAULT_FORMATS)
    figures: dict[str, Any] = {"images": images, "processes": jobs.GENERATORS}
    for name, prefix, order in (
        ("cell", "", ours),
        ("TinyRenderer", "peer_", replace(ours, painter=TinyRenderer)),
    ):
        progress(f"Timing {name}")
        with tempfile.TemporaryDirectory() as folder:
            started = time.monotonic()
            summary = write_dataset(order, Path(folder), jobs.GENERATORS)
            figures[f"{prefix}images_per_s"] = round(images / summary.seconds, 1)
            figures[f"{prefix}start_s"] = round(time.monotonic() - started - summary.seconds, 1)
        figures[f"{prefix}boxes"] = sum(summary.boxes.values())
    return figures
