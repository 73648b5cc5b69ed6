"""Segmentation learned in simulation and scored on real photos, with and without their colours."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cell.resources import RECIPES
from cell_core.arrays import Image, Mask
from cell_core.errors import UserError
from cell_core.photos import SUFFIXES, list_files, read_photo
from cell_core.poses import planar, transform
from cell_geometry.steering import seen_points
from cell_geometry.wires import THICKNESS
from cell_learn.environments.wire_loop.examples import SKEW, STRAY
from cell_learn.recipe_files import load_recipe
from cell_learn.trials import segmentation_overlaps

CROPS, SUPERSAMPLING = 25, 4
"""Of each photo."""
SEGMENTING = ["network.perception={target: segmentation, examples: 20000, epochs: 10}"]


def measure(seed: int) -> dict[str, Any]:
    folder = Path(os.environ.get("CELL_REAL_DATA", ""), "cables")
    if not (folder / "images").is_dir():
        raise UserError("This study needs CELL_REAL_DATA to name the folder that holds cables/.")
    annotated, *others = list_files(folder / "images", SUFFIXES)
    masks = {path: folder / "masks" / f"{path.stem}.png" for path in (annotated, *others)}
    rng, pixels = np.random.default_rng(seed), 40
    crops = [
        crop
        for path in others
        for crop in _crops(read_photo(path), read_photo(masks[path]).any(axis=2), pixels, rng)
    ]
    images, wires = (np.stack(each) for each in zip(*crops, strict=True))

    table: dict[str, Any] = {"photos": len(others), "crops": len(crops)}
    guesses = [wires.mean(axis=0) > share for share in np.linspace(0.05, 0.95, 19)]
    blind = max((wires & guess).sum() / (wires | guess).sum() for guess in guesses)
    table["overlap_of_the_best_constant"] = round(float(blind), 3)
    with tempfile.TemporaryDirectory() as palette:
        shutil.copy(annotated, Path(palette, f"photo{annotated.suffix}"))
        shutil.copy(masks[annotated], Path(palette, "mask.png"))
        constrained = [
            f"environment.options.appearance.palette.folder={palette}",
            "network.perception.shuffle_colours=false",
        ]
        for name, changes in (("unconstrained", []), ("palette", constrained)):
            recipe = load_recipe("wire_loop", RECIPES, [*SEGMENTING, *changes])
            table[name] = segmentation_overlaps(recipe, seed, images, wires)
    return table


def _crops(
    photo: Image, is_rod: Mask, pixels: int, rng: np.random.Generator
) -> list[tuple[Image, Mask]]:
    """As the tool's camera would see the rod, were it as thick as the wire and in the loop."""
    depth = cv2.distanceTransform(is_rod.astype(np.uint8), cv2.DIST_L2, 5)
    ridge = np.argwhere(is_rod & (depth >= cv2.dilate(depth, np.ones((3, 3), np.uint8))))
    width, rod = 2 * float(np.median(depth[tuple(ridge.T)])), np.argwhere(is_rod)
    on_plane = seen_points(pixels * SUPERSAMPLING)
    both, crops = np.dstack([photo, 255 * is_rod.astype(np.uint8)]), []
    for centre in rng.choice(ridge, CROPS):
        near = rod[np.linalg.norm(rod - centre, axis=1) < 2 * width]
        row, column = np.linalg.eigh(np.cov(near.T))[1][:, -1] * rng.choice([-1, 1])
        astray = transform(planar(0, rng.normal(0, STRAY), 0, rng.normal(0, SKEW)), on_plane)
        offsets = astray[..., :2] @ np.array([[row, column], [-column, row]]) * width / THICKNESS
        rows, columns = cv2.split((centre + offsets).astype(np.float32))
        seen = cv2.remap(both, columns, rows, cv2.INTER_LINEAR)
        small = np.asarray(cv2.resize(seen, (pixels, pixels), interpolation=cv2.INTER_AREA))
        crops.append((small[..., :3].astype(np.uint8), small[..., 3] > 127))
    return crops
