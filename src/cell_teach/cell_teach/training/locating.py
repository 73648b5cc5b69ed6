"""The large detector's first stage, which finds objects and does not name them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from cell_core.arrays import Image
from cell_core.bundle import DETECTOR, DETECTOR_WEIGHTS
from cell_detection.detector import letterbox
from cell_geometry.vantage import Vantage
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.labels import Label
from cell_teach.training.detection import detection_loss
from cell_teach.training.frozen import CHANNELS, PATCH, Dino, FrozenLesson, Kept
from cell_teach.training.loop import export_onnx, save_weights
from cell_teach.ultralytics_api import Conv, Detect, get_cfg, v8DetectionLoss

# The last four blocks add half as much time again, and find no more.
BLOCKS = (4, 8)
# The image is shrunk until the smallest part is this long, within these widths. In pixels.
SMALLEST_PART = 24
WIDTHS = (336, 644)
HIDDEN = 64
BATCH = 8
FEATURE_BYTES = 3e9


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.neck = nn.Sequential(
            nn.Dropout2d(0.1), Conv(CHANNELS * len(BLOCKS), HIDDEN, 1), Conv(HIDDEN, HIDDEN, 3)
        )
        # Where Ultralytics' loss looks for the head and for its own settings.
        self.model, self.args = nn.ModuleList([Detect(1, ch=(HIDDEN,))]), get_cfg()
        self.detect.stride = torch.tensor([float(PATCH)])
        self.detect.bias_init()

    @property
    def detect(self) -> Any:
        return self.model[0]

    def forward(self, features: Tensor) -> Any:
        return self.detect([self.neck(features)])


class LocatingLesson(FrozenLesson):
    looking_share = 0.65

    def __init__(self, vantage: Vantage, smallest: float) -> None:
        """`smallest` is the length of the smallest part in the pictures, in pixels."""
        columns = round(np.clip(vantage.width * SMALLEST_PART / smallest, *WIDTHS) / PATCH)
        rows = math.ceil(columns * vantage.height / vantage.width)
        self._size = PATCH * rows, PATCH * columns
        self.max_pictures = int(FEATURE_BYTES / (2 * CHANNELS * len(BLOCKS) * rows * columns))
        self.frozen = Dino(*self._size, BLOCKS)
        self.model = self._head = Head()
        self._criterion = v8DetectionLoss(self._head)

    def look_at(self, rng: Generator, image: Image, labels: list[Label]) -> Kept:
        padded, scale = letterbox(image, *self._size)
        shown = [label.box_within(*image.shape[1::-1]) for label in labels]
        boxes = np.reshape([box for box in shown if box is not None], (-1, 2, 2))
        corners, sizes = (boxes * scale / self._size[::-1]).swapaxes(0, 1)
        return {
            "features": self.features([padded])[0].transpose(1, 2, 0).copy(),
            "target": np.column_stack([np.zeros(len(boxes)), corners + sizes / 2, sizes]),
        }

    def loss(self, rng: Generator, dataset: Dataset, numbers: Sequence[int]) -> Tensor:
        kept = [self.kept(index) for index in rng.integers(self.pictures, size=BATCH).tolist()]
        features = torch.from_numpy(np.stack([each["features"] for each in kept]))
        predictions = self.model(features.float().permute(0, 3, 1, 2))
        targets = [each["target"] for each in kept]
        return detection_loss(lambda batch: self._criterion(predictions, batch), targets)

    def export(self, folder: Path) -> None:
        save_weights(self.model, folder / DETECTOR_WEIGHTS)
        self._head.detect.export = True
        whole = nn.Sequential(self.frozen, self.model)
        export_onnx(whole, *self._size, folder / DETECTOR, batched=False)
