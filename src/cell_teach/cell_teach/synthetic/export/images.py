"""A picture's image files."""

import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from cell_core.arrays import Floats
from cell_teach.synthetic.dataset import encode_jpeg
from cell_teach.synthetic.generator import Sample
from cell_teach.synthetic.recipe import ImageSettings

MAX_DEPTH_COUNT = 65535
SUFFIXES = {"rgb": ".jpg", "depth": ".png", "rgbd": ".tif"}


def save(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def save_lossless(path: Path, pixels: NDArray[Any]) -> None:
    save(path, cv2.imencode(path.suffix, pixels)[1].tobytes())


def depth_counts(depth: Floats, step: float) -> NDArray[np.uint16]:
    """What lies too far off to be counted has no reading."""
    counts = np.rint(depth / step)
    return np.where(counts <= MAX_DEPTH_COUNT, counts, 0).astype(np.uint16)


def write_image(folder: Path, split: str, stem: str, sample: Sample, image: ImageSettings) -> str:
    """Write the image that YOLO and COCO labels refer to, and return its name."""
    path = folder / "images" / split / (stem + SUFFIXES[image.channels])
    if image.channels == "rgb" or sample.depth is None:
        save(path, encode_jpeg(sample.image))
        return path.name
    counts = depth_counts(sample.depth, image.depth_step)
    save_lossless(folder / "depth" / split / f"{stem}.png", counts)
    grey = _nearness(counts)
    if image.channels == "depth":
        save_lossless(path, grey)
    else:
        # Not RGBA, because readers multiply the colours by a channel that is marked as alpha.
        pixels, encoded = np.dstack([sample.image, grey]).tobytes(), io.BytesIO()
        four = PIL.Image.frombytes("RGBX", grey.shape[::-1], pixels)
        four.save(encoded, "TIFF", compression="tiff_lzw")
        save(path, encoded.getvalue())
    return path.name


def _nearness(counts: NDArray[np.uint16]) -> NDArray[np.uint8]:
    """Detectors take 8 bits: 255 at the image's nearest reading, 1 at its furthest, 0 for none."""
    valid = counts > 0
    furthest = int(counts.max())
    nearest = int(counts.min(where=valid, initial=furthest))
    grey = 255 - (counts.astype(np.float32) - nearest) * (254 / max(1, furthest - nearest))
    return np.where(valid, np.rint(grey), 0).astype(np.uint8)
