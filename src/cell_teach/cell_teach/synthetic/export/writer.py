"""Draws a set number of pictures on several processes, and writes them out in order."""

import itertools
import json
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import yaml

from cell_core.errors import UserError
from cell_core.parts import Part
from cell_geometry.vantage import Vantage
from cell_teach import jobs
from cell_teach.synthetic.export import bop, coco, yolo
from cell_teach.synthetic.export.destination import filling
from cell_teach.synthetic.export.entries import SPLITS, Entry
from cell_teach.synthetic.export.images import MAX_DEPTH_COUNT, save, write_image
from cell_teach.synthetic.framing import recipe_vantage
from cell_teach.synthetic.generator import ImageGenerator, PainterFactory
from cell_teach.synthetic.recipe import Recipe
from cell_teach.synthetic.renderer import Renderer

FORMAT = 1
BATCH = 8


@dataclass(frozen=True)
class Order:
    parts: Sequence[Part]
    vantage: Vantage
    recipe: Recipe
    seed: int
    images: int
    validation: int
    """The last so many of the images."""
    formats: Sequence[str]
    painter: PainterFactory = Renderer


@dataclass(frozen=True)
class Summary:
    boxes: dict[str, int]
    """For each part."""
    seconds: float
    """From when every process was ready until the last file was in place."""


def write_dataset(
    order: Order, out: Path, processes: int, tick: Callable[[], object] = lambda: None
) -> Summary:
    """`tick` is called for each picture. The files do not depend on the number of processes."""
    _check_depth_range(order)
    if order.recipe.objects.length and "bop" in order.formats:
        raise UserError("BOP's poses need parts of their true size. Add --set objects.length=null.")
    batches = (
        range(first, min(first + BATCH, order.images)) for first in range(0, order.images, BATCH)
    )
    count = min(processes, -(-order.images // BATCH))
    try:
        with filling(out) as folder, jobs.crew(count, partial(_Drawer, order, folder)) as in_order:
            started = time.monotonic()
            entries = itertools.chain.from_iterable(in_order(batches))
            boxes = _write_indexes(order, folder, entries, tick)
            _describe(order, folder, boxes)
            return Summary(boxes, time.monotonic() - started)
    except BrokenProcessPool as error:
        raise UserError(
            "A worker was killed, perhaps for memory. Repeat the command with fewer --processes."
        ) from error


class _Drawer:
    """In each process: draws pictures, and writes the files that belong to one picture alone."""

    def __init__(self, order: Order, folder: Path) -> None:
        self._order, self._folder = order, folder
        self._generator = ImageGenerator(
            order.parts, order.vantage, order.seed, order.recipe, order.painter
        )

    def __call__(self, numbers: range) -> list[Entry]:
        return [self._draw(number) for number in numbers]

    def _draw(self, number: int) -> Entry:
        order, folder, settings = self._order, self._folder, self._order.recipe.image
        training, parts = order.images - order.validation, len(order.parts)
        split, index = (SPLITS[0], number) if number < training else (SPLITS[1], number - training)
        sample = self._generator.sample(number, masks="bop" in order.formats)
        height, width = sample.image.shape[:2]
        boxes = [
            (label.part, tuple(box.round(2).tolist()))
            for label in sample.labels
            if label.part < parts and (box := label.box_within(width, height)) is not None
        ]
        file, values = "", {}
        if {"yolo", "coco"} & set(order.formats):
            file = write_image(folder, split, f"{number:06}", sample, settings)
        if "bop" in order.formats:
            values = bop.write_picture(folder, split, index, sample, parts, settings.depth_step)
        entry = Entry(number, split, index, file, width, height, boxes, values)
        if "yolo" in order.formats:
            yolo.write_labels(folder, entry)
        return entry


def _write_indexes(
    order: Order, folder: Path, entries: Iterator[Entry], tick: Callable[[], object]
) -> dict[str, int]:
    names = [part.name for part in order.parts]
    boxes = dict.fromkeys(names, 0)
    for split, its_entries in itertools.groupby(entries, lambda entry: entry.split):
        with ExitStack() as stack:
            indexes = []
            if "coco" in order.formats:
                indexes.append(stack.enter_context(coco.instances(folder, split, names)))
            if "bop" in order.formats:
                indexes.append(stack.enter_context(bop.scenes(folder)))
            for entry in its_entries:
                for add in indexes:
                    add(entry)
                for part, _ in entry.boxes:
                    boxes[names[part]] += 1
                tick()
    return boxes


def _describe(order: Order, folder: Path, boxes: dict[str, int]) -> None:
    if "yolo" in order.formats:
        yolo.write_description(folder, list(boxes), order.recipe.image.channels, order.validation)
    if "bop" in order.formats:
        bop.write_models(folder, order.parts)
    recipe = order.recipe.model_dump(mode="json")
    save(
        folder / "recipe.yaml",
        yaml.safe_dump(recipe, sort_keys=False, default_flow_style=None).encode(),
    )
    manifest = {
        "format": FORMAT,
        "seed": order.seed,
        "images": order.images,
        "validation": order.validation,
        "parts": [
            {"name": part.name, "sha256": part.sha256, "boxes": boxes[part.name]}
            for part in order.parts
        ],
    }
    save(folder / "dataset.json", json.dumps(manifest, indent=1).encode())


def _check_depth_range(order: Order) -> None:
    image = order.recipe.image
    distance = recipe_vantage(order.recipe, order.parts, order.vantage, 1).distance
    limit = MAX_DEPTH_COUNT * image.depth_step
    # The table's far side lies deeper than its middle.
    if (image.channels != "rgb" or "bop" in order.formats) and 2 * distance > limit:
        raise UserError(
            f"Depth images reach {limit:.2f} m, which is too little for a camera {distance:.2f} m "
            "away. Raise image.depth_step."
        )
