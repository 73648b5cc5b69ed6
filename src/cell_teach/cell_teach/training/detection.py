"""The small detector: an Ultralytics YOLO on an ImageNet backbone, with a class for strangers."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from cell_core.arrays import Floats, Image
from cell_core.bundle import DETECTOR, DETECTOR_WEIGHTS
from cell_core.parts import Part
from cell_detection.detector import PADDING_GREY
from cell_geometry.vantage import Vantage
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.labels import Label
from cell_teach.training.backbone import Backbone
from cell_teach.training.carrying import part_sources, rearranged, widened
from cell_teach.training.loop import Lesson, augment, export_onnx, save_weights
from cell_teach.ultralytics_api import get_cfg, tasks

# In Ultralytics' notation: source layers, repeats, module, arguments.
ARCHITECTURE: dict[str, Any] = {
    "reg_max": 8,
    "backbone": [
        [-1, 1, "Backbone", []],
        [0, 1, "Index", [64, 0]],
        [0, 1, "Index", [96, 1]],
        [-1, 1, "SPPF", [96, 5]],
    ],
    "head": [
        [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
        [[-1, 1], 1, "Concat", [1]],
        [-1, 1, "C3k2", [48, False]],
        [[-1, 3], 1, "Detect", ["nc"]],
    ],
}
# The image is shrunk until the smallest part is this long, but no part may outgrow the boxes that
# the head can describe. In pixels.
SMALLEST_PART = 20
LARGEST_PART = 150
MIN_WIDTH = 320
BATCH = 8
WINDOW = 160
# An object with less of its box in the window is not labelled.
MIN_SHOWN = 0.25
# In the branch that names, the layer with a row for each class.
OUTPUTS = (".2.weight", ".2.bias")

vars(tasks)["Backbone"] = Backbone  # Where Ultralytics looks modules up by name.


def build_detector(classes: int) -> Any:
    model = tasks.DetectionModel(ARCHITECTURE | {"nc": classes}, verbose=False)
    # Ultralytics sets its own batch norm epsilon everywhere; the backbone was trained with another.
    for module in model.model[0].modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.eps = 1e-5
    model.args = get_cfg()
    return model


def detection_loss(criterion: Callable[[Any], Any], targets: Sequence[Floats]) -> Tensor:
    """A target has a row for each object in a picture: class, centre and size from 0 to 1."""
    rows = torch.from_numpy(np.concatenate(targets)).float()
    counts = torch.tensor([len(target) for target in targets])
    batch = {
        "batch_idx": torch.arange(len(targets)).repeat_interleave(counts).float(),
        "cls": rows[:, 0],
        "bboxes": rows[:, 1:],
    }
    total: Tensor = criterion(batch)[0].sum() / len(targets)
    return total


class DetectionLesson(Lesson):
    def __init__(self, classes: int, vantage: Vantage, lengths: tuple[float, float]) -> None:
        """`lengths` are those of the smallest and the largest part in the pictures, in pixels."""
        self.model = self._yolo = build_detector(classes)
        self._yolo.model[0].load_pretrained()
        smallest, largest = lengths
        scale = max(MIN_WIDTH / vantage.width, SMALLEST_PART / smallest)
        self._width = 32 * max(2, round(vantage.width * min(scale, LARGEST_PART / largest, 1) / 32))
        self._scale = self._width / vantage.width
        self._height = 32 * math.ceil(vantage.height * self._scale / 32)
        self.window = max(WINDOW, 32 * math.ceil(1.5 * largest * self._scale / 32))

    def carried(
        self, weights: dict[str, Tensor], old: Sequence[Part], new: Sequence[Part]
    ) -> dict[str, Tensor]:
        # Ultralytics gives the branch that names a channel for each class, where that is more.
        branch = f"model.{len(self._yolo.model) - 1}.cv3."
        fresh = self._yolo.model[-1].cv3.state_dict(prefix=branch)
        sources = part_sources(old, new)
        named = {
            name: rearranged(weights[name], sources) if name.endswith(OUTPUTS) else weights[name]
            for name in fresh
        }
        return {name: widened(value, fresh[name]) for name, value in named.items()}

    def loss(self, rng: Generator, dataset: Dataset, numbers: Sequence[int]) -> Tensor:
        windows = [self._cut(rng, *dataset.read(number)) for number in rng.choice(numbers, BATCH)]
        images = augment(rng, [image for image, _ in windows])
        targets = [rows for _, rows in windows]
        return detection_loss(lambda batch: self._yolo.loss(batch | {"img": images}), targets)

    def export(self, folder: Path) -> None:
        save_weights(self.model, folder / DETECTOR_WEIGHTS)
        self._yolo.model[-1].export = True
        export_onnx(self.model, self._height, self._width, folder / DETECTOR, batched=False)

    def _cut(self, rng: Generator, image: Image, labels: list[Label]) -> tuple[Image, Floats]:
        """A window at the detector's scale, and rows of class, centre and size from 0 to 1."""
        size = self.window
        small = cv2.resize(
            image, None, fx=self._scale, fy=self._scale, interpolation=cv2.INTER_AREA
        )
        extent = np.array(small.shape[1::-1])
        # Windows overhang at times, so that the padding beside a real image is learned too.
        slack = extent - size
        origin = rng.integers(np.minimum(slack, 0), np.maximum(slack, 0) + 12)
        shift = np.c_[np.eye(2), -origin]
        window = cv2.warpAffine(
            small, shift, (size, size), flags=cv2.INTER_NEAREST, borderValue=(PADDING_GREY,) * 3
        )
        boxes = np.reshape([each.bounds for each in labels], (-1, 2, 2))
        boxes = (boxes + 0.5) * self._scale
        shown = np.clip(np.clip(boxes, 0, extent) - origin, 0, size)
        kept = np.ptp(shown, axis=1).prod(1) > MIN_SHOWN * np.ptp(boxes, axis=1).prod(1)
        quarter_turns = int(rng.integers(4))
        for _ in range(quarter_turns):
            shown = np.stack([shown[..., 1], size - shown[..., 0]], -1)
        classes = [label.part for label in labels]
        rows = np.column_stack([classes, shown.mean(1) / size, np.ptp(shown, axis=1) / size])
        return np.rot90(window, quarter_turns).astype(np.uint8), rows[kept]
