"""Ultralytics' form: a text file for each image, and data.yaml."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from cell_teach.synthetic.export.entries import Entry
from cell_teach.synthetic.export.images import save

CHANNELS = {"rgb": 3, "depth": 1, "rgbd": 4}


def write_labels(folder: Path, entry: Entry) -> None:
    lines = []
    for part, (x, y, width, height) in entry.boxes:
        centre = (x + width / 2) / entry.width, (y + height / 2) / entry.height
        shares = *centre, width / entry.width, height / entry.height
        lines.append(f"{part} {' '.join(f'{share:.6f}' for share in shares)}\n")
    save(
        (folder / "labels" / entry.split / entry.file).with_suffix(".txt"), "".join(lines).encode()
    )


def write_description(folder: Path, names: Sequence[str], channels: str, validation: int) -> None:
    """It names no `path`, so readers look beside it, wherever the folder is moved to."""
    description = {
        "train": "images/train",
        "val": "images/val" if validation else "images/train",
        "channels": CHANNELS[channels],
        "names": dict(enumerate(names)),
    }
    save(folder / "data.yaml", yaml.safe_dump(description, sort_keys=False).encode())
