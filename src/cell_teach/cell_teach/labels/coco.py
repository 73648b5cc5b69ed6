"""COCO labels: one JSON file for all photos."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AliasChoices,
    AliasPath,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)
from pydantic.dataclasses import dataclass

from cell_core.documents import explain, load_json
from cell_core.errors import UserError
from cell_teach.labels.files import locate
from cell_teach.labels.model import Annotation, LabelSet, Photo, Pose

Id = Annotated[int | str, Field(union_mode="left_to_right")]
_SETTINGS = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


def _attribute(name: str) -> Any:
    """A key of an annotation, or of its `attributes`, where CVAT puts a user's own."""
    return Field(None, validation_alias=AliasChoices(name, AliasPath("attributes", name)))


@dataclass(slots=True, config=_SETTINGS)
class _Image:
    id: Id
    file_name: str
    width: PositiveInt
    height: PositiveInt


@dataclass(slots=True, config=_SETTINGS)
class _Category:
    id: Id
    name: str


@dataclass(slots=True, config=_SETTINGS)
class _Annotation:
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, PositiveFloat, PositiveFloat]
    iscrowd: bool = False
    resting_pose: NonNegativeInt | None = _attribute("resting_pose")
    angle_deg: float | None = _attribute("angle_deg")


@dataclass(config=_SETTINGS)
class _Document:
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_coco(path: Path) -> LabelSet:
    document = _parse(path)
    for key, entries in (("images", document.images), ("categories", document.categories)):
        for number, count in Counter(entry.id for entry in entries).items():
            if count > 1:
                raise UserError(f"{path}: {count} {key} have the id {number}. Give each its own.")
    names = {category.id: category.name for category in document.categories}
    images = {image.id: image for image in document.images}
    annotations: dict[Id, list[Annotation]] = {number: [] for number in images}
    for index, entry in enumerate(document.annotations):
        try:
            if entry.image_id not in images:
                raise ValueError(f"no image has the id {entry.image_id}")
            annotations[entry.image_id].append(_annotation(entry, images[entry.image_id], names))
        except ValueError as error:
            raise UserError(f"{path}: annotations.{index}: {error}. Correct it.") from error

    folders = _photo_folders(path)
    # In the order of their ids, by which pycocotools settles ties between scores.
    ordered = sorted(document.images, key=lambda image: (isinstance(image.id, str), image.id))
    photos = [
        Photo(_find(path, each, folders), tuple(annotations[each.id]), (each.width, each.height))
        for each in ordered
    ]
    owners: dict[Path, _Image] = {}
    for image, photo in zip(ordered, photos, strict=True):
        if (first := owners.setdefault(photo.path, image)) is not image:
            raise UserError(
                f"{path}: images {first.id} ('{first.file_name}') and {image.id} "
                f"('{image.file_name}') both lead to {photo.path}. Give each its own photo."
            )
    return LabelSet(photos, [])


def _parse(path: Path) -> _Document:
    try:
        return TypeAdapter(_Document).validate_python(load_json(path))
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error)}. Give COCO labels with boxes.") from error


def _annotation(entry: _Annotation, image: _Image, names: dict[Id, str]) -> Annotation:
    if entry.category_id not in names:
        raise ValueError(f"no category has the id {entry.category_id}")
    left, top, width, height = entry.bbox
    if not (-width < left < image.width and -height < top < image.height):
        raise ValueError(f"the box {list(entry.bbox)} lies outside {image.file_name}")
    if max(entry.bbox) < 1:
        raise ValueError(f"the box {list(entry.bbox)} is not in pixels")
    pose = None
    if entry.resting_pose is not None and entry.angle_deg is not None:
        pose = Pose(entry.resting_pose, np.array([math.radians(entry.angle_deg)]))
    elif entry.resting_pose is not None or entry.angle_deg is not None:
        raise ValueError("a pose takes both resting_pose and angle_deg")
    box = left, top, left + width, top + height
    return Annotation(names[entry.category_id], box, entry.iscrowd, pose)


def _photo_folders(path: Path) -> list[Path]:
    """Beside the file, or for `annotations/instances_val.json` in `images/val`, `val` and so on."""
    here, subset = path.parent, path.stem.partition("_")[2]
    roots = [here, here / ".."] if here.absolute().name == "annotations" else [here]
    below = (Path("images", subset), subset, "images", "data", "")
    return [root / name for root in roots for name in below if (root / name).is_dir()]


def _find(path: Path, image: _Image, folders: Sequence[Path]) -> Path:
    found = locate(image.file_name, folders)
    if found is None:
        raise UserError(
            f"{path}: image {image.id} is '{image.file_name}', which is not there. "
            "Put the photos beside that file, or in a folder called images."
        )
    return found
