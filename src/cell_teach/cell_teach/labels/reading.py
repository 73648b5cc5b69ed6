"""From the path that a user gives to its labelled photos."""

from collections.abc import Sequence
from pathlib import Path

from cell_core.errors import UserError
from cell_core.photos import list_files
from cell_teach.labels.coco import read_coco
from cell_teach.labels.files import child, some_of
from cell_teach.labels.model import LabelSet
from cell_teach.labels.yolo import NAME_FILES, SPLITS, read_description, read_folder

YAML = (".yaml", ".yml")
ACCEPTED = "Give a COCO .json, a YOLO data.yaml, or a folder of YOLO labels with a classes.txt."


def read_labels(
    path: Path, split: str | None = None, preferred: Sequence[str] = SPLITS
) -> LabelSet:
    """Every label is checked here; a photo is opened only when it is read.

    `split` chooses among those of a data.yaml; without it, the first of `preferred` is read.
    """
    if not path.exists():
        raise UserError(f"There is no {path}. {ACCEPTED}")
    file = _label_file(path) if path.is_dir() else path
    if file.suffix.lower() in YAML:
        labels = read_description(file, split, preferred)
    elif split:
        raise UserError(f"--split chooses from a data.yaml, and {file} is none. Leave it out.")
    elif file.suffix.lower() == ".json":
        labels = read_coco(file)
    elif path.is_dir():
        labels = read_folder(path, file)
    else:
        raise UserError(f"Cannot read labels from {path}. {ACCEPTED}")
    if all(each.crowd for photo in labels.photos for each in photo.annotations):
        raise UserError(
            f"No photo of {path} has a box. Each needs an entry in a COCO file, or a .txt of its "
            "own name: beside it, or in `labels` where it is in `images`."
        )
    return labels


def _label_file(folder: Path) -> Path:
    """The file that says what the folder holds."""
    descriptions = list_files(folder, YAML)
    name_files = [
        child(place, name) for place in (folder, child(folder, "labels")) for name in NAME_FILES
    ]
    kinds: Sequence[Sequence[Path]] = (
        [path for path in descriptions if path.stem.lower() in ("data", "dataset")],
        [path for path in name_files if path.is_file()][:1],
        sorted([*folder.glob("annotations/[!.]*.json"), *folder.glob("*/_annotations.coco.json")]),
        list_files(folder, [".json"]),
        descriptions,
    )
    files = next(filter(None, kinds), None)
    if files is None:
        raise UserError(f"Found no labels in {folder}. {ACCEPTED}")
    if len(files) > 1:
        raise UserError(f"{folder} may hold several sets of labels. Give one of {some_of(files)}.")
    return files[0]
