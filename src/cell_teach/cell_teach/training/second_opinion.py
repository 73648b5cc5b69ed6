"""The large detector's second stage, which names the object in each box from a closer look."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy.cluster.vq import kmeans
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from cell_core.arrays import Floats, Image
from cell_core.bundle import SECOND_OPINION, SECOND_OPINION_WEIGHTS
from cell_core.crops import crop
from cell_core.parts import Part
from cell_teach.course import Course
from cell_teach.evaluation.boxes import overlaps
from cell_teach.synthetic.chance import happens, log_uniform
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.labels import Label
from cell_teach.training.carrying import part_sources, rearranged
from cell_teach.training.frozen import CHANNELS, PATCH, Dino, FrozenLesson, Kept
from cell_teach.training.loop import export_onnx, save_weights

CROP_SIZE = 10 * PATCH
# Earlier blocks tell drawings apart better, and photos worse.
BLOCKS = (10, 12)
FEATURES = CHANNELS * len(BLOCKS)
# Of the crop's side: how far from its middle the patches count.
SPREAD = 0.2
BATCH = 256
# Strong, since the finer differences between drawings do not hold for photos.
WEIGHT_PENALTY = 0.05
PROTOTYPES = 4
# Shares of a box's size: the first stage's error, and the least of it that is in the picture.
BOX_JITTER = 0.04
MIN_SHOWN = 0.85
# Where boxes overlap more, it is not plain which object a crop is of.
MAX_CROWDING = 0.2
MIN_PIXELS = 24


class Describer(nn.Module):
    """The mean of the features about a crop's middle."""

    def __init__(self) -> None:
        super().__init__()
        self.dino = Dino(CROP_SIZE, CROP_SIZE, BLOCKS)
        places = (torch.arange(CROP_SIZE // PATCH) + 0.5) * PATCH / CROP_SIZE - 0.5
        self._weights = (-(places[:, None] ** 2 + places**2) / (2 * SPREAD**2)).flatten().softmax(0)

    def forward(self, crops: Tensor) -> Tensor:
        described: Tensor = self.dino(crops).flatten(2) @ self._weights
        return described


class Namer(nn.Module):
    """Each class's probability, lessened as far as the crop is unlike any seen of that class.

    A classifier alone gives a shoe or a hand the name of some part, and may be sure of it.
    """

    mean: Tensor
    deviation: Tensor
    prototypes: Tensor
    """Scaled so that a typical crop of the class has a likeness of 1."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(FEATURES, classes)
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("deviation", torch.ones(FEATURES))
        self.register_buffer("prototypes", torch.zeros(classes, PROTOTYPES, FEATURES))

    def standardised(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation

    def summarise(self, features: Tensor, classes: Tensor) -> None:
        self.mean, self.deviation = features.mean(0), features.std(0, correction=0) + 1e-3
        self.find_prototypes(features, classes, range(len(self.prototypes)))

    def find_prototypes(self, features: Tensor, classes: Tensor, wanted: Iterable[int]) -> None:
        directions = normalize(self.standardised(features))
        for index in set(classes.tolist()) & set(wanted):
            own = directions[classes == index]
            found, _ = kmeans(own.numpy(), min(PROTOTYPES, len(own)), iter=1, seed=0)
            centres = normalize(torch.from_numpy(np.resize(found, (PROTOTYPES, FEATURES))))
            self.prototypes[index] = centres / (own @ centres.T).amax(1).median().clamp(min=0.1)

    def forward(self, features: Tensor) -> Tensor:
        standard = self.standardised(features)
        likeness = (self.prototypes @ normalize(standard).T).amax(1).T.clamp(0, 1)
        opinion: Tensor = self.linear(standard).softmax(1) * likeness
        return opinion


class SecondOpinionLesson(FrozenLesson):
    looking_share = 0.96
    max_pictures = 10_000

    def __init__(self, classes: int) -> None:
        """The last class is for whatever is no taught part."""
        self._none = classes - 1
        self.frozen = Describer()
        self.model = self._namer = Namer(classes)
        self._taught: list[Tensor] = []
        self._new: list[int] = []

    def start_from(self, weights: dict[str, Tensor], old: Sequence[Part], course: Course) -> None:
        """They sum up many more crops than a short run sees, so `export` meets them halfway."""
        super().start_from(weights, old, course)
        self._taught = [each.detach().clone() for each in self.model.parameters()]
        self._new = [index for index, part in enumerate(course.parts) if part.name in course.new]

    def carried(
        self, weights: dict[str, Tensor], old: Sequence[Part], new: Sequence[Part]
    ) -> dict[str, Tensor]:
        names = ("linear.weight", "linear.bias", "prototypes")
        return {name: rearranged(weights[name], part_sources(old, new)) for name in names}

    def look_at(self, rng: Generator, image: Image, labels: list[Label]) -> Kept:
        boxes, classes = zip(*self._examples(rng, image, labels), strict=True)
        crops = [crop(image, box, CROP_SIZE) for box in boxes]
        return {"features": self.features(crops), "classes": np.array(classes)}

    def prepare(self, dataset: Dataset, store: Path, seconds: float) -> None:
        super().prepare(dataset, store, seconds)
        kept = [self.kept(index) for index in range(self.pictures)]
        features, self._classes = (
            torch.from_numpy(np.concatenate([each[key] for each in kept]))
            for key in ("features", "classes")
        )
        if self._taught:
            self._namer.find_prototypes(features.float(), self._classes, self._new)
        else:
            self._namer.summarise(features.float(), self._classes)
        self._features = self._namer.standardised(features.float())

    def loss(self, rng: Generator, dataset: Dataset, numbers: Sequence[int]) -> Tensor:
        chosen = torch.from_numpy(rng.integers(len(self._classes), size=BATCH))
        linear = self._namer.linear
        misnaming = cross_entropy(linear(self._features[chosen]), self._classes[chosen])
        return misnaming + WEIGHT_PENALTY * linear.weight.square().sum()

    def export(self, folder: Path) -> None:
        for learned, taught in zip(self.model.parameters(), self._taught, strict=False):
            taught[self._new] = learned.data[self._new]
            learned.data.lerp_(taught, 0.5)
        save_weights(self.model, folder / SECOND_OPINION_WEIGHTS)
        whole = nn.Sequential(self.frozen, self.model)
        export_onnx(whole, CROP_SIZE, CROP_SIZE, folder / SECOND_OPINION, batched=False)

    def _examples(
        self, rng: Generator, image: Image, labels: list[Label]
    ) -> Iterator[tuple[Floats, int]]:
        """Boxes with their classes. There is at least one."""
        size = np.array(image.shape[1::-1])
        whole = np.reshape([each.bounds for each in labels], (-1, 4))
        boxes = np.clip(whole, 0, np.tile(size, 2))
        crowding = (overlaps(whole, whole) - np.eye(len(whole))).max(1, initial=0)
        shown = overlaps(boxes, whole).diagonal()
        for label, box, crowded, share in zip(labels, boxes, crowding, shown, strict=True):
            length = (box[2:] - box[:2]).max()
            if crowded < MAX_CROWDING and share > MIN_SHOWN and length > MIN_PIXELS:
                yield box + rng.normal(0, BOX_JITTER * length, 4), label.part
        # The first stage also proposes bare table, and holes and other pieces of an object.
        middle, length = rng.random(2) * size, log_uniform(rng, 0.05, 0.5) * size.min()
        if len(boxes) and happens(rng, 0.5):
            low, high = boxes[rng.integers(len(boxes))].reshape(2, 2)
            middle, length = rng.uniform(low, high), rng.uniform(0.2, 0.45) * (high - low).max()
        stray = np.r_[middle - length / 2, middle + length / 2]
        hit = overlaps(stray[None], boxes)[0]
        yield stray, labels[hit.argmax()].part if hit.max(initial=0) > 0.5 else self._none
