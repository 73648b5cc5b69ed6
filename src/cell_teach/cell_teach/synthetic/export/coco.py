"""COCO's form: one JSON file for each split, written as the pictures come."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cell_teach.synthetic.export.entries import Entry


@contextmanager
def instances(folder: Path, split: str, names: Sequence[str]) -> Iterator[Callable[[Entry], None]]:
    """Gives the function that adds a picture. Ids count from 1, since readers take 0 for none."""
    path = folder / "annotations" / f"instances_{split}.json"
    path.parent.mkdir(exist_ok=True)
    categories = [
        {"id": number, "name": name, "supercategory": "part"}
        for number, name in enumerate(names, 1)
    ]
    boxes = 0
    with path.open("w") as file, tempfile.TemporaryFile("w+", dir=folder) as annotations:

        def add(entry: Entry) -> None:
            nonlocal boxes
            image_id = entry.number + 1
            size = {"width": entry.width, "height": entry.height}
            image = {"id": image_id, "file_name": entry.file, **size}
            file.write(_row(image, first=entry.index == 0))
            for part, box in entry.boxes:
                boxes += 1
                annotation = {
                    "id": boxes,
                    "image_id": image_id,
                    "category_id": part + 1,
                    "bbox": box,
                    "area": round(box[2] * box[3], 2),
                    "iscrowd": 0,
                }
                annotations.write(_row(annotation, first=boxes == 1))

        file.write(
            f'{{"info": {{}}, "licenses": [], "categories": {json.dumps(categories)}, "images": ['
        )
        yield add
        file.write('\n], "annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
        file.write("\n]}\n")


def _row(value: object, *, first: bool) -> str:
    return f"{'' if first else ','}\n{json.dumps(value)}"
