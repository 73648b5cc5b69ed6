"""The orientation network (S2R-PosEst): part, resting pose and angle from a crop."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from cell_core.arrays import Floats, Image
from cell_core.bundle import ORIENTATION
from cell_core.crops import crop, turning
from cell_core.parts import Part
from cell_orientation.estimator import ANGLE_BINS, BIN_ANGLES, pose_classes
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.labels import Label
from cell_teach.training.backbone import Backbone
from cell_teach.training.carrying import pose_sources, rearranged
from cell_teach.training.loop import Lesson, augment, export_onnx

CROP_SIZE = 64
BATCH = 64
CROPS_PER_PICTURE = 11
# Of a box's size: about twice the detector's own error.
BOX_JITTER = 0.03
ANGLE_SPREAD = math.radians(6)


class OrientationNetwork(nn.Module):
    """Logits for every pose class and angle bin, then one for "no taught part"."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = Backbone()
        # Flattened, not pooled: where a feature lies in the crop is what tells the angle.
        self.hidden = nn.Sequential(
            nn.Flatten(),
            nn.Linear(96 * (CROP_SIZE // 16) ** 2, 384, bias=False),
            nn.BatchNorm1d(384),
            nn.ReLU(),
        )
        self.identity = nn.Linear(384, classes + 1)
        self.angle = nn.Linear(384, classes * ANGLE_BINS)

    def forward(self, crops: Tensor) -> Tensor:
        hidden = self.hidden(self.backbone(crops)[1])
        identity = self.identity(hidden).log_softmax(1)
        angle = self.angle(hidden).unflatten(1, (-1, ANGLE_BINS)).log_softmax(2)
        return torch.cat([(identity[:, :-1, None] + angle).flatten(1), identity[:, -1:]], 1)


class OrientationLesson(Lesson):
    def __init__(self, parts: Sequence[Part], is_photo: Callable[[int], bool]) -> None:
        self._classes, self._is_photo = len(pose_classes(parts)), is_photo
        self.model = network = OrientationNetwork(self._classes)
        network.backbone.load_pretrained()

    def carried(
        self, weights: dict[str, Tensor], old: Sequence[Part], new: Sequence[Part]
    ) -> dict[str, Tensor]:
        sources, carried = pose_sources(old, new), {}
        for kind in ("weight", "bias"):
            identity, angle = f"identity.{kind}", f"angle.{kind}"
            carried[identity] = rearranged(weights[identity], sources)
            carried[angle] = rearranged(weights[angle], sources, rows=ANGLE_BINS, other=False)
        return carried

    def loss(self, rng: Generator, dataset: Dataset, numbers: Sequence[int]) -> Tensor:
        examples: list[tuple[Image, Floats]] = []
        while len(examples) < BATCH:
            number = int(rng.choice(numbers))
            # A photo's parts have no pose in their labels, and would be taught as no part at all.
            if self._is_photo(number):
                continue
            image, labels = dataset.read(number)
            chosen = rng.permutation(len(labels))[:CROPS_PER_PICTURE]
            examples += [self._example(rng, image, labels[index]) for index in chosen]
            # A patch from anywhere stands for the detector's false alarms.
            spot = rng.random(2) * image.shape[1::-1] + rng.uniform(8, 50) * np.array([[-1], [1]])
            examples.append(self._example(rng, image, Label(-1, -1, spot, np.empty(0))))
        crops, targets = zip(*examples[:BATCH], strict=True)
        logits: Tensor = self.model(augment(rng, crops))
        return -(logits * torch.from_numpy(np.stack(targets))).sum(1).mean()

    def export(self, folder: Path) -> None:
        model = nn.Sequential(self.model, nn.Softmax(1))
        # Training can go on from the unfolded file, so a bundle needs no second copy of 4 MB.
        export_onnx(model, CROP_SIZE, CROP_SIZE, folder / ORIENTATION, batched=True, folded=False)

    def _example(self, rng: Generator, image: Image, label: Label) -> tuple[Image, Floats]:
        """A picture turned about the lens's axis is as true as the first, so each gives many."""
        turn = rng.uniform(0, math.tau)
        outline = label.outline @ turning(turn).T
        box = np.r_[outline.min(0), outline.max(0)]
        box += rng.normal(0, BOX_JITTER * np.ptp(outline, axis=0).max(), 4)
        target = np.zeros(self._classes * ANGLE_BINS + 1, np.float32)
        if label.pose_class < 0:
            target[-1] = 1
        else:
            closeness = np.cos(BIN_ANGLES - (label.angles + turn)[:, None]) - 1
            first = label.pose_class * ANGLE_BINS
            target[first : first + ANGLE_BINS] = np.exp(closeness / ANGLE_SPREAD**2).sum(0)
        return crop(image, box, CROP_SIZE, turn), target / target.sum()
