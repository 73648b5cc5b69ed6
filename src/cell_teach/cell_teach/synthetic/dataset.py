"""Generated pictures on disk, so that memory does not grow with their number."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from cell_core.arrays import Image
from cell_teach.synthetic.labels import Label

JPEG_QUALITY = 93


def encode_jpeg(image: Image) -> bytes:
    settings = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), settings)[1].tobytes()


class Dataset:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder

    def numbers(self) -> list[int]:
        return sorted(int(path.stem) for path in self._folder.glob("*.json"))

    def write(self, number: int, image: Image, labels: Sequence[Label]) -> None:
        (self._folder / f"{number}.jpg").write_bytes(encode_jpeg(image))
        rows = [
            [label.part, label.pose_class, label.outline.round(2).tolist(), label.angles.tolist()]
            for label in labels
        ]
        # The labels appear last and whole, so an interrupted picture is never listed.
        draft = self._folder / f"{number}.draft"
        draft.write_text(json.dumps(rows))
        draft.replace(draft.with_suffix(".json"))

    def read(self, number: int) -> tuple[Image, list[Label]]:
        encoded = np.fromfile(self._folder / f"{number}.jpg", np.uint8)
        rows = json.loads((self._folder / f"{number}.json").read_bytes())
        return cast(Image, cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)), [
            Label(part, pose_class, np.array(outline), np.array(angles))
            for part, pose_class, outline, angles in rows
        ]
