"""YOLO labels: a text file for each photo, and the class names in a list or in a data.yaml."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError

from cell_core.documents import ForeignSection, explain, load_yaml
from cell_core.errors import UserError
from cell_core.files import read_text
from cell_core.photos import list_files
from cell_core.yaml_text import DECIMAL_POINT
from cell_teach.labels.files import child, find_photos, is_whole, locate, some_of
from cell_teach.labels.model import Annotation, Box, LabelSet, Photo

SPLITS = ("val", "test", "train")
"""In the order of preference."""
NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
# Of the image's size. Tools round, and let a box be dragged a little past the edge.
OVERHANG = 0.05


def _numbered(names: Any) -> Any:
    return dict(enumerate(names)) if isinstance(names, list) else names


def _as_list(entries: Any) -> Any:
    return [entries] if isinstance(entries, str) else entries


_Entries = Annotated[list[str] | None, BeforeValidator(_as_list)]


class _Description(ForeignSection):
    """Ultralytics' data.yaml. Other keys are the exporter's own."""

    names: Annotated[dict[int, str], BeforeValidator(_numbered)]
    path: str | None = None
    train: _Entries = None
    val: _Entries = None
    test: _Entries = None
    kpt_shape: list[int] | None = None


def read_folder(folder: Path, name_file: Path) -> LabelSet:
    """The photos in its `images`, or else in the folder itself."""
    names = [line.strip() for line in read_text(name_file).rstrip().splitlines()]
    if "" in names or not names:
        raise UserError(
            f"{name_file}, line {[*names, ''].index('') + 1}: a class has no name. "
            "Give one name on each line, starting with class 0."
        )
    images = child(folder, "images")
    return _read(
        find_photos(images if images.is_dir() else folder), dict(enumerate(names)), keypoints=False
    )


def read_description(path: Path, split: str | None, preferred: Sequence[str]) -> LabelSet:
    try:
        description = _Description.model_validate(load_yaml(path))
    except ValidationError as error:
        raise UserError(f"{path} is no YOLO data.yaml. {explain(error)}.") from error
    present = [name for name in preferred if getattr(description, name)]
    if not present or split not in (None, *present):
        fix = f"Choose --split from {', '.join(present)}." if present else "Add `val: FOLDER`."
        raise UserError(f"{path} names no {split or 'val'} photos. {fix}")
    split = split or present[0]

    root = locate(description.path or "", [path.parent])
    folders = [root, path.parent] if root else [path.parent]
    paths: list[Path] = []
    notes = [f"Only the {split} photos of {path} are used."] if len(present) > 1 else []
    for entry in getattr(description, split):
        found = locate(entry, folders)
        if found is None:
            raise UserError(
                f"{path}: there is no '{entry}' for {split}. Correct it, or choose another --split."
            )
        if not is_whole(entry, found):
            notes.append(f"{path}: there is no '{entry}', so {found} is used in its place.")
        paths += find_photos(found) if found.is_dir() else _listed(found, folders)
    labels = _read(paths, description.names, keypoints=description.kpt_shape is not None)
    return LabelSet(labels.photos, notes + labels.notes)


def _listed(path: Path, folders: Sequence[Path]) -> list[Path]:
    photos = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if entry := line.strip():
            photo = locate(entry, [path.parent, *folders])
            if photo is None:
                raise UserError(f"{path}, line {number}: there is no '{entry}'. Correct the line.")
            photos.append(photo)
    return photos


def _read(paths: Sequence[Path], names: dict[int, str], *, keypoints: bool) -> LabelSet:
    folders = {folder: _label_folder(folder) for folder in {path.parent for path in paths}}
    files = {
        (folder, file.stem): file
        for folder in set(folders.values())
        for file in list_files(folder, [".txt"])
        if file.name.lower() not in NAME_FILES and not file.name.startswith("README")
    }
    owners: dict[Path, Path] = {}
    photos, unlabelled = [], []
    for path in paths:
        file = files.get((folders[path.parent], path.stem))
        if file is None:
            unlabelled.append(path)
        elif file in owners:
            raise UserError(f"{file} would label both {owners[file]} and {path}. Keep one of them.")
        else:
            owners[file] = path
        photos.append(Photo(path, _annotations(file, names, keypoints) if file else ()))

    notes = []
    if unlabelled:
        notes.append(f"With no label file, and so taken to show no part: {some_of(unlabelled)}.")
    if orphans := sorted(set(files.values()) - set(owners)):
        notes.append(f"With no photo among those scored, and so left out: {some_of(orphans)}.")
    return LabelSet(photos, notes)


def _label_folder(folder: Path) -> Path:
    """Labels lie in a twin of the last `images` on the way to the photos, or else beside them."""
    whole = folder.absolute()
    for above in (whole, *whole.parents):
        if above.name.lower() == "images":
            twin = child(above.parent, "labels") / whole.relative_to(above)
            return twin if twin.is_dir() else folder
    return folder


def _annotations(path: Path, names: dict[int, str], keypoints: bool) -> tuple[Annotation, ...]:
    annotations = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if words := line.split():
            try:
                annotations.append(_annotation(words[:5] if keypoints else words, names))
            except ValueError as error:
                raise UserError(f"{path}, line {number}: {error} (found {line!r:.80}).") from error
    return tuple(annotations)


def _annotation(words: Sequence[str], names: dict[int, str]) -> Annotation:
    form = "give a class number, then the box's centre x and y, width and height, or a polygon"
    try:
        index, *values = map(float, words)
    except ValueError as error:
        marked = any(mark in word for word in words for mark in ",;")
        spacing = f"separate the numbers with spaces, and {DECIMAL_POINT}"
        raise ValueError(spacing if marked else form) from error
    if len(values) < 4 or len(values) % 2 or not all(map(math.isfinite, values)):
        raise ValueError(form)
    if index not in names:
        raise ValueError(f"class {words[0]} is not among the {len(names)} names, counted from 0")
    if not all(-OVERHANG <= value <= 1 + OVERHANG for value in values):
        raise ValueError("give shares of the image's size, from 0 to 1")
    box = _box(values)
    if box[2] <= box[0] or box[3] <= box[1]:
        raise ValueError("the box has no area; correct or remove it")
    return Annotation(names[int(index)], box)


def _box(values: Sequence[float]) -> Box:
    if len(values) == 4:
        x, y, width, height = values
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
