"""Lessons for a small head on DINOv2, which stays as it is.

Its features of a drawn part and of a photographed one are much alike, and training on drawings
would only spoil that. So each picture goes through it once, and the head learns from what is kept.
"""

import time
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.random import Generator
from safetensors.numpy import load_file, save
from torch import Tensor, nn

from cell_core.arrays import Image
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.labels import Label
from cell_teach.training.backbone import as_input
from cell_teach.training.loop import Lesson
from cell_teach.weights import DINO, fetch_weights

PATCH = 14
CHANNELS = 384

Kept = dict[str, Any]
"""The arrays that a lesson keeps of a picture."""


class Dino(nn.Module):
    """RGB from 0 to 1 in; out, the features of each patch after some of the twelve blocks."""

    def __init__(self, height: int, width: int, blocks: Sequence[int]) -> None:
        super().__init__()
        source = {"file": str(fetch_weights(DINO))}
        self.network: Any = timm.create_model(
            DINO, pretrained=True, pretrained_cfg_overlay=source, img_size=(height, width)
        )
        self._indices = [block - 1 for block in blocks]
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor) -> Tensor:
        mean, deviation = (
            torch.tensor(self.network.pretrained_cfg[key])[:, None, None] for key in ("mean", "std")
        )
        maps = self.network.forward_intermediates(
            (images - mean) / deviation,
            indices=self._indices,
            norm=True,
            stop_early=True,
            intermediates_only=True,
        )
        return torch.cat(maps, 1)


class FrozenLesson(Lesson):
    frozen: nn.Module
    looking_share: float
    """Of the lesson's time, for passing pictures through `frozen`."""
    max_pictures: int
    """Bounds the disk or memory that their features take."""

    @abstractmethod
    def look_at(self, rng: Generator, image: Image, labels: list[Label]) -> Kept: ...

    def prepare(self, dataset: Dataset, store: Path, seconds: float) -> None:
        deadline = time.monotonic() + self.looking_share * seconds
        store.mkdir(exist_ok=True)
        self._paths: list[Path] = []
        for number in dataset.numbers()[: self.max_pictures]:
            path = store / f"{number}.safetensors"
            if not path.exists():
                if self._paths and time.monotonic() > deadline:
                    break
                kept = self.look_at(np.random.default_rng(number), *dataset.read(number))
                path.with_suffix(".draft").write_bytes(save(kept))
                path.with_suffix(".draft").replace(path)
            self._paths.append(path)

    @property
    def pictures(self) -> int:
        return len(self._paths)

    def kept(self, index: int) -> Kept:
        return load_file(self._paths[index])

    def features(self, images: Sequence[Image]) -> Any:
        with torch.inference_mode():
            return self.frozen(as_input(torch.from_numpy(np.stack(images)))).half().numpy()
