"""The real photos that a bundle was adapted with, which it keeps for later training.

They are one file of arrays, so there is no name or path in it to follow. Each is encoded anew from
its pixels, which leaves behind whatever the camera noted: the place, the time and the device.
"""

import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import PIL.Image
from pydantic import Field, field_validator
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cell_core.arrays import Floats, Image
from cell_core.bundle import PHOTOS, damaged
from cell_core.documents import Section
from cell_core.errors import UserError
from cell_teach.evaluation.classes import Classes
from cell_teach.labels.model import Box
from cell_teach.synthetic.labels import Label
from cell_teach.synthetic.recipe import MAX_SIDE
from cell_teach.synthetic.stock import NO_POSE

MAX_PHOTOS = 1000


class Marking(Section):
    name: str
    """As the user labelled it, for it may be a part one day. UNKNOWN if only the detector did."""
    box: Box
    """From the centre of the first pixel."""

    @field_validator("box")
    @classmethod
    def _has_area(cls, box: Box) -> Box:
        if box[2] <= box[0] or box[3] <= box[1]:
            raise ValueError("the box is empty")
        return box


class Entry(Section):
    sha256: str
    """Of the user's file, by which it is known when it is given again."""
    labelled: bool
    """By the user, and not by the CAD models."""
    markings: tuple[Marking, ...]


class _Index(Section):
    photos: Annotated[tuple[Entry, ...], Field(max_length=MAX_PHOTOS)]


Page = tuple[Entry, bytes]
"""With the photo as a JPEG."""


class Album:
    """Holds the labels, and reads each photo when it is wanted. A bundle may keep none."""

    def __init__(self, folder: Path, parts: Iterable[str]) -> None:
        self._folder, self._parts = folder, list(parts)
        self._classes = Classes(self._parts)
        self.entries: Sequence[Entry] = ()
        if (folder / PHOTOS).exists():
            with self._reading() as file:
                self.entries = _Index.model_validate_json(file.get_tensor("index").tobytes()).photos

    def __len__(self) -> int:
        return len(self.entries)

    def parts_in(self, entry: Entry) -> list[str]:
        return [part for each in entry.markings if (part := self._classes.part(each.name))]

    def page(self, number: int) -> Page:
        with self._reading() as file:
            jpeg = file.get_tensor(str(number)).tobytes()
            if max(PIL.Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size) > MAX_SIDE:
                raise ValueError(f"photo {number} is too large")
        return self.entries[number], jpeg

    def read(self, number: int) -> tuple[Image, list[Label]]:
        """What is none of the parts is labelled as an unknown object."""
        entry, jpeg = self.page(number)
        with self._reading():
            image = np.array(PIL.Image.open(io.BytesIO(jpeg)).convert("RGB"))
        labels = []
        for each in entry.markings:
            part = self._classes.part(each.name)
            index = self._parts.index(part) if part else len(self._parts)
            labels.append(Label(index, NO_POSE, _rounded_off(np.array(each.box)), np.empty(0)))
        return image, labels

    @contextmanager
    def _reading(self) -> Iterator[Any]:
        try:
            with safe_open(self._folder / PHOTOS, "numpy") as file:
                yield file
        except (OSError, ValueError, SafetensorError, PIL.Image.DecompressionBombError) as error:
            raise damaged(self._folder, f"{PHOTOS}: {type(error).__name__}") from error


def write_album(folder: Path, pages: Sequence[Page]) -> None:
    if not pages:
        return
    contents = {str(number): jpeg for number, (_, jpeg) in enumerate(pages)}
    contents["index"] = _Index(photos=tuple(entry for entry, _ in pages)).model_dump_json().encode()
    arrays = {name: np.frombuffer(content, np.uint8) for name, content in contents.items()}
    (folder / PHOTOS).write_bytes(save(arrays))


def digest(photo: Path) -> str:
    try:
        return hashlib.sha256(photo.read_bytes()).hexdigest()
    except OSError as error:
        raise UserError(f"Cannot read {photo}: {error.strerror}.") from error


def _rounded_off(box: Floats) -> Floats:
    """An octagon that touches the box's sides. Few parts reach into their box's corners."""
    corners = np.array([[1, 0], [3, 0], [4, 1], [4, 3], [3, 4], [1, 4], [0, 3], [0, 1]]) / 4
    return np.asarray(box[:2] + corners * (box[2:] - box[:2]))
